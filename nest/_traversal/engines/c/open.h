/* Opening a row of containers: copying their children out, onto Walk.pending.
 *
 * The row is the last `width` items of `pending`. The children go above it, a row each and the
 * first child's last, and become part of the vector only once every container has given its
 * share. A reader fills its whole column and returns OPENED, or leaves nothing behind. */

enum { FAILED = -1, DECLINED, OPENED, ARE_LEAVES };

/* Where child 0 of container `column` goes; child i is `i * width` places lower. The first
 * container sets node->count, and the others must agree. */
static ALWAYS_INLINE int
make_room(Walk *walk, Py_ssize_t width, Node *node, Py_ssize_t column, Py_ssize_t count, PyObject ***top)
{
    if (column == 0) {
        if (width > 2 && count > PY_SSIZE_T_MAX / 8 / width) {
            PyErr_NoMemory();
            return FAILED;
        }
        if (VECTOR_RESERVE(walk->pending, count * width) < 0)
            return FAILED;
        node->count = count;
    }
    *top = walk->pending.items + walk->pending.size + (count - 1) * width + column;
    return count == node->count ? OPENED : DECLINED;
}

static ALWAYS_INLINE int
read_array(Walk *walk, Py_ssize_t width, Node *node, Py_ssize_t column, PyObject *sequence)
{
    PyObject **top, **children = PySequence_Fast_ITEMS(sequence);
    Py_ssize_t count = Py_SIZE(sequence);
    int status = make_room(walk, width, node, column, count, &top);
    if (status == OPENED)
        for (Py_ssize_t i = 0; i < count; i++)
            top[-i * width] = Py_NewRef(children[i]);
    return status;
}

static ALWAYS_INLINE int
read_dict(Walk *walk, Py_ssize_t width, Node *node, Py_ssize_t column, PyObject *dict)
{
    PyObject **top;
    Py_ssize_t count = PyDict_GET_SIZE(dict), cursor = 0;
    if (column == 0 && (VECTOR_RESERVE(walk->items, count + count / 2) < 0 ||
                        VECTOR_RESERVE(walk->ranks, count) < 0 ||
                        VECTOR_RESERVE(walk->keys, count) < 0))
        return FAILED;
    int status = make_room(walk, width, node, column, count, &top);
    if (status != OPENED)
        return status;
    Item *items = walk->items.items;
    PyObject **keys = walk->keys.items + node->first_key;
    Py_ssize_t *ranks = walk->ranks.items, in_step = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyDict_Next(dict, &cursor, &items[i].key, &items[i].value) ||
            !is_simple_key(items[i].key))
            return DECLINED;
        items[i].position = i;
        in_step += column > 0 && in_step == i && is_same_key(keys[ranks[i]], items[i].key);
    }
    if (in_step == count) { /* the keys of the first dict, in its order: no need to sort */
        for (Py_ssize_t i = 0; i < count; i++)
            top[-ranks[i] * width] = Py_NewRef(items[i].value);
        return OPENED;
    }
    sort_items(items, count, 0, items + count);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (column == 0) {
            keys[i] = Py_NewRef(items[i].key);
            ranks[items[i].position] = i;
        }
        else if (!is_same_key(keys[i], items[i].key))
            return DECLINED;
    }
    walk->keys.size = node->first_key + count;
    for (Py_ssize_t i = 0; i < count; i++)
        top[-i * width] = Py_NewRef(items[i].value);
    return OPENED;
}

static ALWAYS_INLINE int
read_fields(Walk *walk, Py_ssize_t width, Node *node, Py_ssize_t column, PyObject *record)
{
    PyObject **top;
    Py_ssize_t count = PyTuple_GET_SIZE(node->entries);
    int status = make_room(walk, width, node, column, count, &top);
    for (Py_ssize_t i = 0; status == OPENED && i < count; i++) {
        top[-i * width] = PyObject_GenericGetAttr(record, PyTuple_GET_ITEM(node->entries, i));
        if (top[-i * width] != NULL)
            continue;
        release(top, i, -width);
        if (!PyErr_ExceptionMatches(PyExc_AttributeError))
            return FAILED;
        PyErr_Clear(); /* an unset field */
        status = DECLINED;
    }
    return status;
}

/* Read a record whose __dict__ holds its fields and nothing else for a rebuild to carry over. */
static ALWAYS_INLINE int
read_bare_record(Walk *walk, Py_ssize_t width, Node *node, PyObject *record)
{
    PyObject **top, *name, *value, *dict = PyObject_GenericGetDict(record, NULL);
    if (dict == NULL)
        return FAILED;
    Py_ssize_t count = PyTuple_GET_SIZE(node->entries), cursor = 0, i = 0;
    int status = make_room(walk, width, node, 0, count, &top);
    Py_BEGIN_CRITICAL_SECTION(dict);
    if (status == OPENED && PyDict_GET_SIZE(dict) != count)
        status = DECLINED;
    for (; status == OPENED && i < count; i++) {
        if (!PyDict_Next(dict, &cursor, &name, &value) ||
            name != PyTuple_GET_ITEM(node->entries, i)) {
            release(top, i, -width); /* the dict still holds them */
            status = DECLINED;
        }
        else
            top[-i * width] = Py_NewRef(value);
    }
    Py_END_CRITICAL_SECTION();
    Py_DECREF(dict);
    return status;
}

static ALWAYS_INLINE int
read_container(Walk *walk, Py_ssize_t width, Node *node, Py_ssize_t column, PyObject *container)
{
    int status, is_mould = column == 0 && walk->needs == REBUILD;
    switch (node->storage) {
    case IN_LIST:
        Py_BEGIN_CRITICAL_SECTION(container);
        status = read_array(walk, width, node, column, container);
        Py_END_CRITICAL_SECTION();
        return status;
    case IN_DICT:
        Py_BEGIN_CRITICAL_SECTION(container);
        if (is_mould && PyDict_GET_SIZE(container) > SMALL_DICT)
            container = node->mould = PyDict_Copy(container);
        status = container ? read_dict(walk, width, node, column, container) : FAILED;
        Py_END_CRITICAL_SECTION();
        if (is_mould && status == OPENED && node->mould == NULL)
            for (Py_ssize_t i = 0; i < Py_MIN(node->count, SMALL_DICT); i++)
                node->ranks[i] = (char)walk->ranks.items[i];
        return status;
    case IN_TUPLE:
        return read_array(walk, width, node, column, container);
    }
    if (is_mould)
        node->mould = Py_NewRef(Py_TYPE(container));
    if (node->storage == IN_NAMEDTUPLE)
        return Py_SIZE(container) == PyTuple_GET_SIZE(node->entries)
                   ? read_array(walk, width, node, column, container)
                   : DECLINED;
    return is_mould && node->storage == IN_ATTRIBUTES ? read_bare_record(walk, width, node, container)
                                                      : read_fields(walk, width, node, column, container);
}

#define ROW(walk, column, width) ((walk)->pending.items[(walk)->pending.size - (width) + (column)])

/* Open a row of containers that are alike in class and keys, or decline. */
static ALWAYS_INLINE int
open_inline(Walk *walk, Py_ssize_t width, Node *node, PyTypeObject *type)
{
    for (Py_ssize_t column = 0; column < width; column++) {
        PyObject *container = ROW(walk, column, width);
        int status = Py_TYPE(container) == type && !walk->stopped.items[column]
                         ? read_container(walk, width, node, column, container)
                         : DECLINED;
        if (status != OPENED) {
            while (column-- > 0)
                release(walk->pending.items + walk->pending.size + column, node->count, width);
            drop_keys_from(walk, node->first_key);
            return status;
        }
    }
    return OPENED;
}

/* Have Python open the row. It raises if the containers do not match. */
static int
open_in_python(Walk *walk, Node *node)
{
    Py_ssize_t width = walk->width;
    PyObject *entries, *build, *columns, *row = PyTuple_New(width);
    if (row == NULL)
        return FAILED;
    for (Py_ssize_t column = 0; column < width; column++)
        PyTuple_SET_ITEM(row, column, Py_NewRef(ROW(walk, column, width)));
    PyObject *opened = PyObject_CallMethod(
        walk->walker->shared, "open_for_c", "OOy#Oi", walk->walker->table, row,
        walk->stopped.items, width, walk->matching, walk->needs == REBUILD);
    Py_DECREF(row);
    if (opened == NULL)
        return FAILED;
    int status = FAILED;
    if (opened == Py_None)
        status = ARE_LEAVES;
    else if (PyArg_ParseTuple(opened, "OOO!", &entries, &build, &PyTuple_Type, &columns)) {
        /* Nothing is copied out unless every column has one child for each entry. */
        Py_ssize_t count = PyObject_Length(entries);
        int is_even = count >= 0 && PyTuple_GET_SIZE(columns) == width;
        for (Py_ssize_t column = 0; is_even && column < width; column++) {
            PyObject *children = PyTuple_GET_ITEM(columns, column);
            is_even = PyTuple_CheckExact(children) && PyTuple_GET_SIZE(children) == count;
        }
        if (!is_even)
            PyErr_SetString(PyExc_SystemError, "open_for_c");
        node->storage = ELSEWHERE;
        node->entries = PyTuple_CheckExact(entries) ? Py_NewRef(entries) : NULL;
        node->mould = Py_NewRef(build);
        status = is_even ? OPENED : FAILED;
        for (Py_ssize_t column = 0; status == OPENED && column < width; column++)
            status = read_array(walk, width, node, column, PyTuple_GET_ITEM(columns, column));
    }
    Py_DECREF(opened);
    return status;
}
