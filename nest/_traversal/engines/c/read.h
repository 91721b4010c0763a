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

static ALWAYS_INLINE Outcome
read_fields(Column column, PyObject *record, PyObject *fields)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(fields); i++) {
        CHILD(column, i) = PyObject_GenericGetAttr(record, PyTuple_GET_ITEM(fields, i));
        if (CHILD(column, i) == NULL) {
            clear_column(column, i);
            return decline_if_raised(PyExc_AttributeError);
        }
    }
    return DONE;
}

/* Add the keys of the step's items, which are sorted and in Walk.items, to Walk.keys. */
static ALWAYS_INLINE void
add_keys(Walk *walk, Step *step)
{
    Item *items = walk->items.items;
    Key *keys = walk->keys.items + step->first_key;
    for (Py_ssize_t i = 0; i < step->count; i++) {
        keys[i].key = Py_NewRef(items[i].key);
        keys[items[i].position].key_order = i;
    }
    walk->keys.size += step->count;
}

/* An OrderedDict keeps an order of its own, which `move_to_end` parts from that of its dict. */
static Outcome
check_key_order(Walk *walk, const Step *step, PyObject *container)
{
    const Key *keys = walk->keys.items + step->first_key;
    PyObject *key, *iterator = PyODict_Type.tp_iter(container);
    if (iterator == NULL)
        return FAILED;
    int agrees = 1;
    for (Py_ssize_t i = 0; agrees && i < step->count; i++) {
        key = PyIter_Next(iterator);
        agrees = key == keys[keys[i].key_order].key;
        Py_XDECREF(key);
    }
    Py_DECREF(iterator);
    return PyErr_Occurred() ? FAILED : agrees ? DONE : DECLINED;
}

static ALWAYS_INLINE void
take_values(Walk *walk, Step *step, Column column)
{
    for (Py_ssize_t i = 0; i < step->count; i++)
        CHILD(column, i) = Py_NewRef(walk->items.items[i].value);
}

/* Go on with a dict whose keys are not all simple. Python code runs, and may change it. */
static NEVER_INLINE Outcome
read_other_keys(Walk *walk, Step *step, Column column, PyObject *dict)
{
    Item *items = walk->items.items;
    Objects held;
    VECTOR_INIT(held);
    if (VECTOR_RESERVE(held, 2 * step->count) < 0)
        return FAILED;
    for (Py_ssize_t i = 0; i < step->count; i++) {
        held.items[held.size++] = Py_NewRef(items[i].key);
        held.items[held.size++] = Py_NewRef(items[i].value);
    }
    Outcome outcome = DONE;
    if (step->storage == IN_ORDERED_DICT) { /* the order of insertion may decide */
        add_keys(walk, step);
        outcome = check_key_order(walk, step, dict);
        drop_keys_from(walk, step->first_key);
    }
    if (outcome == DONE)
        outcome = sort_other_items(walk->walker->engine, items, step->count, &held);
    if (outcome == DONE) {
        add_keys(walk, step);
        take_values(walk, step, column);
    }
    objects_free(&held);
    Py_CLEAR(step->blank); /* such a key's hash may have changed since it was put there */
    return outcome;
}

static ALWAYS_INLINE int
reserve_keys(Walk *walk, Py_ssize_t count)
{
    return VECTOR_RESERVE(walk->items, count + count / 2) < 0 ? -1
                                                              : VECTOR_RESERVE(walk->keys, count);
}

/* The last part of reading a dict with simple keys. */
static ALWAYS_INLINE Outcome
confirm_order(Walk *walk, const Step *step, Column column, PyObject *dict)
{
    if (step->storage != IN_ORDERED_DICT || !(walk->options & KEEP_CONTEXTS))
        return DONE;
    Outcome outcome = check_key_order(walk, step, dict);
    if (outcome != DONE)
        clear_column(column, step->count);
    return outcome;
}

#define FEW_KEYS 8

/* Most dicts have a few names for keys. Counting the smaller keys gives each its place, for less
 * than a sort costs. */
static ALWAYS_INLINE Outcome
read_few_names(Walk *walk, Py_ssize_t count, Column column, PyObject *dict)
{
    PyObject *names[FEW_KEYS], *values[FEW_KEYS];
    uint64_t chunks[FEW_KEYS];
    Key *keys = walk->keys.items + walk->keys.size;
    for (Py_ssize_t i = 0, cursor = 0; i < count; i++) {
        if (!PyDict_Next(dict, &cursor, &names[i], &values[i]) || !is_latin_1(names[i]))
            return DECLINED;
        uint64_t chunk = chunks[i] = chunk_at(names[i], 0);
        Py_ssize_t place = i;
        for (Py_ssize_t j = 0; j < i; j++)
            if (chunk <= chunks[j] && (chunk < chunks[j] || compare_keys(names[i], names[j]) < 0)) {
                keys[j].key_order++;
                place--;
            }
        keys[i].key_order = place;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t place = keys[i].key_order;
        keys[place].key = Py_NewRef(names[i]);
        CHILD(column, place) = Py_NewRef(values[i]);
    }
    walk->keys.size += count;
    return DONE;
}

static NEVER_INLINE Outcome
read_any_keys(Walk *walk, Step *step, Column column, PyObject *dict)
{
    Py_ssize_t count = step->count, cursor = 0;
    if (reserve_keys(walk, count) < 0)
        return FAILED;
    Item *items = walk->items.items;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!is_well_called(PyDict_Next(dict, &cursor, &items[i].key, &items[i].value)))
            return FAILED;
        items[i].position = i;
    }
    if (!sort_items(items, count))
        return read_other_keys(walk, step, column, dict);
    add_keys(walk, step);
    take_values(walk, step, column);
    return confirm_order(walk, step, column, dict);
}

static ALWAYS_INLINE Outcome
read_first_dict(Walk *walk, Step *step, Column *column, PyObject *dict)
{
    Py_ssize_t count = step->count = PyDict_GET_SIZE(dict);
    if (VECTOR_RESERVE(walk->keys, count) < 0 || make_room(walk, count, column) == FAILED)
        return FAILED;
    Outcome outcome = count <= FEW_KEYS ? read_few_names(walk, count, *column, dict) : DECLINED;
    return outcome == DONE ? confirm_order(walk, step, *column, dict)
                           : read_any_keys(walk, step, *column, dict);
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
    for (Py_ssize_t i = 0; i < count; i++) {
        CHILD(column, i) = dict_item(dict, keys[i].key);
        if (CHILD(column, i) == NULL) {
            clear_column(column, i);
            return PyErr_Occurred() ? decline_if_raised(PyExc_Exception) : DECLINED;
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

/* Copy the items of any mapping to a new dict. DECLINED means that its keys don't suit one. */
static Outcome
copy_items(Engine *engine, const Kind *kind, PyObject *mapping, PyObject *dict)
{
    PyObject *type = (PyObject *)Py_TYPE(mapping);
    PyObject *view = kind->iterates_keys
                         ? Py_NewRef(mapping)
                         : PyObject_CallMethodOneArg(type, engine->keys_name, mapping);
    PyObject *iterator = view ? PyObject_GetIter(view) : NULL;
    Objects keys; /* all are listed first, since a look-up may reorder them */
    VECTOR_INIT(keys);
    while (iterator != NULL && VECTOR_RESERVE(keys, 1) == 0 &&
           (keys.items[keys.size] = PyIter_Next(iterator)) != NULL)
        keys.size++;
    Py_XDECREF(iterator);
    Py_XDECREF(view);
    Outcome outcome = PyErr_Occurred() ? FAILED : DONE;
    for (Py_ssize_t i = 0; outcome == DONE && i < keys.size; i++) {
        PyObject *value = PyObject_GetItem(mapping, keys.items[i]);
        if (value == NULL)
            outcome = FAILED;
        else if (PyDict_SetItem(dict, keys.items[i], value) < 0)
            outcome = decline_if_raised(PyExc_TypeError);
        else if (PyDict_GET_SIZE(dict) <= i)
            outcome = DECLINED;
        Py_XDECREF(value);
    }
    objects_free(&keys);
    return outcome;
}

#define STORE_NAME(kind) PyTuple_GET_ITEM((kind)->fields, 0) /* with IN_NESTED_DICT */

/* Set `dict`, whatever the outcome, to NULL or a new reference. If DONE, it has the items of a
 * mapping that is no dict itself. The two readers below take that. */
static Outcome
find_dict(Engine *engine, const Kind *kind, PyObject *mapping, PyObject **dict)
{
    if (kind->storage != IN_MAPPING)
        *dict = PyObject_GenericGetAttr(
            mapping, kind->storage == IN_USER_DICT ? engine->data_name : STORE_NAME(kind));
    else
        *dict = kind->store == Py_None ? Py_NewRef(Py_None)
                                       : PyObject_CallOneArg(kind->store, mapping);
    if (*dict == NULL)
        return decline_if_raised(PyExc_AttributeError);
    if (PyDict_CheckExact(*dict))
        return DONE;
    if (kind->storage != IN_MAPPING || !kind->c_can_rebuild)
        return DECLINED;
    Py_SETREF(*dict, PyDict_New());
    return *dict ? copy_items(engine, kind, mapping, *dict) : FAILED;
}

/* Make one of Flax's mappings around a dict. Its fields after the first are caches. */
static PyObject *
wrap_dict(Engine *engine, const Kind *kind, PyTypeObject *type, PyObject *dict)
{
    PyObject *mapping = PyBaseObject_Type.tp_new(type, engine->no_arguments, NULL);
    for (Py_ssize_t i = 0; mapping != NULL && i < PyTuple_GET_SIZE(kind->fields); i++)
        if (PyObject_GenericSetAttr(mapping, PyTuple_GET_ITEM(kind->fields, i),
                                    i == 0 ? dict : Py_None) < 0)
            Py_CLEAR(mapping);
    return mapping;
}

/* The children that such a mapping stores as dicts are of its own class too. */
static Outcome
wrap_column(Engine *engine, const Kind *kind, PyTypeObject *type, Column column, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyDict_Check(CHILD(column, i)))
            continue;
        int is_exact = PyDict_CheckExact(CHILD(column, i));
        Py_SETREF(CHILD(column, i),
                  is_exact ? wrap_dict(engine, kind, type, CHILD(column, i)) : NULL);
        if (CHILD(column, i) == NULL) {
            clear_column(column, count);
            return is_exact ? FAILED : DECLINED;
        }
    }
    return DONE;
}

/* This never declines. */
static ALWAYS_INLINE Outcome
read_plain_dict(Walk *walk, Step *step, Column *column, PyObject *dict)
{
    Outcome outcome;
    Py_BEGIN_CRITICAL_SECTION(dict);
    PyObject *items = dict;
    if (PyDict_GET_SIZE(dict) > SMALL_DICT && walk->options & ONE_REBUILD)
        items = step->blank = PyDict_Copy(dict);
    outcome = items ? read_first_dict(walk, step, column, items) : FAILED;
    Py_END_CRITICAL_SECTION();
    return outcome;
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
    case IN_NESTED_DICT:
    case IN_MAPPING:
        Py_BEGIN_CRITICAL_SECTION(container);
        outcome = read_first_dict(walk, step, column, container);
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
    case IN_NESTED_DICT:
    case IN_MAPPING:
        Py_BEGIN_CRITICAL_SECTION(container);
        outcome = read_dict(column, container, keys + step->first_key, step->count);
        Py_END_CRITICAL_SECTION();
        return outcome;
    default:
        return DECLINED;
    }
}
