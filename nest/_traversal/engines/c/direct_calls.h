/* Calls of the functions in operations/core.py that skip their Python frame, which on a small nest
 * is much of the time. They stay ordinary functions, and a call with any option runs their code. */

#if PY_VERSION_HEX >= 0x030C0000

/* A function has no room for a pointer to its module's state. So only the latest copy of nest in
 * the process is called directly, and the functions of any other run their code. */
static Engine *direct_engine;
static vectorcallfunc call_code;

/* The members of Engine.direct, which are the arguments of enable_direct_calls. */
enum {
    IS_NESTED, FLATTEN, PACK, MAP, MATCH, /* the functions */
    DEFAULT, WALKER,                      /* registry.DEFAULT, and the descriptor of its slot */
    SAME_TYPES, DESCRIPTION, DIRECT_SIZE,
};

/* Whether `value` is a layout or a structure, which stands for the nest that it describes. */
static inline int
is_description(PyObject *const *direct, PyObject *value)
{
    return PyObject_TypeCheck(value, (PyTypeObject *)direct[DESCRIPTION]);
}

/* Which function has been called with just the arguments that it needs, or -1. */
static inline int
plain_call(PyObject *const *direct, PyObject *function, PyObject *const *args, Py_ssize_t nargs)
{
    if (function == direct[FLATTEN])
        return nargs == 1 ? FLATTEN : -1;
    if (function == direct[MAP])
        return nargs >= 2 && PyCallable_Check(args[0]) ? MAP : -1;
    if (function == direct[IS_NESTED])
        return nargs == 1 ? IS_NESTED : -1;
    if (nargs != 2 || is_description(direct, args[0]))
        return -1;
    if (function == direct[PACK])
        return PACK;
    return function == direct[MATCH] && !is_description(direct, args[1]) ? MATCH : -1;
}

static inline PyObject *
call_primitive(Walker *walker, int called, PyObject *const *args, Py_ssize_t nargs,
               PyObject *same_types)
{
    switch (called) {
    case IS_NESTED:
        return walker_is_nested(walker, args[0]);
    case FLATTEN:
        return walker_flatten(walker, (PyObject *[]){args[0], Py_None}, 2);
    case PACK:
        return walker_pack(walker, (PyObject *[]){args[0], args[1], Py_None}, 3);
    case MAP:
        return map_together(walker, args[0], args + 1, nargs - 1, Py_None, same_types, 0, Py_None);
    default:
        return match_together(walker, args, 2, Py_None, same_types) < 0 ? NULL : Py_NewRef(Py_None);
    }
}

static PyObject *
call_directly(PyObject *function, PyObject *const *args, size_t nargsf, PyObject *keywords)
{
    Engine *engine = direct_engine;
    if (engine == NULL || keywords != NULL)
        return call_code(function, args, nargsf, keywords);
    PyObject *const *direct = PySequence_Fast_ITEMS(engine->direct);
    int called = plain_call(direct, function, args, PyVectorcall_NARGS(nargsf));
    if (called < 0)
        return call_code(function, args, nargsf, keywords);
    PyObject *walker = Py_TYPE(direct[WALKER])->tp_descr_get(direct[WALKER], direct[DEFAULT], NULL);
    PyObject *result = NULL;
    /* Python code would look for signals and count its depth, and a caller in C relies on both. */
    if (walker != NULL && !Py_IS_TYPE(walker, engine->walker_type))
        result = call_code(function, args, nargsf, keywords);
    else if (walker != NULL && PyErr_CheckSignals() == 0 && Py_EnterRecursiveCall(" in nest") == 0) {
        result = call_primitive((Walker *)walker, called, args, PyVectorcall_NARGS(nargsf),
                                direct[SAME_TYPES]);
        Py_LeaveRecursiveCall();
    }
    Py_XDECREF(walker);
    return result;
}

static PyObject *
enable_direct_calls(PyObject *module, PyObject *arguments)
{
    Engine *engine = PyModule_GetState(module);
    PyObject **direct = PySequence_Fast_ITEMS(arguments);
    int is_right = PyTuple_GET_SIZE(arguments) == DIRECT_SIZE && PyType_Check(direct[DESCRIPTION]) &&
                   Py_IS_TYPE(direct[WALKER], &PyMemberDescr_Type);
    for (int i = 0; is_right && i < DEFAULT; i++)
        is_right = PyFunction_Check(direct[i]);
    if (!is_well_called(is_right))
        return NULL;
    if (engine->direct != NULL) /* core.py has been reloaded, and a call may still be using this */
        Py_RETURN_NONE;
    engine->direct = Py_NewRef(arguments);
    call_code = PyVectorcall_Function(direct[FLATTEN]);
    for (int i = 0; i < DEFAULT; i++)
        PyFunction_SetVectorcall((PyFunctionObject *)direct[i], call_directly);
    direct_engine = engine;
    Py_RETURN_NONE;
}

static void
disable_direct_calls(Engine *engine)
{
    if (direct_engine == engine)
        direct_engine = NULL;
}

#else /* There is no PyFunction_SetVectorcall. */

static PyObject *
enable_direct_calls(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    Py_RETURN_NONE;
}

#define disable_direct_calls(engine)

#endif
