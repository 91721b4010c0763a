/* The crossing: opening a container by calling Python, be it a registration's own `split` or a
 * kind's, and having Python pair containers that are not plainly alike. */

/* The members of a Node, in kinds/kind.py. A Step in plan.py starts with the same three. */
enum { NODE_KIND, NODE_TYPE, NODE_KEYS, NODE_CHILDREN, NODE_CONTEXT, NODE_SIZE };

/* What a registration's `split` returned. Owns the members that are not NULL. */
typedef struct {
    PyObject *children, *context, *keys; /* `children` and `keys` are exact tuples */
} Parts;

static inline void
parts_clear(Parts *parts)
{
    Py_CLEAR(parts->children);
    Py_CLEAR(parts->context);
    Py_CLEAR(parts->keys);
}

static inline PyObject *
as_tuple(PyObject *iterable)
{
    return PyTuple_CheckExact(iterable) ? Py_NewRef(iterable) : PySequence_Tuple(iterable);
}

/* Have the kind make a Node of what `split` returned, or say what is wrong with it. */
static PyObject *
registered_node(const Kind *kind, PyObject *container, PyObject *result)
{
    return PyObject_CallMethod(kind->object, "read", "OO", container, result);
}

static PyObject *
node_of_parts(const Kind *kind, PyObject *container, const Parts *parts)
{
    PyObject *result = PyTuple_Pack(3, parts->children, parts->context, OR_NONE(parts->keys));
    PyObject *node = result ? registered_node(kind, container, result) : NULL;
    Py_XDECREF(result);
    return node;
}

/* A class written in Python may forbid iteration, with `__iter__ = None`, and still has tp_iter. */
static inline int
is_plainly_iterable(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    return type->tp_iter != NULL &&
           (PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE) || PySequence_Check(object));
}

/* Call a registration's `split`, and fill `parts`; or, if DECLINED, set `node` instead. */
static inline Outcome
call_split(const Kind *kind, PyObject *split, PyObject *container, Parts *parts, PyObject **node)
{
    *parts = (Parts){NULL, NULL, NULL};
    PyObject *result = PyObject_CallOneArg(split, container);
    if (result == NULL)
        return FAILED;
    Py_ssize_t size = PyTuple_CheckExact(result) ? PyTuple_GET_SIZE(result) : 0;
    PyObject *keys = size == 3 ? PyTuple_GET_ITEM(result, 2) : Py_None;
    Outcome outcome = DONE;
    if ((size != 2 && size != 3) || !is_plainly_iterable(PyTuple_GET_ITEM(result, 0)) ||
        (keys != Py_None && !is_plainly_iterable(keys))) {
        /* A Node needs its keys, which a keyless split has not given. */
        *node = split == kind->own_split
                    ? registered_node(kind, container, result)
                    : PyObject_CallMethod(kind->object, "split", "(O)", container);
        outcome = *node ? DECLINED : FAILED;
    }
    else {
        parts->context = Py_NewRef(PyTuple_GET_ITEM(result, 1));
        if ((parts->children = as_tuple(PyTuple_GET_ITEM(result, 0))) == NULL ||
            (keys != Py_None && (parts->keys = as_tuple(keys)) == NULL))
            outcome = FAILED;
        else if (parts->keys != NULL && Py_SIZE(parts->keys) != Py_SIZE(parts->children))
            outcome = (*node = node_of_parts(kind, container, parts)) ? DECLINED : FAILED;
    }
    if (outcome != DONE)
        parts_clear(parts);
    Py_DECREF(result);
    return outcome;
}

/* Give `step` the kind, class and keys of a Node or a Step, and their number. */
static int
take_identity(Engine *engine, Step *step, PyObject *node)
{
    PyObject *object = PyTuple_GET_ITEM(node, NODE_KIND);
    PyObject *type = PyTuple_GET_ITEM(node, NODE_TYPE), *keys = PyTuple_GET_ITEM(node, NODE_KEYS);
    if (!is_well_called(PyType_Check(type)))
        return -1;
    step->storage = ELSEWHERE;
    Py_XSETREF(step->keys, PyRange_Check(keys) ? Py_NewRef(keys) : as_tuple(keys));
    if (step->keys == NULL || (step->count = PyObject_Length(step->keys)) < 0)
        return -1;
    if (object != step->kind->object || type != (PyObject *)step->type) { /* a proxy, say */
        Kind *kind = kind_new(engine, object, (PyTypeObject *)type);
        if (kind == NULL)
            return -1;
        Py_SETREF(step->kind, kind);
        Py_SETREF(step->type, (PyTypeObject *)Py_NewRef(type));
    }
    return 0;
}

static Outcome
read_children(Column column, PyObject *children, Py_ssize_t count)
{
    PyObject *tuple = as_tuple(children);
    int is_read = tuple != NULL && is_well_called(read_array(column, tuple, count) == DONE);
    Py_XDECREF(tuple);
    return is_read ? DONE : FAILED;
}

static Outcome
read_node(Walk *walk, Step *step, Column *column, PyObject *container, PyObject *node)
{
    Engine *engine = walk->walker->engine;
    if (!is_well_called(PyTuple_Check(node) && PyTuple_GET_SIZE(node) == NODE_SIZE) ||
        take_identity(engine, step, node) < 0)
        return FAILED;
    Py_XSETREF(step->context, Py_NewRef(PyTuple_GET_ITEM(node, NODE_CONTEXT)));
    if (ask_for_extras(walk, step, container) == FAILED ||
        make_room(walk, step->count, column) == FAILED)
        return FAILED;
    return read_children(*column, PyTuple_GET_ITEM(node, NODE_CHILDREN), step->count);
}

/* Open the first container of a row in Python. DECLINED means that it is a leaf after all. */
static NEVER_INLINE Outcome
cross_first(Walk *walk, Step *step, Column *column, PyObject *container)
{
    Outcome outcome;
    PyObject *node = NULL;
    if (step->storage == BY_FUNCTIONS) {
        Parts parts;
        Kind *kind = step->kind;
        int skips_keys = kind->keyless_split != Py_None && walk->options & KEYS_CAN_WAIT;
        PyObject *split = skips_keys ? kind->keyless_split : kind->own_split;
        if ((outcome = call_split(kind, split, container, &parts, &node)) == DONE) {
            step->extras = skips_keys ? Py_NewRef(container) : NULL;
            step->context = parts.context;
            step->keys = parts.keys;
            outcome = read_first_array(walk, step, column, parts.children);
            Py_DECREF(parts.children);
            return outcome;
        }
    }
    else
        node = PyObject_CallMethodOneArg(step->kind->object, walk->walker->engine->split_name,
                                         container);
    outcome = node == NULL      ? FAILED
              : node == Py_None ? DECLINED
                                : read_node(walk, step, column, container, node);
    Py_XDECREF(node);
    return outcome;
}

/* The Node of `subtree`, or None. If it has the class of `step`, it is opened as that was. */
static PyObject *
split_like(Walk *walk, const Step *step, PyObject *subtree)
{
    return PyObject_CallMethod(walk->walker->engine->shared, "split_like", "OOOO",
                               walk->walker->table, step ? step->kind->object : Py_None,
                               step ? (PyObject *)step->type : Py_None, subtree);
}

/* Have the walk's Matching put the children of `other`, the Node of row[index] or None, in the
 * order of `step`. It raises if they do not match, as it must if `step` is NULL, for a leaf. */
static Outcome
align(Walk *walk, const Plan *plan, const Step *step, PyObject *other, PyObject *const *row,
      Py_ssize_t index, Column column)
{
    Engine *engine = plan->engine;
    PyObject *first = Py_NewRef(Py_None), *children = NULL;
    if (step != NULL) {
        PyObject *keys = python_keys(plan, step);
        PyObject *context = keys ? python_context(plan, step) : NULL;
        Py_SETREF(first, context ? PyObject_CallFunctionObjArgs(engine->node_class,
                                                                step->kind->object, step->type,
                                                                keys, engine->no_arguments, context,
                                                                NULL)
                                 : NULL);
        Py_XDECREF(keys);
        Py_XDECREF(context);
    }
    PyObject *number = first ? PyLong_FromSsize_t(index) : NULL;
    if (number != NULL)
        children = PyObject_CallMethodObjArgs(walk->matching, engine->align_name, first, other,
                                              row[0], row[index], number, NULL);
    Outcome outcome = children != NULL && is_well_called(step != NULL)
                          ? read_children(column, children, step->count)
                          : FAILED;
    Py_XDECREF(children);
    Py_XDECREF(number);
    Py_XDECREF(first);
    return outcome;
}
