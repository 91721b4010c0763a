/* Reading what a container has besides its children: its context and its other attributes.
 * The kinds in kinds/ say what those are. */

/* Whether `attributes` has nothing but the first of `fields`, in their order. */
static inline int
holds_only(PyObject *attributes, PyObject *fields)
{
    PyObject *name;
    int only_fields;
    Py_BEGIN_CRITICAL_SECTION(attributes);
    Py_ssize_t cursor = 0, count = PyDict_GET_SIZE(attributes);
    only_fields = count <= PyTuple_GET_SIZE(fields);
    for (Py_ssize_t i = 0; only_fields && i < count; i++)
        only_fields =
            PyDict_Next(attributes, &cursor, &name, NULL) && name == PyTuple_GET_ITEM(fields, i);
    Py_END_CRITICAL_SECTION();
    return only_fields;
}

/* Set step->extras to what a rebuild carries over of `attributes`, an instance's __dict__. */
static Outcome
copy_extras(Step *step, PyObject *container, PyObject *attributes)
{
    PyObject *name, *value, *copy = PyDict_Copy(attributes);
    Outcome outcome = copy && (step->extras = PyDict_New()) ? DONE : FAILED;
    for (Py_ssize_t cursor = 0; outcome == DONE && PyDict_Next(copy, &cursor, &name, &value);) {
        if (!PyUnicode_CheckExact(name) || value == container ||
            (PyMethod_Check(value) && PyMethod_GET_SELF(value) == container))
            outcome = DECLINED;
        else if (PySet_Contains(step->kind->dropped, name) == 0 &&
                 PyDict_SetItem(step->extras, name, value) < 0)
            outcome = FAILED;
    }
    Py_XDECREF(copy);
    if (outcome == DONE && PyDict_GET_SIZE(step->extras) == 0)
        Py_CLEAR(step->extras);
    return outcome;
}

static ALWAYS_INLINE Outcome
read_extras(Step *step, PyObject *container)
{
    if (step->type->tp_dictoffset == 0)
        return DONE;
    PyObject *attributes = PyObject_GenericGetDict(container, NULL);
    if (attributes == NULL)
        return FAILED;
    Outcome outcome = DONE;
    if (!PyDict_CheckExact(attributes))
        outcome = DECLINED;
    else if (step->storage == IN_NAMEDTUPLE) /* Python finds which attributes are items too */
        outcome = PyDict_GET_SIZE(attributes) > 0 ? DECLINED : DONE;
    else if (!holds_only(attributes, step->kind->fields))
        outcome = copy_extras(step, container, attributes);
    Py_DECREF(attributes);
    return outcome;
}

/* A tuple of the names of a mapping's attributes that are the very items of those names. */
static PyObject *
find_aliases(PyObject *extras, PyObject *mapping)
{
    PyObject *name, *value, *names = PyList_New(0);
    for (Py_ssize_t cursor = 0; names != NULL && PyDict_Next(extras, &cursor, &name, &value);) {
        PyObject *item = PyDict_GetItemWithError(mapping, name); /* only its address is used */
        if (item == value ? PyList_Append(names, name) < 0 : PyErr_Occurred() != NULL)
            Py_CLEAR(names);
    }
    if (names != NULL)
        Py_SETREF(names, PyList_AsTuple(names));
    return names;
}

static Outcome
read_mapping_context(Engine *engine, Step *step, PyObject *mapping)
{
    PyObject *aliases =
        step->extras ? find_aliases(step->extras, mapping) : Py_NewRef(engine->no_arguments);
    PyObject *factory = aliases == NULL ? NULL
                        : step->storage == IN_DEFAULTDICT
                            ? PyObject_GetAttr(mapping, engine->default_factory_name)
                            : Py_NewRef(Py_None);
    int has_context = factory != NULL && (factory != Py_None || PyTuple_GET_SIZE(aliases) > 0);
    if (has_context)
        step->context = PyTuple_Pack(MAPPING_SETTINGS, factory, aliases);
    Outcome outcome = factory == NULL || (has_context && step->context == NULL) ? FAILED : DONE;
    Py_XDECREF(aliases);
    Py_XDECREF(factory);
    return outcome;
}

/* Whether each extra is an alias, or may be carried over as it is. Their names are exact str. */
static Outcome
check_extras(const Kind *kind, PyObject *extras, PyObject *aliases)
{
    PyObject *name, *value;
    Py_ssize_t next = 0; /* the aliases are in the order of the extras */
    for (Py_ssize_t cursor = 0; PyDict_Next(extras, &cursor, &name, &value);) {
        if (aliases != NULL && next < Py_SIZE(aliases) &&
            are_plainly_equal(name, PyTuple_GET_ITEM(aliases, next), 0))
            next++;
        else if (PySet_Contains(kind->listed, name) != kind->doubts_unlisted ||
                 (kind->inspects_extras && !is_scalar(value)))
            return DECLINED;
    }
    return DONE;
}

/* Check a step's extras. For a layout, put None for each alias, which is a leaf or holds some. */
static Outcome
settle_extras(Step *step, int is_for_layout)
{
    PyObject *aliases = IS_MAPPING(step->storage) && step->context
                            ? PyTuple_GET_ITEM(step->context, ALIASES)
                            : NULL;
    Outcome outcome = check_extras(step->kind, step->extras, aliases);
    for (Py_ssize_t i = 0; outcome == DONE && is_for_layout && aliases && i < Py_SIZE(aliases); i++)
        if (PyDict_SetItem(step->extras, PyTuple_GET_ITEM(aliases, i), Py_None) < 0)
            outcome = FAILED;
    return outcome;
}

/* Have the kind give the step its extras, or for a layout its settings. */
static Outcome
ask_for_extras(Walk *walk, Step *step, PyObject *container)
{
    if (!(walk->options & KEEP_EXTRAS))
        return DONE;
    Engine *engine = walk->walker->engine;
    PyObject *name = walk->options & ONLY_SETTINGS ? engine->settings_name : engine->extras_name;
    if ((step->extras = PyObject_CallMethodOneArg(step->kind->object, name, container)) == NULL)
        return FAILED;
    if (step->extras == Py_None)
        Py_CLEAR(step->extras);
    return DONE;
}

/* Give the step of a container that has been read as much of the rest as the walk needs. */
static ALWAYS_INLINE Outcome
read_settings(Walk *walk, Step *step, PyObject *container, PyObject *store)
{
    Engine *engine = walk->walker->engine;
    int keeps_contexts = walk->options & KEEP_CONTEXTS;
    Outcome outcome = DONE;
    if (step->kind->has_static && (keeps_contexts || walk->width > 1))
        outcome = read_static_fields(step->kind, container, &step->context);
    if (!keeps_contexts || outcome != DONE || step->type == &PyDict_Type)
        return outcome;
    if (HAS_OWN_STORAGE(step->storage))
        return step->storage == IN_MAPPING ? ask_for_extras(walk, step, container) : DONE;
    if (step->storage == IN_DEQUE)
        return (step->context = PyObject_GetAttr(container, engine->maxlen_name)) ? DONE : FAILED;
    int may_have_aliases = IS_MAPPING(step->storage) || step->storage == IN_NAMEDTUPLE;
    if (may_have_aliases || walk->options & KEEP_EXTRAS)
        outcome = read_extras(step, container);
    if (outcome == DONE && IS_MAPPING(step->storage))
        outcome = read_mapping_context(engine, step, store);
    if (!(walk->options & KEEP_EXTRAS))
        Py_CLEAR(step->extras);
    if (outcome == DONE && step->extras != NULL)
        outcome = settle_extras(step, walk->options & ONLY_SETTINGS);
    return outcome;
}
