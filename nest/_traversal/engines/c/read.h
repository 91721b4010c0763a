/* Reading a container's storage: copying its children out, onto Walk.pending.
 *
 * The children go above the vector's end, a row each and the first child's last. A reader fills
 * its whole column and returns DONE, or leaves nothing there. */

/* Child i of one container goes to top[-i * width]. */
typedef struct {
    PyObject **top;
    Py_ssize_t width;
} Column;

#define CHILD(column, i) ((column).top[-(i) * (column).width])

static inline void
clear_column(Column column, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++)
        Py_CLEAR(CHILD(column, i));
}

/* Make room for `count` rows, and give their first column. The others start as NULL. */
static ALWAYS_INLINE Outcome
make_room(Walk *walk, Py_ssize_t count, Column *column)
{
    Py_ssize_t width = column->width;
    if (width > 2 && count > PY_SSIZE_T_MAX / 8 / width) {
        PyErr_NoMemory();
        return FAILED;
    }
    if (VECTOR_RESERVE(walk->pending, count * width) < 0)
        return FAILED;
    PyObject **bottom = walk->pending.items + walk->pending.size;
    for (Py_ssize_t i = 0; width > 1 && i < count * width; i++)
        bottom[i] = NULL;
    column->top = bottom + (count ? count - 1 : 0) * width;
    return DONE;
}

/* Read a list or tuple that nothing else can change meanwhile, if it has `count` items. */
static ALWAYS_INLINE Outcome
read_array(Column column, PyObject *array, Py_ssize_t count)
{
    if (Py_SIZE(array) != count)
        return DECLINED;
    PyObject **children = PySequence_Fast_ITEMS(array);
    for (Py_ssize_t i = 0; i < count; i++)
        CHILD(column, i) = Py_NewRef(children[i]);
    return DONE;
}

static ALWAYS_INLINE Outcome
read_first_array(Walk *walk, Step *step, Column *column, PyObject *array)
{
    step->count = Py_SIZE(array);
    return make_room(walk, step->count, column) == FAILED ? FAILED
                                                          : read_array(*column, array, step->count);
}

/* After a failure to get an attribute: one that was never set is Python's business. */
static Outcome
decline_if_unset(void)
{
    if (!PyErr_ExceptionMatches(PyExc_AttributeError))
        return FAILED;
    PyErr_Clear();
    return DECLINED;
}

static ALWAYS_INLINE Outcome
read_fields(Column column, PyObject *record, PyObject *fields)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(fields); i++) {
        CHILD(column, i) = PyObject_GenericGetAttr(record, PyTuple_GET_ITEM(fields, i));
        if (CHILD(column, i) == NULL) {
            clear_column(column, i);
            return decline_if_unset();
        }
    }
    return DONE;
}

/* Sort the step's items, which are in Walk.items, and add their keys to Walk.keys. */
static ALWAYS_INLINE Outcome
add_keys(Walk *walk, Step *step)
{
    Item *items = walk->items.items;
    Key *keys = walk->keys.items + step->first_key;
    if (!sort_items(items, step->count))
        return DECLINED;
    for (Py_ssize_t i = 0; i < step->count; i++) {
        keys[i].key = Py_NewRef(items[i].key);
        keys[items[i].position].key_order = i;
    }
    walk->keys.size += step->count;
    return DONE;
}

static ALWAYS_INLINE int
reserve_keys(Walk *walk, Py_ssize_t count)
{
    return VECTOR_RESERVE(walk->items, count + count / 2) < 0 ? -1
                                                              : VECTOR_RESERVE(walk->keys, count);
}

static ALWAYS_INLINE Outcome
read_first_dict(Walk *walk, Step *step, Column *column, PyObject *dict)
{
    Py_ssize_t count = step->count = PyDict_GET_SIZE(dict), cursor = 0;
    if (reserve_keys(walk, count) < 0 || make_room(walk, count, column) == FAILED)
        return FAILED;
    Item *items = walk->items.items;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyDict_Next(dict, &cursor, &items[i].key, &items[i].value))
            return DECLINED;
        items[i].position = i;
    }
    if (add_keys(walk, step) == DECLINED)
        return DECLINED;
    for (Py_ssize_t i = 0; i < count; i++)
        CHILD(*column, i) = Py_NewRef(items[i].value);
    return DONE;
}

/* A new reference to a dict's item; NULL if it has none, or with an exception. Without a GIL a
 * borrowed one will not do even under the dict's lock, which a lookup may let go of. */
static inline PyObject *
dict_item(PyObject *dict, PyObject *key)
{
#if PY_VERSION_HEX >= 0x030D0000
    PyObject *item;
    return PyDict_GetItemRef(dict, key, &item) > 0 ? item : NULL;
#else
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
#endif
}

static Outcome
look_up_keys(Column column, PyObject *dict, const Key *keys, Py_ssize_t count)
{
    PyObject *key;
    for (Py_ssize_t cursor = 0; PyDict_Next(dict, &cursor, &key, NULL);)
        if (!is_simple_key(key, 0))
            return DECLINED;
    for (Py_ssize_t i = 0; i < count; i++) {
        CHILD(column, i) = dict_item(dict, keys[i].key);
        if (CHILD(column, i) == NULL) {
            clear_column(column, i);
            return PyErr_Occurred() ? FAILED : DECLINED;
        }
    }
    return DONE;
}

/* Read a dict that has exactly `keys`. They are usually in the same order, which saves hashing. */
static ALWAYS_INLINE Outcome
read_dict(Column column, PyObject *dict, const Key *keys, Py_ssize_t count)
{
    if (PyDict_GET_SIZE(dict) != count)
        return DECLINED;
    PyObject *key, *value;
    for (Py_ssize_t i = 0, cursor = 0; i < count; i++) {
        Py_ssize_t sorted = keys[i].key_order;
        if (!PyDict_Next(dict, &cursor, &key, &value) || !is_same_key(keys[sorted].key, key)) {
            while (i-- > 0)
                Py_CLEAR(CHILD(column, keys[i].key_order)); /* the dict still holds it */
            return look_up_keys(column, dict, keys, count);
        }
        CHILD(column, sorted) = Py_NewRef(value);
    }
    return DONE;
}

/* Set `store` to a new reference to what holds a container's children: itself, or a UserDict's
 * dict. The two readers below take that. */
static ALWAYS_INLINE Outcome
find_store(Engine *engine, Storage storage, PyObject *container, PyObject **store)
{
    if (storage != IN_USER_DICT) {
        *store = Py_NewRef(container);
        return DONE;
    }
    if ((*store = PyObject_GenericGetAttr(container, engine->data_name)) == NULL)
        return decline_if_unset();
    if (!PyDict_CheckExact(*store))
        Py_CLEAR(*store);
    return *store ? DONE : DECLINED;
}

/* Read the first container of a row, which sets the step's count and keys. */
static ALWAYS_INLINE Outcome
read_first(Walk *walk, Step *step, Column *column, PyObject *container)
{
    Outcome outcome;
    PyObject *items, *fields = step->kind->fields;
    switch (step->storage) {
    case IN_LIST:
        Py_BEGIN_CRITICAL_SECTION(container);
        outcome = read_first_array(walk, step, column, container);
        Py_END_CRITICAL_SECTION();
        return outcome;
    case IN_NAMEDTUPLE:
        if (Py_SIZE(container) != PyTuple_GET_SIZE(fields))
            return DECLINED;
        step->keys = Py_NewRef(fields);
        return read_first_array(walk, step, column, container);
    case IN_TUPLE:
        return read_first_array(walk, step, column, container);
    case IN_DEQUE:
        items = PySequence_Tuple(container);
        outcome = items ? read_first_array(walk, step, column, items) : FAILED;
        Py_XDECREF(items);
        return outcome;
    case IN_FIELDS:
        step->keys = Py_NewRef(fields);
        step->count = PyTuple_GET_SIZE(fields);
        outcome = make_room(walk, step->count, column);
        return outcome == FAILED ? FAILED : read_fields(*column, container, fields);
    case IN_DICT:
    case IN_ORDERED_DICT:
    case IN_DEFAULTDICT:
    case IN_USER_DICT:
        Py_BEGIN_CRITICAL_SECTION(container);
        items = container;
        if (walk->options & COPY_DICTS && step->type == &PyDict_Type &&
            PyDict_GET_SIZE(container) > SMALL_DICT)
            items = step->blank = PyDict_Copy(container);
        outcome = items ? read_first_dict(walk, step, column, items) : FAILED;
        Py_END_CRITICAL_SECTION();
        return outcome;
    default:
        return DECLINED;
    }
}

/* Read a container that has the step's storage, if it has the step's keys too. */
static ALWAYS_INLINE Outcome
read_alike(const Step *step, const Key *keys, Column column, PyObject *container)
{
    Outcome outcome;
    PyObject *items;
    switch (step->storage) {
    case IN_LIST:
        Py_BEGIN_CRITICAL_SECTION(container);
        outcome = read_array(column, container, step->count);
        Py_END_CRITICAL_SECTION();
        return outcome;
    case IN_TUPLE:
    case IN_NAMEDTUPLE:
        return read_array(column, container, step->count);
    case IN_DEQUE:
        items = PySequence_Tuple(container);
        outcome = items ? read_array(column, items, step->count) : FAILED;
        Py_XDECREF(items);
        return outcome;
    case IN_FIELDS:
        return read_fields(column, container, step->keys);
    case IN_DICT:
    case IN_ORDERED_DICT:
    case IN_DEFAULTDICT:
    case IN_USER_DICT:
        Py_BEGIN_CRITICAL_SECTION(container);
        outcome = read_dict(column, container, keys + step->first_key, step->count);
        Py_END_CRITICAL_SECTION();
        return outcome;
    default:
        return DECLINED;
    }
}
