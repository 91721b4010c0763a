/* Records: their static fields, making them, and running a hook that only derives attributes.
 * For that, kinds/own_storage/pure_records.py is the reference. */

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

/* Give a new container, which may be NULL, the attributes `extras`, which may be too. */
static inline PyObject *
with_extras(PyObject *extras, PyObject *container)
{
    if (container == NULL || extras == NULL)
        return container;
    PyObject *attributes = PyObject_GenericGetDict(container, NULL);
    if (attributes == NULL || PyDict_Update(attributes, extras) < 0)
        Py_CLEAR(container);
    Py_XDECREF(attributes);
    return container;
}

/* A field whose child is NULL stays unset. */
static inline PyObject *
make_record(Engine *engine, const Step *step, PyObject *extras, PyObject **children)
{
    PyObject *record =
        with_extras(extras, PyBaseObject_Type.tp_new(step->type, engine->no_arguments, NULL));
    for (Py_ssize_t i = 0; record != NULL && i < step->count; i++)
        if (children[i] != NULL &&
            PyObject_GenericSetAttr(record, PyTuple_GET_ITEM(step->keys, i), children[i]) < 0)
            Py_CLEAR(record);
    for (Py_ssize_t i = 0; record && step->context && i < PyTuple_GET_SIZE(step->context); i++) {
        PyObject *pair = PyTuple_GET_ITEM(step->context, i);
        PyObject *name = PyTuple_GET_ITEM(pair, 0), *value = PyTuple_GET_ITEM(pair, 1);
        if (PyObject_GenericSetAttr(record, name, value) < 0)
            Py_CLEAR(record);
    }
    return record;
}

static inline int
is_scalar(PyObject *value)
{
    return value == Py_None || PyBool_Check(value) || PyLong_CheckExact(value) ||
           PyFloat_CheckExact(value) || PyUnicode_CheckExact(value);
}

static inline int
is_plain(PyObject *value)
{
    if (!PyTuple_CheckExact(value))
        return is_scalar(value);
    int are_scalars = 1;
    for (Py_ssize_t i = 0; are_scalars && i < PyTuple_GET_SIZE(value); i++)
        are_scalars = is_scalar(PyTuple_GET_ITEM(value, i));
    return are_scalars;
}

#define MOST_ATTRIBUTES 64 /* Python takes a record that has more */

/* Fill `values` with new references to the attributes `names`, if `state` has just those. */
static Outcome
read_state(PyObject *state, PyObject *names, PyObject **values)
{
    Py_ssize_t count = PyTuple_GET_SIZE(names), found = 0, at = 0;
    PyObject *name, *value;
    if (count > MOST_ATTRIBUTES)
        return DECLINED;
    Py_BEGIN_CRITICAL_SECTION(state);
    for (Py_ssize_t cursor = 0; found < count && PyDict_Next(state, &cursor, &name, &value);) {
        /* The names are interned, and mostly in this order. */
        for (Py_ssize_t tries = 0; tries < count && name != PyTuple_GET_ITEM(names, at); tries++)
            at = at + 1 < count ? at + 1 : 0;
        if (name != PyTuple_GET_ITEM(names, at))
            break;
        values[at] = value;
        found++;
    }
    found = PyDict_GET_SIZE(state) == count ? found : -1;
    for (Py_ssize_t i = 0; found == count && i < count; i++)
        Py_INCREF(values[i]);
    Py_END_CRITICAL_SECTION();
    return found == count ? DONE : DECLINED;
}

#define IS_READ_BY_HOOK(step, i) (PyTuple_GET_ITEM((step)->kind->hook_reads, i) == Py_True)

/* Where, among a kind's `state_names`, those that the hook sets begin. */
#define FIELD_COUNT(kind) (Py_SIZE((kind)->fields) + Py_SIZE((kind)->static_fields))

static inline int
is_active(PyObject *value)
{
    return Py_TYPE(value)->tp_call != NULL || PyIter_Check(value);
}

/* Set `record` to a new instance on which the hook has run, or to NULL. */
static inline Outcome
initialise(Engine *engine, const Step *step, PyObject **children, PyObject **record)
{
    *record = NULL;
    for (Py_ssize_t i = 0; i < step->count; i++)
        if (children[i] != NULL && is_active(children[i]))
            return DECLINED;
    for (Py_ssize_t i = 0; step->context && i < PyTuple_GET_SIZE(step->context); i++)
        if (is_active(PyTuple_GET_ITEM(PyTuple_GET_ITEM(step->context, i), 1)))
            return DECLINED;
    if ((*record = make_record(engine, step, NULL, children)) == NULL)
        return FAILED;
    PyObject *result = PyObject_CallMethodNoArgs(*record, step->kind->hook);
    if (result == NULL) {
        Py_CLEAR(*record);
        return decline_if_raised(PyExc_Exception);
    }
    Py_DECREF(result);
    return DONE;
}

/* Whether the hook, run on the children among `values`, gives the attributes among them. */
static Outcome
check_as_initialised(Engine *engine, const Step *step, PyObject **values)
{
    PyObject *base, *names = step->kind->state_names, *read[MOST_ATTRIBUTES];
    for (Py_ssize_t i = 0; i < step->count; i++)
        read[i] = IS_READ_BY_HOOK(step, i) ? values[i] : NULL;
    Outcome outcome = initialise(engine, step, read, &base);
    for (Py_ssize_t i = FIELD_COUNT(step->kind); outcome == DONE && i < Py_SIZE(names); i++) {
        PyObject *value = PyObject_GenericGetAttr(base, PyTuple_GET_ITEM(names, i));
        if (value == NULL)
            outcome = decline_if_raised(PyExc_AttributeError);
        else if (!are_plainly_equal(values[i], value, 0))
            outcome = DECLINED;
        Py_XDECREF(value);
    }
    Py_XDECREF(base);
    return outcome;
}

/* Open it. The extras are a copy of its __dict__; or, for a layout, the kind's initial settings. */
static Outcome
read_pure_record(Walk *walk, Step *step, Column *column, PyObject *record)
{
    const Kind *kind = step->kind;
    step->keys = Py_NewRef(kind->fields);
    step->count = Py_SIZE(kind->fields);
    if (make_room(walk, step->count, column) == FAILED)
        return FAILED;
    PyObject *values[MOST_ATTRIBUTES], *state = PyObject_GenericGetDict(record, NULL);
    int is_for_layout = walk->options & ONLY_SETTINGS;
    if (state != NULL && !is_for_layout)
        Py_SETREF(state, PyDict_Copy(state));
    if ((step->extras = state) == NULL)
        return FAILED;
    if (read_state(state, kind->state_names, values) == DECLINED)
        return DECLINED;
    Outcome outcome = DONE;
    for (Py_ssize_t i = FIELD_COUNT(kind); i < Py_SIZE(kind->state_names); i++)
        outcome = is_plain(values[i]) ? outcome : DECLINED;
    if (outcome == DONE && kind->has_static)
        outcome = read_static_fields(kind, record, &step->context);
    if (outcome == DONE && is_for_layout) {
        outcome = check_as_initialised(walk->walker->engine, step, values);
        Py_SETREF(step->extras, Py_NewRef(kind->initial_settings));
    }
    for (Py_ssize_t i = 0; outcome == DONE && i < step->count; i++)
        CHILD(*column, i) = Py_NewRef(values[i]);
    release(values, Py_SIZE(kind->state_names), 1);
    return outcome;
}

/* Set `record` to the new container of a step that read_pure_record has filled, or to NULL. */
static Outcome
make_pure_record(Engine *engine, const Step *step, PyObject **children, PyObject **record)
{
    const Kind *kind = step->kind;
    if (step->extras == kind->initial_settings)
        return initialise(engine, step, children, record);
    PyObject *old[MOST_ATTRIBUTES];
    *record = NULL;
    if (read_state(step->extras, kind->state_names, old) == DECLINED)
        return DECLINED;
    int is_stale = 0;
    for (Py_ssize_t i = 0; !is_stale && i < step->count; i++)
        is_stale = children[i] != old[i] && IS_READ_BY_HOOK(step, i);
    Outcome outcome = is_stale ? check_as_initialised(engine, step, old) : DONE;
    release(old, Py_SIZE(kind->state_names), 1);
    if (!is_stale)
        return (*record = make_record(engine, step, step->extras, children)) ? DONE : FAILED;
    return outcome == DONE ? initialise(engine, step, children, record) : outcome;
}
