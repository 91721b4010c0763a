/* Making records. For those with a hook, kinds/own_storage/pure_records.py is the reference. */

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

static inline PyObject *
make_record(Engine *engine, const Step *step, PyObject *extras, PyObject **children)
{
    PyObject *record =
        with_extras(extras, PyBaseObject_Type.tp_new(step->type, engine->no_arguments, NULL));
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

/* A record's state is a private copy of its __dict__, so these references may be borrowed. */
#define STATE_ITEM(state, names, i) PyDict_GetItem(state, PyTuple_GET_ITEM(names, i))

/* Put the values of `names` in `values`, which has room, if the state has them all. */
static inline int
find_values(PyObject *state, PyObject *names, PyObject **values)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++)
        if ((values[i] = STATE_ITEM(state, names, i)) == NULL)
            return 0;
    return 1;
}

/* Set `record` to a new instance on which the hook has run, or to NULL. */
static Outcome
initialise(Engine *engine, const Step *step, PyObject **children, PyObject **record)
{
    *record = NULL;
    for (Py_ssize_t i = 0; i < step->count; i++)
        if (PyCallable_Check(children[i]))
            return DECLINED;
    for (Py_ssize_t i = 0; step->context && i < PyTuple_GET_SIZE(step->context); i++)
        if (PyCallable_Check(PyTuple_GET_ITEM(PyTuple_GET_ITEM(step->context, i), 1)))
            return DECLINED;
    if ((*record = make_record(engine, step, NULL, children)) == NULL)
        return FAILED;
    PyObject *result = PyObject_CallMethodOneArg((PyObject *)step->type, step->kind->hook, *record);
    if (result == NULL) {
        Py_CLEAR(*record);
        return decline_if_raised(PyExc_Exception);
    }
    Py_DECREF(result);
    return DONE;
}

/* Whether the hook, run on the children `old`, gives the attributes that `state` has. */
static Outcome
check_as_initialised(Engine *engine, const Step *step, PyObject *state, PyObject **old)
{
    PyObject *base, *names = step->kind->hook_sets;
    Outcome outcome = initialise(engine, step, old, &base);
    for (Py_ssize_t i = 0; outcome == DONE && i < PyTuple_GET_SIZE(names); i++) {
        PyObject *value = PyObject_GenericGetAttr(base, PyTuple_GET_ITEM(names, i));
        if (value == NULL)
            outcome = decline_if_raised(PyExc_AttributeError);
        else if (!are_plainly_equal(STATE_ITEM(state, names, i), value, 0))
            outcome = DECLINED;
        Py_XDECREF(value);
    }
    Py_XDECREF(base);
    return outcome;
}

#define MOST_PURE_FIELDS 64 /* Python takes a record that has more */

/* Give the step the record's state as its extras; or, for a layout, the kind's initial settings. */
static Outcome
read_pure_record(Walk *walk, Step *step, PyObject *record)
{
    const Kind *kind = step->kind;
    Py_ssize_t made = Py_SIZE(kind->hook_sets);
    Py_ssize_t size = step->count + Py_SIZE(kind->static_fields) + made;
    PyObject *values[MOST_PURE_FIELDS], *attributes = PyObject_GenericGetDict(record, NULL);
    PyObject *state = step->extras = attributes ? PyDict_Copy(attributes) : NULL;
    Py_XDECREF(attributes);
    if (state == NULL)
        return FAILED;
    int is_usual = size <= MOST_PURE_FIELDS && PyDict_GET_SIZE(state) == size &&
                   find_values(state, kind->hook_sets, values);
    for (Py_ssize_t i = 0; is_usual && i < made; i++)
        is_usual = is_plain(values[i]);
    if (!is_usual || !find_values(state, kind->static_fields, values) ||
        !find_values(state, kind->fields, values))
        return DECLINED;
    if (!(walk->options & ONLY_SETTINGS))
        return DONE;
    Outcome outcome = check_as_initialised(walk->walker->engine, step, state, values);
    Py_SETREF(step->extras, Py_NewRef(kind->initial_settings));
    return outcome;
}

/* Set `record` to the new container of a step that read_pure_record has filled, or to NULL. */
static Outcome
make_pure_record(Engine *engine, const Step *step, PyObject **children, PyObject **record)
{
    const Kind *kind = step->kind;
    if (step->extras != kind->initial_settings) {
        PyObject *old[MOST_PURE_FIELDS];
        *record = NULL;
        if (!find_values(step->extras, kind->fields, old))
            return DECLINED;
        int is_stale = 0;
        for (Py_ssize_t i = 0; !is_stale && i < step->count; i++)
            is_stale = children[i] != old[i] && PyTuple_GET_ITEM(kind->hook_reads, i) == Py_True;
        if (!is_stale)
            return (*record = make_record(engine, step, step->extras, children)) ? DONE : FAILED;
        Outcome outcome = check_as_initialised(engine, step, step->extras, old);
        if (outcome != DONE)
            return outcome;
    }
    return initialise(engine, step, children, record);
}
