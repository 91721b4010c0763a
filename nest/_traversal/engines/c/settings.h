/* Reading what a container has besides its children: its context and its other attributes.
 * The kinds in kinds/ say what those are. */

/* Set `context` to the (name, value) of each static field of a record. */
static Outcome
read_static_fields(const Kind *kind, PyObject *record, PyObject **context)
{
    Py_ssize_t count = PyTuple_GET_SIZE(kind->static_fields);
    Objects pairs;
    VECTOR_INIT(pairs);
    Outcome outcome = VECTOR_RESERVE(pairs, count) < 0 ? FAILED : DONE;
    for (Py_ssize_t i = 0; outcome == DONE && i < count; i++) {
        PyObject *name = PyTuple_GET_ITEM(kind->static_fields, i);
        PyObject *value = PyObject_GenericGetAttr(record, name);
        if (value == NULL)
            outcome = decline_if_raised(PyExc_AttributeError);
        else if ((pairs.items[pairs.size++] = PyTuple_Pack(2, name, value)) == NULL)
            outcome = FAILED;
        Py_XDECREF(value);
    }
    if (outcome == DONE && (*context = move_into(PyTuple_New(count), pairs.items, count)) == NULL)
        outcome = FAILED;
    objects_free(&pairs);
    return outcome;
}

/* Whether a record's static fields plainly equal those in `context`. */
static Outcome
check_static_fields(PyObject *record, PyObject *context)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(context); i++) {
        PyObject *pair = PyTuple_GET_ITEM(context, i);
        PyObject *value = PyObject_GenericGetAttr(record, PyTuple_GET_ITEM(pair, 0));
        if (value == NULL)
            return decline_if_raised(PyExc_AttributeError);
        int is_equal = are_plainly_equal(PyTuple_GET_ITEM(pair, 1), value, 0);
        Py_DECREF(value);
        if (!is_equal)
            return DECLINED;
    }
    return DONE;
}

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

static inline int
is_scalar(PyObject *value)
{
    return value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
           PyFloat_CheckExact(value) || PyUnicode_CheckExact(value);
}

static int
is_atom(PyObject *value)
{
    int are_scalars = PyTuple_CheckExact(value);
    for (Py_ssize_t i = 0; are_scalars && i < PyTuple_GET_SIZE(value); i++)
        are_scalars = is_scalar(PyTuple_GET_ITEM(value, i));
    return are_scalars || is_scalar(value);
}

/* Whether an OrderedDict has no attribute, and atoms for keys in the order of `items`, a list of
 * the pairs in its storage. */
static Outcome
check_ordered(PyObject *ordered, PyObject *items)
{
    Py_ssize_t count = PyList_GET_SIZE(items);
    for (Py_ssize_t i = 0; i < count; i++) /* iterating hashes them */
        if (!is_atom(PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 0)))
            return DECLINED;
    PyObject *attributes = PyObject_GenericGetDict(ordered, NULL);
    PyObject *order = attributes ? PySequence_List(ordered) : NULL;
    int is_like = order && PyDict_GET_SIZE(attributes) == 0 && PyList_GET_SIZE(order) == count;
    for (Py_ssize_t i = 0; is_like && i < count; i++)
        is_like = PyList_GET_ITEM(order, i) == PyTuple_GET_ITEM(PyList_GET_ITEM(items, i), 0);
    Outcome outcome = order == NULL ? FAILED : is_like ? DONE : DECLINED;
    Py_XDECREF(attributes);
    Py_XDECREF(order);
    return outcome;
}

static int
is_child(PyObject *value, const Column *children, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; children != NULL && i < count; i++)
        if (CHILD(*children, i) == value)
            return 1;
    return 0;
}

/* Like `detached` in comparison.py, if there are only atoms in dicts and lists, and none of those
 * is among the `count` `children`. Else it declines. */
static Outcome
copy_plain(PyObject *value, int levels, const Column *children, Py_ssize_t count, PyObject **copy)
{
    int is_list = PyList_CheckExact(value), is_ordered = PyODict_CheckExact(value);
    if (!is_list && !is_ordered && !PyDict_CheckExact(value))
        return (*copy = is_atom(value) ? Py_NewRef(value) : NULL) ? DONE : DECLINED;
    *copy = NULL;
    if (levels == 0 || is_child(value, children, count))
        return DECLINED;
    /* Nobody else has `items`, so nothing else changes it. */
    PyObject *items = is_list      ? PyList_GetSlice(value, 0, PY_SSIZE_T_MAX)
                      : is_ordered ? PyDict_Items(value)
                                   : PyDict_Copy(value);
    *copy = items && is_ordered ? PyODict_New() : Py_XNewRef(items);
    Outcome outcome = *copy == NULL ? FAILED : is_ordered ? check_ordered(value, items) : DONE;
    PyObject *key = NULL, *item, *own;
    for (Py_ssize_t i = 0, cursor = 0; outcome == DONE && i < PyObject_Length(items); i++) {
        if (is_list || is_ordered)
            item = PyList_GET_ITEM(items, i);
        else
            PyDict_Next(items, &cursor, &key, &item);
        if (is_ordered)
            key = PyTuple_GET_ITEM(item, 0), item = PyTuple_GET_ITEM(item, 1);
        if (key != NULL && key != Py_Ellipsis && !is_atom(key))
            outcome = DECLINED;
        else if ((is_ordered || !is_scalar(item)) &&
                 (outcome = copy_plain(item, levels - 1, children, count, &own)) == DONE) {
            if ((is_list      ? PySequence_SetItem(*copy, i, own)
                 : is_ordered ? PyODict_SetItem(*copy, key, own)
                              : PyDict_SetItem(*copy, key, own)) < 0)
                outcome = FAILED;
            Py_DECREF(own);
        }
    }
    Py_XDECREF(items);
    if (outcome != DONE)
        Py_CLEAR(*copy);
    return outcome;
}

#define COPIED_LEVELS 6

/* What check_extras has met. */
enum { HAS_OBJECTS = 1, HAS_CACHES = 2 };

/* Whether each extra is an alias, a cache, or may be carried over as it is. Their names are exact
 * str. A step that is being loaded has no `children`. */
static Outcome
check_extras(const Step *step, PyObject *aliases, const Column *children, int *found)
{
    const Kind *kind = step->kind;
    PyObject *name, *value;
    Py_ssize_t next = 0; /* the aliases are in the order of the extras */
    for (Py_ssize_t cursor = 0; PyDict_Next(step->extras, &cursor, &name, &value);) {
        if (aliases != NULL && next < Py_SIZE(aliases) &&
            are_plainly_equal(name, PyTuple_GET_ITEM(aliases, next), 0)) {
            next++;
            continue;
        }
        if (PySet_Contains(kind->listed, name) != kind->doubts_unlisted) {
            if (!PySet_Contains(kind->caches, name))
                return DECLINED;
            *found |= HAS_CACHES;
        }
        if (is_atom(value))
            continue;
        *found |= HAS_OBJECTS;
        if (is_child(value, children, step->count))
            return DECLINED;
    }
    return *found & HAS_OBJECTS && kind->inspects_extras ? DECLINED : DONE;
}

static inline PyObject *
aliases_of(const Step *step)
{
    return IS_MAPPING(step->storage) && step->context ? PyTuple_GET_ITEM(step->context, ALIASES)
                                                      : NULL;
}

static Outcome
drop_caches(const Step *step)
{
    PyObject *aliases = aliases_of(step);
    PyObject *name, *names = PyObject_GetIter(step->kind->caches);
    while (names != NULL && !PyErr_Occurred() && (name = PyIter_Next(names)) != NULL) {
        if (PyDict_Contains(step->extras, name) > 0 &&
            (aliases == NULL || PySequence_Contains(aliases, name) == 0))
            PyDict_DelItem(step->extras, name);
        Py_DECREF(name);
    }
    Py_XDECREF(names);
    return PyErr_Occurred() ? FAILED : DONE;
}

/* A layout has None for each alias, no cache, and its own copy of the rest. Notes, under the key
 * `...`, say that each rebuild must copy them too. */
static Outcome
settle_for_layout(Step *step, PyObject *aliases, const Column *children, int found)
{
    for (Py_ssize_t i = 0; aliases != NULL && i < Py_SIZE(aliases); i++)
        if (PyDict_SetItem(step->extras, PyTuple_GET_ITEM(aliases, i), Py_None) < 0)
            return FAILED;
    if (found & HAS_CACHES && drop_caches(step) == FAILED)
        return FAILED;
    if (!(found & HAS_OBJECTS))
        return DONE;
    PyObject *copy, *notes = NULL;
    Outcome outcome = copy_plain(step->extras, COPIED_LEVELS, children, step->count, &copy);
    Py_SETREF(step->extras, copy);
    if (outcome == DONE &&
        (!(notes = PyDict_New()) || PyDict_SetItem(copy, Py_Ellipsis, notes) < 0))
        outcome = FAILED;
    Py_XDECREF(notes);
    return outcome;
}

static Outcome
settle_extras(Walk *walk, Step *step, Column children)
{
    PyObject *aliases = aliases_of(step);
    int found = 0;
    if (check_extras(step, aliases, &children, &found) == DECLINED)
        return DECLINED;
    if (walk->options & ONLY_SETTINGS)
        return settle_for_layout(step, aliases, &children, found);
    if (!(found & HAS_CACHES))
        return DONE;
    if (!(walk->options & ONE_REBUILD))
        return DECLINED;
    step->blank = PyTuple_New(step->count);
    for (Py_ssize_t i = 0; step->blank != NULL && i < step->count; i++)
        PyTuple_SET_ITEM(step->blank, i, Py_NewRef(CHILD(children, i)));
    return step->blank ? DONE : FAILED;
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
read_settings(Walk *walk, Step *step, Column children, PyObject *container, PyObject *store)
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
    if (step->storage == IN_FIELDS && !step->kind->c_can_rebuild) /* then its kind builds it */
        return ask_for_extras(walk, step, container);
    int may_have_aliases = IS_MAPPING(step->storage) || step->storage == IN_NAMEDTUPLE;
    if (may_have_aliases || walk->options & KEEP_EXTRAS)
        outcome = read_extras(step, container);
    if (outcome == DONE && IS_MAPPING(step->storage))
        outcome = read_mapping_context(engine, step, store);
    if (!(walk->options & KEEP_EXTRAS))
        Py_CLEAR(step->extras);
    if (outcome == DONE && step->extras != NULL)
        outcome = settle_extras(walk, step, children);
    return outcome;
}
