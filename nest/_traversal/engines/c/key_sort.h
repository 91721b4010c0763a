/* Sorting a dict's items by their keys, if all are simple.
 *
 * Ints, and Latin-1 text eight bytes at a time, are sorted as 64-bit chunks; texts that tie go on
 * to their next eight. So the long prefixes of a state dict's keys are read once, not once a
 * comparison. */

typedef struct {
    uint64_t chunk;
    PyObject *key, *value; /* borrowed */
    Py_ssize_t position;   /* in the dict */
} Item;

typedef enum { BY_CHUNK, BY_KEY } SortBy;

#define FEW_ITEMS 12
#define MAX_CHUNKED_PREFIX 256 /* bounds the recursion of sort_latin_1 */

static ALWAYS_INLINE int
precedes(const Item *a, const Item *b, SortBy by)
{
    return by == BY_CHUNK ? a->chunk < b->chunk : compare_keys(a->key, b->key) < 0;
}

static ALWAYS_INLINE void
insertion_sort(Item *items, Py_ssize_t count, SortBy by)
{
    for (Py_ssize_t i = 1; i < count; i++) {
        if (!precedes(&items[i], &items[i - 1], by))
            continue;
        Item item = items[i];
        Py_ssize_t j = i;
        do
            items[j] = items[j - 1];
        while (--j > 0 && precedes(&item, &items[j - 1], by));
        items[j] = item;
    }
}

/* `spare` has room for half of the items. */
static void
merge_sort(Item *items, Py_ssize_t count, Item *spare, SortBy by)
{
    if (count <= (by == BY_CHUNK ? FEW_ITEMS : 4)) {
        insertion_sort(items, count, by);
        return;
    }
    Py_ssize_t half = count / 2, left = 0, right = half;
    merge_sort(items, half, spare, by);
    merge_sort(items + half, count - half, spare, by);
    if (!precedes(&items[half], &items[half - 1], by))
        return;
    memcpy(spare, items, (size_t)half * sizeof(Item));
    for (Item *out = items; left < half; out++)
        *out = right < count && precedes(&items[right], &spare[left], by) ? items[right++]
                                                                          : spare[left++];
}

/* The eight bytes from `offset`, the first one highest, padded with zeros. */
static inline uint64_t
chunk_at(PyObject *key, Py_ssize_t offset)
{
    Py_ssize_t padding = Py_MAX(offset + 8 - PyUnicode_GET_LENGTH(key), 0);
    if (padding >= 8)
        return 0;
    /* To end with the key, the read may start in the header that a compact string follows. */
    const Py_UCS1 *b = PyUnicode_1BYTE_DATA(key) + offset - padding;
    uint64_t chunk = (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 |
                     (uint64_t)b[3] << 32 | (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 |
                     (uint64_t)b[6] << 8 | (uint64_t)b[7];
    return chunk << 8 * padding;
}

/* Sort items whose keys agree before `offset`. */
static void
sort_latin_1(Item *items, Py_ssize_t count, Py_ssize_t offset, Item *spare)
{
    if (offset >= MAX_CHUNKED_PREFIX) {
        merge_sort(items, count, spare, BY_KEY);
        return;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        items[i].chunk = chunk_at(items[i].key, offset);
    if (count <= FEW_ITEMS)
        insertion_sort(items, count, BY_CHUNK);
    else
        merge_sort(items, count, spare, BY_CHUNK);
    for (Py_ssize_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && items[end].chunk == items[start].chunk; end++)
            ;
        if (end - start > 1)
            sort_latin_1(items + start, end - start, offset + 8, spare);
    }
}

/* Sort items that have room for half as many again after them; 0 if a key is not simple. */
static inline int
sort_items(Item *items, Py_ssize_t count)
{
    Py_ssize_t texts = 0, ints = 0;
    while (texts < count && is_latin_1(items[texts].key))
        texts++;
    if (texts == count) {
        sort_latin_1(items, count, 0, items + count);
        return 1;
    }
    for (Py_ssize_t i = texts; i < count; i++) {
        if (!is_simple_key(items[i].key, 0))
            return 0;
        if (PyLong_Check(items[i].key)) {
            items[i].chunk = (uint64_t)PyLong_AsLongLong(items[i].key) ^ (uint64_t)1 << 63;
            ints++;
        }
    }
    merge_sort(items, count, items + count, ints == count ? BY_CHUNK : BY_KEY);
    return 1;
}
