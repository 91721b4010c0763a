/* Making a Plan of Python's steps, such as a pickle's, by going through them as a walk would. */

/* The members of a Step in plan.py, after those that it shares with a Node. */
enum { STEP_CONTEXT = NODE_KEYS + 1, STEP_EXTRAS, STEP_LEAF_END, STEP_SIZE };

static inline int
is_tuple_of(PyObject *object, Py_ssize_t size)
{
    return PyTuple_CheckExact(object) && PyTuple_GET_SIZE(object) == size;
}

/* Add the keys in `order` to Walk.keys, if sorting them gives the step's own. It may not: their
 * class may have changed since they were pickled, and the leaves are in the order of that time. */
static Outcome
adopt_keys(Walk *walk, Step *step, PyObject *order)
{
    if (!is_tuple_of(order, step->count) || !is_tuple_of(step->keys, step->count))
        return DECLINED;
    if (reserve_keys(walk, step->count) < 0)
        return FAILED;
    for (Py_ssize_t i = 0; i < step->count; i++)
        walk->items.items[i] = (Item){0, PyTuple_GET_ITEM(order, i), NULL, i};
    if (!sort_items(walk->items.items, step->count))
        return DECLINED;
    for (Py_ssize_t i = 0; i < step->count; i++)
        if (!is_same_key(walk->items.items[i].key, PyTuple_GET_ITEM(step->keys, i)))
            return DECLINED;
    add_keys(walk, step);
    return DONE;
}

/* The reverse of python_context, for a mapping. */
static Outcome
adopt_mapping(Walk *walk, Step *step)
{
    PyObject *order = step->context, *settings = NULL;
    if (step->type != &PyDict_Type) {
        PyObject *factory, *aliases, *is_own_dict;
        if (!is_tuple_of(step->context, 4))
            return DECLINED;
        if (!PyArg_UnpackTuple(step->context, "", 4, 4, &order, &factory, &aliases, &is_own_dict))
            return FAILED;
        if (is_own_dict != Py_False || !PyTuple_CheckExact(aliases) ||
            (factory != Py_None && step->kind->storage != IN_DEFAULTDICT))
            return DECLINED;
        if ((factory != Py_None || PyTuple_GET_SIZE(aliases) > 0) &&
            (settings = PyTuple_Pack(MAPPING_SETTINGS, factory, aliases)) == NULL)
            return FAILED;
    }
    Outcome outcome = adopt_keys(walk, step, order);
    if (outcome == DONE) {
        Py_SETREF(step->context, Py_XNewRef(settings));
        Py_CLEAR(step->keys);
    }
    Py_XDECREF(settings);
    return outcome;
}

/* Likewise for a mapping whose context is only its key order. Its extras stay as they are. */
static Outcome
adopt_own_storage(Walk *walk, Step *step)
{
    if (step->kind->storage == IN_NESTED_DICT && step->extras != NULL)
        return DECLINED;
    Outcome outcome = adopt_keys(walk, step, step->context);
    if (outcome == DONE) {
        Py_CLEAR(step->context);
        Py_CLEAR(step->keys);
    }
    return outcome;
}

static int
has_static_fields(PyObject *context, PyObject *names)
{
    int has_all = is_tuple_of(context, PyTuple_GET_SIZE(names));
    for (Py_ssize_t i = 0; has_all && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *pair = PyTuple_GET_ITEM(context, i);
        has_all = is_tuple_of(pair, 2) &&
                  are_plainly_equal(PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(names, i), 0);
    }
    return has_all;
}

/* Whether reading a container could have given these settings. Then `step` gets its own copy. */
static Outcome
adopt_extras(Step *step)
{
    Storage storage = step->kind->storage;
    if (!PyDict_CheckExact(step->extras) || step->type->tp_dictoffset == 0 ||
        storage == IN_NAMEDTUPLE || storage == IN_DEQUE || storage == BY_FUNCTIONS)
        return DECLINED;
    Py_SETREF(step->extras, PyDict_Copy(step->extras));
    if (step->extras == NULL)
        return FAILED;
    PyObject *name, *aliases = NULL;
    for (Py_ssize_t cursor = 0; PyDict_Next(step->extras, &cursor, &name, NULL);)
        if (!PyUnicode_CheckExact(name))
            return DECLINED;
    if (IS_MAPPING(storage) && is_tuple_of(step->context, 4) &&
        PyTuple_CheckExact(PyTuple_GET_ITEM(step->context, 2)))
        aliases = PyTuple_GET_ITEM(step->context, 2);
    int found = 0;
    return check_extras(step, aliases, NULL, &found) == DONE && !(found & HAS_CACHES) ? DONE
                                                                                      : DECLINED;
}

/* Put a step as Python has it into the form that reading its container would have given. */
static Outcome
adopt_step(Walk *walk, Step *step)
{
    Kind *kind = step->kind;
    if (kind->storage == ELSEWHERE || !kind->c_can_rebuild)
        return DECLINED;
    if (HAS_OWN_STORAGE(kind->storage))
        return adopt_own_storage(walk, step);
    Outcome outcome = step->extras ? adopt_extras(step) : DONE;
    if (outcome != DONE)
        return outcome;
    if (IS_MAPPING(kind->storage))
        return adopt_mapping(walk, step);
    if (kind->storage == IN_NAMEDTUPLE || kind->storage == IN_FIELDS) {
        if (!are_plainly_equal(step->keys, kind->fields, 0) ||
            !has_static_fields(step->context, kind->static_fields))
            return DECLINED;
        Py_SETREF(step->keys, Py_NewRef(kind->fields));
        if (!kind->has_static)
            Py_CLEAR(step->context);
        return DONE;
    }
    if (PyRange_Check(step->keys))
        Py_CLEAR(step->keys);
    else if (kind->storage != BY_FUNCTIONS)
        return DECLINED;
    if (kind->storage == IN_LIST || kind->storage == IN_TUPLE)
        Py_CLEAR(step->context);
    return DONE;
}

static int
load_step(Walk *walk, Place place, PyObject *source)
{
    Engine *engine = walk->walker->engine;
    if (!is_well_called(PyTuple_Check(source) && PyTuple_GET_SIZE(source) == STEP_SIZE &&
                        PyType_Check(PyTuple_GET_ITEM(source, NODE_TYPE))))
        return -1;
    PyTypeObject *type = (PyTypeObject *)PyTuple_GET_ITEM(source, NODE_TYPE);
    PyObject *extras = PyTuple_GET_ITEM(source, STEP_EXTRAS);
    PyObject *object = PyTuple_GET_ITEM(source, NODE_KIND);
    int is_known = type == walk->container.type && object == walk->container.kind->object;
    Kind *kind = is_known ? (Kind *)Py_NewRef(walk->container.kind) : kind_new(engine, object, type);
    if (kind != NULL)
        set_known_class(&walk->container, type, kind);
    Step *step = kind ? add_step(walk, place, kind, (PyTypeObject *)Py_NewRef(type)) : NULL;
    if (step == NULL || VECTOR_RESERVE(walk->frames, 1) < 0 ||
        take_identity(engine, step, source) < 0)
        return -1;
    step->context = Py_NewRef(PyTuple_GET_ITEM(source, STEP_CONTEXT));
    step->extras = extras == Py_None ? NULL : Py_NewRef(extras);
    Outcome outcome = adopt_step(walk, step);
    if (outcome == DONE)
        step->storage = step->kind->storage;
    walk->frames.items[walk->frames.size++] = (Frame){walk->steps.size - 1, 0, NULL};
    return outcome == FAILED ? -1 : 0;
}

/* `subtrees` is a tuple of the steps, parents first, with None for each leaf. */
static int
load_steps(Walk *walk, PyObject *subtrees)
{
    Place place = ROOT;
    for (Py_ssize_t i = 0; is_well_called(i < PyTuple_GET_SIZE(subtrees)); i++) {
        if (PyTuple_GET_ITEM(subtrees, i) == Py_None)
            walk->leaf_count++;
        else if (load_step(walk, place, PyTuple_GET_ITEM(subtrees, i)) < 0)
            return -1;
        for (;; close_step(walk)) {
            if (walk->frames.size == 0)
                return 0;
            Frame *frame = &walk->frames.items[walk->frames.size - 1];
            if (frame->visited < walk->steps.items[frame->step].count) {
                place = (Place){frame->step, frame->visited++};
                break;
            }
        }
    }
    return -1;
}

static PyObject *
plan_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    Engine *engine = PyType_GetModuleState(type);
    PyObject *steps, *plan = NULL;
    if (!PyArg_ParseTuple(args, "O", &steps))
        return NULL;
    PyObject *subtrees = PyObject_CallMethod(engine->shared, "in_preorder", "(O)", steps);
    if (subtrees == NULL || !is_well_called(PyTuple_CheckExact(subtrees))) {
        Py_XDECREF(subtrees);
        return NULL;
    }
    Walk *walk = walk_new((Walker *)engine->loader, Py_None, Py_None, KEEP_STEPS);
    if (walk != NULL) {
        plan = load_steps(walk, subtrees) < 0 ? NULL : plan_from_walk(walk);
        walk_free(walk);
    }
    Py_DECREF(subtrees);
    return plan;
}
