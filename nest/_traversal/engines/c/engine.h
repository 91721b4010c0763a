/* What all parts of the engine share: the module's state, and how a function says how it went. */

#ifndef Py_BEGIN_CRITICAL_SECTION /* before 3.13 there is always a GIL */
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

#if PY_VERSION_HEX < 0x030C0000
#define TEXT_IS_READY(text) PyUnicode_IS_READY(text)
#else
#define TEXT_IS_READY(text) 1
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#else
#define ALWAYS_INLINE inline
#define NEVER_INLINE
#endif

/* DECLINED: nothing has changed, and Python has to do it. FAILED: an exception is set. */
typedef enum { FAILED = -1, DECLINED, DONE } Outcome;

/* The attributes of a Python Kind that the engine keeps: flags, and objects. */
#define EACH_KIND_FLAG(APPLY)                                                           \
    APPLY(c_can_rebuild) APPLY(inspects_extras) APPLY(has_static) APPLY(hashes_context) \
    APPLY(doubts_unlisted) APPLY(iterates_keys) APPLY(derives_fields)
#define EACH_KIND_OBJECT(APPLY)                                                         \
    APPLY(fields) APPLY(static_fields) APPLY(dropped) APPLY(listed) APPLY(own_split)    \
    APPLY(own_build) APPLY(keyless_split) APPLY(store) APPLY(caches)

#define EACH_NAME(APPLY)                                                                 \
    APPLY(_value_) APPLY(align) APPLY(broadcasts) APPLY(build) APPLY(same_leaves)        \
    APPLY(data) APPLY(default_factory) APPLY(extras) APPLY(keys) APPLY(maxlen)           \
    APPLY(ordering_of) APPLY(same_context) APPLY(settings) APPLY(split) APPLY(storage)   \
    APPLY(dtype) APPLY(metadata) APPLY(up_to) APPLY(visiting_order)                      \
    EACH_KIND_FLAG(APPLY) EACH_KIND_OBJECT(APPLY)

/* Owns all its members. */
typedef struct {
    PyTypeObject *kind_type, *plan_type, *walker_type;
    PyObject *shared;             /* the module shared.py */
    PyTypeObject *step_type;      /* its Step */
    PyObject *node_class, *enter; /* its Node and ENTER */
    PyObject *unorderable;        /* and its UNORDERABLE */
    PyObject *loader;             /* a walker without a table, for plans that are made of steps */
    PyObject *no_arguments;       /* the empty tuple */
    PyObject *direct;             /* NULL, or the tuple that direct_calls.h was given */
#define DECLARE_NAME(name) PyObject *name##_name;
    EACH_NAME(DECLARE_NAME)
} Engine;

#define EACH_ENGINE_MEMBER(APPLY, engine) \
    APPLY(engine->kind_type);             \
    APPLY(engine->plan_type);             \
    APPLY(engine->walker_type);           \
    APPLY(engine->shared);                \
    APPLY(engine->step_type);             \
    APPLY(engine->node_class);            \
    APPLY(engine->enter);                 \
    APPLY(engine->unorderable);           \
    APPLY(engine->loader);                \
    APPLY(engine->direct);                \
    APPLY(engine->no_arguments)

/* Only nest's own Python calls the engine, so a bad argument is a bug there. */
static int
is_well_called(int condition)
{
    if (!condition)
        PyErr_BadInternalCall();
    return condition;
}

/* After a failure. Python will meet the error again, and know what to make of it. */
static Outcome
decline_if_raised(PyObject *class)
{
    if (!PyErr_ExceptionMatches(class))
        return FAILED;
    PyErr_Clear();
    return DECLINED;
}

#define OR_NONE(object) ((object) ? (PyObject *)(object) : Py_None)
