/* Making containers. Each is allocated only when all its children exist, so Python code never
 * meets a half-filled one. */

/* Move `count` references into a new list or tuple; they stay the caller's if that fails. */
static inline PyObject *
fill_array(PyObject *array, PyObject **children, Py_ssize_t count)
{
    if (array != NULL) {
        PyObject **items = PySequence_Fast_ITEMS(array);
        for (Py_ssize_t i = 0; i < count; i++) {
            items[i] = children[i];
            children[i] = NULL;
        }
    }
    return array;
}

static inline PyObject *
make_namedtuple(PyTypeObject *type, PyObject **children, Py_ssize_t count)
{
#if PY_VERSION_HEX < 0x030E0000
    return fill_array(type->tp_alloc(type, count), children, count);
#else
    /* From 3.14 a tuple caches its hash, in a field that tp_alloc does not prepare. */
    PyObject *items = fill_array(PyTuple_New(count), children, count);
    PyObject *arguments = items ? PyTuple_Pack(1, items) : NULL;
    PyObject *result = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(items);
    return result;
#endif
}

static inline PyObject *
make_record(PyTypeObject *type, PyObject **fields, PyObject **children, Py_ssize_t count)
{
    PyObject *no_arguments = PyTuple_New(0);
    PyObject *record = no_arguments ? PyBaseObject_Type.tp_new(type, no_arguments, NULL) : NULL;
    Py_XDECREF(no_arguments);
    for (Py_ssize_t i = 0; record != NULL && i < count; i++)
        if (PyObject_GenericSetAttr(record, fields[i], children[i]) < 0)
            Py_CLEAR(record);
    return record;
}

static inline PyObject *
make_dict(PyObject *mould, const char *ranks, PyObject **keys, PyObject **children,
          Py_ssize_t count)
{
    PyObject *dict = mould ? Py_NewRef(mould) : PyDict_New();
    for (Py_ssize_t i = 0; dict != NULL && i < count; i++) {
        Py_ssize_t rank = mould ? i : ranks[i];
        if (PyDict_SetItem(dict, keys[rank], children[rank]) < 0)
            Py_CLEAR(dict);
    }
    return dict;
}

/* `mould` is a dict that nobody else has, with the keys in their order, or NULL if `ranks` give
 * that order; or the class of a namedtuple or record; or a function of the list of children. It
 * may take over children, and leaves NULL in their place. */
static ALWAYS_INLINE PyObject *
make_container(int storage, PyObject *mould, const char *ranks, PyObject **keys,
               PyObject **children, Py_ssize_t count)
{
    switch (storage) {
    case IN_LIST:
        return fill_array(PyList_New(count), children, count);
    case IN_TUPLE:
        return fill_array(PyTuple_New(count), children, count);
    case IN_NAMEDTUPLE:
        return make_namedtuple((PyTypeObject *)mould, children, count);
    case IN_ATTRIBUTES:
    case IN_SLOTS:
        return make_record((PyTypeObject *)mould, keys, children, count);
    case IN_DICT:
        return make_dict(mould, ranks, keys, children, count);
    }
    PyObject *list = fill_array(PyList_New(count), children, count);
    PyObject *result = list ? PyObject_CallOneArg(mould, list) : NULL;
    Py_XDECREF(list);
    return result;
}

/* A nest being made from the bottom up: the finished subtrees, and the leaves yet to be used. */
typedef struct {
    Objects *values;
    PyObject **leaves; /* each is moved out, leaving NULL */
    Py_ssize_t used;
} Assembly;

/* Add the leaves up to `leaf_end`, then replace the last `count` values by their container. */
static ALWAYS_INLINE int
assemble_step(Assembly *assembly, Py_ssize_t leaf_end, int storage, PyObject *mould,
              const char *ranks, PyObject **keys, Py_ssize_t count)
{
    Objects *values = assembly->values;
    if (VECTOR_RESERVE(*values, leaf_end - assembly->used + 1) < 0)
        return -1;
    PyObject **leaves = assembly->leaves, **end = values->items + values->size;
    for (Py_ssize_t i = assembly->used; i < leaf_end; i++) {
        *end++ = leaves[i];
        leaves[i] = NULL;
    }
    assembly->used = leaf_end;
    values->size = end - values->items;
    PyObject **children = end - count;
    PyObject *container = make_container(storage, mould, ranks, keys, children, count);
    if (container == NULL)
        return -1;
    release(children, count, 1);
    children[0] = container;
    values->size += 1 - count;
    return 0;
}

/* Rebuild what was walked, around the first leaf_count items of Walk.leaves. */
static inline PyObject *
rebuild(Walk *walk)
{
    if (walk->first_closed < 0)
        return Py_NewRef(walk->leaves.items[0]);
    Assembly assembly = {&walk->pending, walk->leaves.items, 0};
    for (Py_ssize_t index = walk->first_closed; index >= 0;) {
        Node *node = &walk->nodes.items[index];
        PyObject **keys = node->entries ? PySequence_Fast_ITEMS(node->entries)
                                        : walk->keys.items + node->first_key;
        if (assemble_step(&assembly, node->leaf_end, node->storage, node->mould, node->ranks, keys,
                          node->count) < 0) {
            locate_error(walk, node->place);
            return NULL;
        }
        Py_CLEAR(node->mould);
        index = node->next_closed;
    }
    return Py_NewRef(walk->pending.items[0]);
}

/* Append the items of an exact list to `objects` if it has `count`: OPENED, DECLINED or FAILED. */
static inline int
copy_leaves(Objects *objects, PyObject *list, Py_ssize_t count)
{
    int status = DECLINED;
    if (VECTOR_RESERVE(*objects, count) < 0)
        return FAILED;
    Py_BEGIN_CRITICAL_SECTION(list);
    if (PyList_GET_SIZE(list) == count) {
        PyObject **items = PySequence_Fast_ITEMS(list), **out = objects->items + objects->size;
        for (Py_ssize_t i = 0; i < count; i++)
            out[i] = Py_NewRef(items[i]);
        objects->size += count;
        status = OPENED;
    }
    Py_END_CRITICAL_SECTION();
    return status;
}
