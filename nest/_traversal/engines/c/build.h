/* Making containers. Each is allocated only when all its children exist, so Python code never
 * meets a half-filled list or tuple. A maker may take over children, and leaves NULL for them. */

typedef enum {
    WITHOUT_BLANKS,
    COPYING_BLANKS, /* they serve other rebuilds too */
    FILLING_BLANKS,
} Blanks;

/* Give a new container, which may be NULL, the attributes of its step. */
static inline PyObject *
with_extras(const Step *step, PyObject *container)
{
    if (container == NULL || step->extras == NULL)
        return container;
    PyObject *extras = NULL;
    if (PyDict_Contains(step->extras, Py_Ellipsis) <= 0)
        extras = Py_NewRef(step->extras);
    else if (copy_plain(step->extras, COPIED_LEVELS, NULL, 0, &extras) != DONE ||
             PyDict_DelItem(extras, Py_Ellipsis) < 0)
        Py_CLEAR(extras);
    PyObject *attributes = extras ? PyObject_GenericGetDict(container, NULL) : NULL;
    if (attributes == NULL || PyDict_Update(attributes, extras) < 0)
        Py_CLEAR(container);
    if (container == NULL && !PyErr_Occurred())
        PyErr_BadInternalCall(); /* somebody has changed the layout's own copy */
    Py_XDECREF(attributes);
    Py_XDECREF(extras);
    return container;
}

/* Drop the caches from the extras of a step that has its old children, if one has changed. */
static NEVER_INLINE Outcome
check_caches(Engine *engine, const Step *step, PyObject **children)
{
    if (!memcmp(children, PySequence_Fast_ITEMS(step->blank), step->count * sizeof(PyObject *)))
        return DONE;
    PyObject *new = PyTuple_New(step->count), *answer = NULL;
    for (Py_ssize_t i = 0; new != NULL && i < step->count; i++)
        PyTuple_SET_ITEM(new, i, Py_NewRef(children[i]));
    if (new != NULL)
        answer = PyObject_CallMethodObjArgs(step->kind->object, engine->same_leaves_name,
                                            step->blank, new, NULL);
    Outcome outcome = answer == NULL ? FAILED : answer == Py_True ? DONE : drop_caches(step);
    Py_XDECREF(answer);
    Py_XDECREF(new);
    return outcome;
}

static inline PyObject *
make_record(Engine *engine, const Step *step, PyObject **children)
{
    PyObject *record =
        with_extras(step, PyBaseObject_Type.tp_new(step->type, engine->no_arguments, NULL));
    for (Py_ssize_t i = 0; record != NULL && i < step->count; i++)
        if (PyObject_GenericSetAttr(record, PyTuple_GET_ITEM(step->keys, i), children[i]) < 0)
            Py_CLEAR(record);
    for (Py_ssize_t i = 0; record && step->context && i < PyTuple_GET_SIZE(step->context); i++) {
        PyObject *pair = PyTuple_GET_ITEM(step->context, i);
        PyObject *name = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
        if (PyObject_GenericSetAttr(record, name, value) < 0)
            Py_CLEAR(record);
    }
    return record;
}

static inline PyObject *
make_tuple(PyTypeObject *type, PyObject **children, Py_ssize_t count)
{
    if (type == &PyTuple_Type)
        return move_into(PyTuple_New(count), children, count);
#if PY_VERSION_HEX < 0x030E0000
    return move_into(type->tp_alloc(type, count), children, count);
#else
    /* From 3.14 a tuple caches its hash, in a field that tp_alloc does not prepare. */
    PyObject *items = move_into(PyTuple_New(count), children, count);
    PyObject *arguments = items ? PyTuple_Pack(1, items) : NULL;
    PyObject *result = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(items);
    return result;
#endif
}

static inline PyObject *
make_list(Engine *engine, PyTypeObject *type, PyObject **children, Py_ssize_t count)
{
    PyObject *items = move_into(PyList_New(count), children, count);
    if (items == NULL || type == &PyList_Type)
        return items;
    PyObject *list = PyList_Type.tp_new(type, engine->no_arguments, NULL);
    if (list != NULL && PyList_SetSlice(list, 0, 0, items) < 0)
        Py_CLEAR(list);
    Py_DECREF(items);
    return list;
}

/* Set the items of a new mapping, which may be NULL, in the order of the old one. */
static ALWAYS_INLINE PyObject *
fill_mapping(PyObject *mapping, int (*set_item)(PyObject *, PyObject *, PyObject *),
             const Key *keys, PyObject **children, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; mapping != NULL && i < count; i++) {
        Py_ssize_t sorted = keys[i].key_order;
        if (set_item(mapping, keys[sorted].key, children ? children[sorted] : Py_None) < 0)
            Py_CLEAR(mapping);
    }
    return mapping;
}

static int
set_mapping_context(Engine *engine, const Step *step, PyObject *mapping, PyObject *store)
{
    PyObject *factory = PyTuple_GET_ITEM(step->context, FACTORY);
    PyObject *aliases = PyTuple_GET_ITEM(step->context, ALIASES);
    if (factory != Py_None &&
        PyObject_GenericSetAttr(mapping, engine->default_factory_name, factory) < 0)
        return -1;
    if (PyTuple_GET_SIZE(aliases) == 0)
        return 0;
    PyObject *attributes = PyObject_GenericGetDict(mapping, NULL);
    int status = attributes ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(aliases); i++) {
        PyObject *name = PyTuple_GET_ITEM(aliases, i);
        PyObject *item = PyDict_Type.tp_as_mapping->mp_subscript(store, name);
        status = item ? PyDict_SetItem(attributes, name, item) : -1;
        Py_XDECREF(item);
    }
    Py_XDECREF(attributes);
    return status;
}

static PyObject *
make_dict_subclass(Engine *engine, const Step *step, const Key *keys, PyObject **children)
{
    int is_ordered = step->storage == IN_ORDERED_DICT;
    PyTypeObject *base = is_ordered ? &PyODict_Type : &PyDict_Type;
    PyObject *mapping = base->tp_new(step->type, engine->no_arguments, NULL);
    mapping = fill_mapping(mapping, is_ordered ? PyODict_SetItem : PyDict_SetItem, keys, children,
                           step->count);
    mapping = with_extras(step, mapping);
    if (mapping && step->context && set_mapping_context(engine, step, mapping, mapping) < 0)
        Py_CLEAR(mapping);
    return mapping;
}

static PyObject *
make_user_dict(Engine *engine, const Step *step, const Key *keys, PyObject **children)
{
    PyObject *data = fill_mapping(PyDict_New(), PyDict_SetItem, keys, children, step->count);
    if (data == NULL)
        return NULL;
    PyObject *mapping = PyBaseObject_Type.tp_new(step->type, engine->no_arguments, NULL);
    if (mapping != NULL && PyObject_GenericSetAttr(mapping, engine->data_name, data) < 0)
        Py_CLEAR(mapping);
    mapping = with_extras(step, mapping);
    if (mapping && step->context && set_mapping_context(engine, step, mapping, data) < 0)
        Py_CLEAR(mapping);
    Py_DECREF(data);
    return mapping;
}

/* Have the kind build the container. */
static PyObject *
make_in_python(const Plan *plan, const Step *step, PyObject **children)
{
    PyObject *keys = python_keys(plan, step), *context = keys ? python_context(plan, step) : NULL;
    PyObject *items = context ? move_into(PyList_New(step->count), children, step->count) : NULL;
    PyObject *result = items ? PyObject_CallMethodObjArgs(step->kind->object,
                                                          plan->engine->build_name, step->type, keys,
                                                          context, OR_NONE(step->extras), items, NULL)
                             : NULL;
    Py_XDECREF(items);
    Py_XDECREF(context);
    Py_XDECREF(keys);
    return result;
}

/* It stores each child of its own class as that one's dict. Its kind sees to any other mapping. */
static PyObject *
make_nested_dict(const Plan *plan, const Step *step, const Key *keys, PyObject **children)
{
    for (Py_ssize_t i = 0; i < step->count; i++)
        if (Py_TYPE(children[i]) != step->type &&
            (PyDict_Check(children[i]) || PyObject_TypeCheck(children[i], step->type)))
            return make_in_python(plan, step, children);
    for (Py_ssize_t i = 0; i < step->count; i++)
        if (Py_TYPE(children[i]) == step->type) {
            Py_SETREF(children[i], PyObject_GenericGetAttr(children[i], STORE_NAME(step->kind)));
            if (children[i] == NULL)
                return NULL;
        }
    PyObject *dict = fill_mapping(PyDict_New(), PyDict_SetItem, keys, children, step->count);
    PyObject *mapping = dict ? wrap_dict(plan->engine, step->kind, step->type, dict) : NULL;
    Py_XDECREF(dict);
    return mapping;
}

/* For a deque or a registered class. */
static PyObject *
make_by_calling(const Step *step, PyObject **children)
{
    PyObject *context = OR_NONE(step->context);
    PyObject *items = move_into(PyTuple_New(step->count), children, step->count);
    if (items == NULL)
        return NULL;
    PyObject *result =
        step->storage == IN_DEQUE
            ? PyObject_Vectorcall((PyObject *)step->type, (PyObject *[]){items, context}, 2, NULL)
            : PyObject_Vectorcall(step->kind->own_build, (PyObject *[]){context, items}, 2, NULL);
    Py_DECREF(items);
    return result;
}

static ALWAYS_INLINE PyObject *
make_container(const Plan *plan, const Step *step, PyObject **children, Blanks blanks)
{
    const Key *keys = plan->keys + step->first_key;
    if (step->extras != NULL && step->blank != NULL &&
        check_caches(plan->engine, step, children) == FAILED)
        return NULL;
    switch (step->storage) {
    case IN_LIST:
        return with_extras(step, make_list(plan->engine, step->type, children, step->count));
    case IN_TUPLE:
    case IN_NAMEDTUPLE:
        return with_extras(step, make_tuple(step->type, children, step->count));
    case IN_FIELDS:
        return step->kind->c_can_rebuild ? make_record(plan->engine, step, children)
                                         : make_in_python(plan, step, children);
    case IN_NESTED_DICT:
        return make_nested_dict(plan, step, keys, children);
    case IN_USER_DICT:
        return make_user_dict(plan->engine, step, keys, children);
    case IN_DICT:
    case IN_ORDERED_DICT:
    case IN_DEFAULTDICT:
        if (step->type != &PyDict_Type)
            return make_dict_subclass(plan->engine, step, keys, children);
        PyObject *dict = blanks == WITHOUT_BLANKS || step->blank == NULL ? PyDict_New()
                         : blanks == COPYING_BLANKS                      ? PyDict_Copy(step->blank)
                                                                         : Py_NewRef(step->blank);
        return fill_mapping(dict, PyDict_SetItem, keys, children, step->count);
    case IN_DEQUE:
    case BY_FUNCTIONS:
        return make_by_calling(step, children);
    default:
        return make_in_python(plan, step, children);
    }
}

/* Make the nest of a plan, moving its leaves out of `leaves`. `values` is an empty vector, for
 * the subtrees that are finished. */
static inline PyObject *
rebuild(const Plan *plan, Objects *leaves, Objects *values, Blanks blanks)
{
    if (plan->step_count == 0)
        return Py_NewRef(leaves->items[0]);
    Py_ssize_t used = 0;
    for (Py_ssize_t index = plan->first_closed; index >= 0;) {
        const Step *step = &plan->steps[index];
        if (VECTOR_RESERVE(*values, step->leaf_end - used + 1) < 0)
            return NULL;
        PyObject **end = values->items + values->size;
        for (PyObject **leaf = leaves->items + used; used < step->leaf_end; used++, leaf++) {
            *end++ = *leaf;
            *leaf = NULL;
        }
        values->size = end - values->items;
        PyObject **children = end - step->count;
        PyObject *container = make_container(plan, step, children, blanks);
        if (container == NULL) {
            locate_error(plan, step->place);
            return NULL;
        }
        if (step->storage > IN_NAMEDTUPLE) /* the others have taken their children over */
            release(children, step->count, 1);
        children[0] = container;
        values->size += 1 - step->count;
        index = step->next_closed;
    }
    leaves->size = 0;
    values->size = 0;
    return values->items[0];
}

/* Copy the items of an exact list or tuple to the empty vector `leaves`, if it has `count`. */
static inline Outcome
copy_leaves(Objects *leaves, PyObject *list, Py_ssize_t count)
{
    Outcome outcome = DECLINED;
    if (VECTOR_RESERVE(*leaves, count) < 0)
        return FAILED;
    Py_BEGIN_CRITICAL_SECTION(list);
    if (Py_SIZE(list) == count) {
        PyObject **items = PySequence_Fast_ITEMS(list), **out = leaves->items;
        for (Py_ssize_t i = 0; i < count; i++)
            out[i] = Py_NewRef(items[i]);
        leaves->size = count;
        outcome = DONE;
    }
    Py_END_CRITICAL_SECTION();
    return outcome;
}

/* Fill `leaves` from `flat`, any iterable that has `count` items. They are for the plan's leaves of
 * these `numbers`, or with NULL for all. */
static inline Outcome
read_leaves(const Plan *plan, Objects *leaves, PyObject *flat, Py_ssize_t count,
            const Py_ssize_t *numbers)
{
    PyObject *shared = plan->engine->shared;
    int is_array = PyList_CheckExact(flat) || PyTuple_CheckExact(flat);
    Outcome outcome = is_array ? copy_leaves(leaves, flat, count) : DECLINED;
    if (outcome != DECLINED)
        return outcome;
    PyObject *list = PyObject_CallMethod(shared, "read_leaves", "On", flat, count);
    if (list == NULL)
        return FAILED;
    outcome = is_well_called(PyList_CheckExact(list) && PyList_GET_SIZE(list) <= count)
                  ? copy_leaves(leaves, list, count)
                  : FAILED;
    if (outcome == DECLINED) {
        Py_ssize_t found = PyList_GET_SIZE(list);
        PyObject *path = path_to(plan, place_of_leaf(plan, numbers ? numbers[found] : found));
        if (path != NULL)
            Py_XDECREF(PyObject_CallMethod(shared, "refuse_too_few", "nnO", count, found, path));
        Py_XDECREF(path);
        outcome = FAILED;
    }
    Py_DECREF(list);
    return outcome;
}
