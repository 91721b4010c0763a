/* Sorting a dict's items by their keys.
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
static ALWAYS_INLINE uint64_t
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

/* The rest may run Python code, so the caller holds the keys. rules/key_order.py is the
 * reference, and has these numbers. */
enum { BY_LESS, BY_VALUE, AS_INSERTED, BY_NAME };

static int
are_of_one_class(PyObject *a, PyObject *b, int depth)
{
    if (Py_TYPE(a) != Py_TYPE(b) || !PyTuple_Check(a))
        return Py_TYPE(a) == Py_TYPE(b);
    int are_alike = depth < MAX_KEY_DEPTH && Py_SIZE(a) == Py_SIZE(b);
    for (Py_ssize_t i = 0; are_alike && i < Py_SIZE(a); i++)
        are_alike = are_of_one_class(PyTuple_GET_ITEM(a, i), PyTuple_GET_ITEM(b, i), depth + 1);
    return are_alike;
}

/* 1 if each key is less than the next, 0 if not, or -1. */
static int
is_chain(const Item *items, Py_ssize_t count)
{
    int is_less = 1;
    for (Py_ssize_t i = 1; is_less == 1 && i < count; i++)
        is_less = PyObject_RichCompareBool(items[i - 1].key, items[i].key, Py_LT);
    return is_less;
}

static int
compare_addresses(const void *key, const void *item)
{
    return ORDER_OF((uintptr_t)key, (uintptr_t)((const Item *)item)->key);
}

/* Have Python's own sort order the keys, and find each one's item again by its address. */
static int
sort_as_list(Item *items, Py_ssize_t count)
{
    PyObject *keys = PyList_New(count);
    for (Py_ssize_t i = 0; keys != NULL && i < count; i++) {
        PyList_SET_ITEM(keys, i, Py_NewRef(items[i].key));
        items[i].chunk = (uint64_t)(uintptr_t)items[i].key;
    }
    int status = keys ? PyList_Sort(keys) : -1;
    if (status == 0) {
        merge_sort(items, count, items + count, BY_CHUNK);
        for (Py_ssize_t i = 0; i < PyList_GET_SIZE(keys); i++) {
            Item *item = bsearch(PyList_GET_ITEM(keys, i), items, (size_t)count, sizeof(Item),
                                 compare_addresses);
            if (item != NULL)
                item->chunk = (uint64_t)i;
        }
        merge_sort(items, count, items + count, BY_CHUNK);
    }
    Py_XDECREF(keys);
    return status;
}

static Outcome
sort_by_less(Engine *engine, Item *items, Py_ssize_t count)
{
    int is_sorted = is_chain(items, count);
    if (is_sorted == 0)
        is_sorted = sort_as_list(items, count) < 0 ? -1 : is_chain(items, count);
    return is_sorted < 0 ? decline_if_raised(engine->unorderable) : is_sorted ? DONE : DECLINED;
}

/* Put each enum member's value in the place of its key, and sort. `held` comes to own them. */
static Outcome
sort_by_value(Engine *engine, Item *items, Py_ssize_t count, Objects *held)
{
    if (VECTOR_RESERVE(*held, count) < 0)
        return FAILED;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *value = PyObject_GetAttr(items[i].key, engine->_value__name);
        if (value == NULL)
            return FAILED;
        items[i].key = held->items[held->size++] = value;
        if (!(PyLong_CheckExact(value) || PyUnicode_CheckExact(value)) ||
            Py_TYPE(value) != Py_TYPE(items[0].key))
            return DECLINED;
    }
    int is_sorted = sort_items(items, count);
    for (Py_ssize_t i = 1; is_sorted && i < count; i++)
        is_sorted = compare_keys(items[i - 1].key, items[i].key) < 0;
    return is_sorted ? DONE : DECLINED;
}

static Outcome
sort_by_class(Engine *engine, Item *items, Py_ssize_t count, Objects *held)
{
    for (Py_ssize_t i = 1; i < count; i++)
        if (!are_of_one_class(items[0].key, items[i].key, 0))
            return DECLINED;
    PyObject *type = Py_NewRef(Py_TYPE(items[0].key));
    PyObject *answer = PyObject_CallMethodOneArg(engine->shared, engine->ordering_of_name, type);
    Py_DECREF(type);
    if (answer == NULL)
        return FAILED;
    long ordering = PyLong_AsLong(answer);
    Py_DECREF(answer);
    return ordering == BY_LESS       ? sort_by_less(engine, items, count)
           : ordering == BY_VALUE    ? sort_by_value(engine, items, count, held)
           : ordering == AS_INSERTED ? DONE
                                     : DECLINED;
}

/* Set each item's position to what visiting_order says. */
static Outcome
sort_in_python(Engine *engine, Item *items, Py_ssize_t count, const Objects *held)
{
    PyObject *keys = PyTuple_New(count);
    for (Py_ssize_t i = 0; keys != NULL && i < count; i++)
        PyTuple_SET_ITEM(keys, i, Py_NewRef(held->items[2 * i]));
    PyObject *order =
        keys ? PyObject_CallMethodOneArg(engine->shared, engine->visiting_order_name, keys) : NULL;
    int is_read = order && is_well_called(PyList_CheckExact(order) && Py_SIZE(order) == count);
    for (Py_ssize_t i = 0; is_read && i < count; i++) {
        items[i].position = PyLong_AsSsize_t(PyList_GET_ITEM(order, i));
        is_read = is_well_called(items[i].position >= 0 && items[i].position < count);
    }
    Py_XDECREF(order);
    Py_XDECREF(keys);
    return is_read ? DONE : FAILED;
}

/* Sort items whose keys are not all simple. `held` has each one's key and value. */
static Outcome
sort_other_items(Engine *engine, Item *items, Py_ssize_t count, Objects *held)
{
    Outcome outcome = sort_by_class(engine, items, count, held);
    if (outcome == DECLINED)
        outcome = sort_in_python(engine, items, count, held);
    for (Py_ssize_t i = 0; outcome == DONE && i < count; i++) {
        items[i].key = held->items[2 * items[i].position];
        items[i].value = held->items[2 * items[i].position + 1];
    }
    return outcome;
}
