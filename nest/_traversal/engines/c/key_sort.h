/* Sorting a dict's items by their keys, all of them str with one byte a character.
 *
 * Keys are compared eight bytes at a time, as integers, and those that tie go on to their next
 * eight. So the long prefixes of a state dict's keys are read once, not once a comparison. */

typedef struct {
    uint64_t chunk;
    PyObject *key, *value; /* borrowed */
    Py_ssize_t position;   /* in the dict */
} Item;

#define KEY_BYTES(key) PyUnicode_1BYTE_DATA(key)
#define FEW_ITEMS 12
#define MAX_CHUNKED_PREFIX 256 /* bounds the recursion of sort_items */

static inline int
is_simple_key(PyObject *key)
{
    return PyUnicode_CheckExact(key) && PyUnicode_IS_COMPACT(key) &&
           PyUnicode_KIND(key) == PyUnicode_1BYTE_KIND;
}

static inline int
compare_keys(PyObject *a, PyObject *b)
{
    Py_ssize_t a_length = PyUnicode_GET_LENGTH(a), b_length = PyUnicode_GET_LENGTH(b);
    int order = memcmp(KEY_BYTES(a), KEY_BYTES(b), (size_t)Py_MIN(a_length, b_length));
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static inline int
is_same_key(PyObject *a, PyObject *b)
{
    return a == b || compare_keys(a, b) == 0;
}

static int
compare_items(const void *a, const void *b)
{
    return compare_keys(((const Item *)a)->key, ((const Item *)b)->key);
}

/* The eight bytes from `offset`, the first one highest, padded with zeros. */
static inline uint64_t
chunk_at(PyObject *key, Py_ssize_t offset)
{
    Py_ssize_t padding = Py_MAX(offset + 8 - PyUnicode_GET_LENGTH(key), 0);
    if (padding >= 8)
        return 0;
    /* To end with the key, the read may start in the header that a compact string follows. */
    const Py_UCS1 *b = KEY_BYTES(key) + offset - padding;
    uint64_t chunk = (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 |
                     (uint64_t)b[3] << 32 | (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 |
                     (uint64_t)b[6] << 8 | (uint64_t)b[7];
    return chunk << 8 * padding;
}

static inline void
insertion_sort(Item *items, Py_ssize_t count)
{
    for (Py_ssize_t i = 1; i < count; i++) {
        if (items[i - 1].chunk <= items[i].chunk)
            continue;
        Item item = items[i];
        Py_ssize_t j = i;
        for (; j > 0 && items[j - 1].chunk > item.chunk; j--)
            items[j] = items[j - 1];
        items[j] = item;
    }
}

static void
merge_sort(Item *items, Py_ssize_t count, Item *spare)
{
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count);
        return;
    }
    Py_ssize_t half = count / 2, left = 0, right = half;
    merge_sort(items, half, spare);
    merge_sort(items + half, count - half, spare);
    if (items[half - 1].chunk <= items[half].chunk)
        return;
    memcpy(spare, items, (size_t)half * sizeof(Item));
    for (Item *out = items; left < half; out++)
        *out = right < count && items[right].chunk < spare[left].chunk ? items[right++]
                                                                       : spare[left++];
}

/* Sort items whose keys agree before `offset`. `spare` has room for half of them. */
static void
sort_items(Item *items, Py_ssize_t count, Py_ssize_t offset, Item *spare)
{
    if (offset >= MAX_CHUNKED_PREFIX) {
        qsort(items, (size_t)count, sizeof(Item), compare_items);
        return;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        items[i].chunk = chunk_at(items[i].key, offset);
    if (count <= FEW_ITEMS)
        insertion_sort(items, count);
    else
        merge_sort(items, count, spare);
    for (Py_ssize_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && items[end].chunk == items[start].chunk; end++)
            ;
        if (end - start > 1)
            sort_items(items + start, end - start, offset + 8, spare);
    }
}
