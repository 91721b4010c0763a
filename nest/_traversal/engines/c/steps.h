/* The plan of a nest, as a walk leaves it: one step for each container.
 *
 * Steps lie in the order in which they were opened, parents first. `next_closed` threads them in
 * the order in which they are rebuilt, children first. */

/* A child's position: the index of its parent's step (-1 for the root), and its own. */
typedef struct {
    Py_ssize_t parent, position;
} Place;

#define ROOT ((Place){-1, 0})

/* The i-th entry of a dict. */
typedef struct {
    PyObject *key;        /* owned: the i-th in sorted order */
    Py_ssize_t key_order; /* where sorting put the dict's own i-th key */
} Key;

/* Owns the objects that are not NULL. */
typedef struct {
    Kind *kind;
    PyTypeObject *type;
    PyObject *keys;    /* a tuple or a range; NULL for indices, and for keys in Plan.keys */
    PyObject *context; /* NULL for the usual one; a mapping's lacks the key order */
    PyObject *extras;  /* its other attributes; after a keyless split, the container itself */
    PyObject *blank;   /* a large dict with the keys in their order: copying beats inserting;
                          or the old children of a container whose extras have caches */
    Storage storage;   /* the kind's, or ELSEWHERE if Python opened this container */
    int depth;         /* 1 for the root */
    Place place;
    Py_ssize_t count;     /* of children */
    Py_ssize_t first_key; /* in Plan.keys */
    Py_ssize_t leaf_start, leaf_end;
    Py_ssize_t next_closed; /* -1 for the root; while it is open, the one that closed before */
} Step;

/* A dict of up to this many keys never has to grow, so it needs no blank. */
#define SMALL_DICT 5

#define EACH_STEP_MEMBER(APPLY, step) \
    APPLY((step)->kind);              \
    APPLY((step)->type);              \
    APPLY((step)->keys);              \
    APPLY((step)->context);           \
    APPLY((step)->extras);            \
    APPLY((step)->blank)

typedef struct {
    Engine *engine;
    Step *steps;
    Key *keys;
    Py_ssize_t step_count, key_count, leaf_count, first_closed;
} Plan;

static inline void
release_plan(const Plan *plan)
{
    for (Py_ssize_t i = 0; i < plan->step_count; i++) {
        EACH_STEP_MEMBER(Py_XDECREF, &plan->steps[i]);
    }
    for (Py_ssize_t i = 0; i < plan->key_count; i++)
        Py_DECREF(plan->keys[i].key);
}

/* Whether a split that gives no keys opened the container. late_keys asks it for them. */
static inline int
is_keyless(const Step *step)
{
    return step->storage == BY_FUNCTIONS && step->extras != NULL;
}

static PyObject *
late_keys(const Step *step)
{
    return PyObject_CallMethod(step->kind->object, "keys_of", "(O)", step->extras);
}

static inline PyObject *
entry_at(const Plan *plan, const Step *step, Py_ssize_t position)
{
    if (IS_MAPPING(step->storage))
        return Py_NewRef(plan->keys[step->first_key + position].key);
    if (step->keys != NULL && PyTuple_CheckExact(step->keys))
        return Py_NewRef(PyTuple_GET_ITEM(step->keys, position));
    if (!is_keyless(step))
        return PyLong_FromSsize_t(position);
    PyObject *keys = late_keys(step), *entry = keys ? PySequence_GetItem(keys, position) : NULL;
    Py_XDECREF(keys);
    return entry;
}

static PyObject *
path_to(const Plan *plan, Place place)
{
    PyObject *path = PyTuple_New(place.parent < 0 ? 0 : plan->steps[place.parent].depth);
    if (path == NULL || place.parent < 0)
        return path;
    PyObject_GC_UnTrack(path); /* so that Python code, in entry_at, cannot find it half filled */
    int may_be_in_cycle = 0;
    while (place.parent >= 0) {
        const Step *step = &plan->steps[place.parent];
        PyObject *entry = entry_at(plan, step, place.position);
        if (entry == NULL) {
            Py_DECREF(path);
            return NULL;
        }
        PyTuple_SET_ITEM(path, step->depth - 1, entry);
        may_be_in_cycle |= PyType_IS_GC(Py_TYPE(entry));
        place = step->place;
    }
    if (may_be_in_cycle)
        PyObject_GC_Track(path);
    return path;
}

/* Goes through the places of the leaves, in flatten order. */
typedef struct {
    Place place;
    Py_ssize_t next_step, next_leaf;
} Cursor;

#define CURSOR_START ((Cursor){ROOT, 0, 0})

/* There must be one more leaf. */
static inline Place
next_leaf_place(const Plan *plan, Cursor *cursor)
{
    for (Place place = cursor->place;;) {
        if (place.parent >= 0 && place.position == plan->steps[place.parent].count) {
            place = plan->steps[place.parent].place;
            place.position++;
        }
        else if (cursor->next_step < plan->step_count &&
                 plan->steps[cursor->next_step].leaf_start == cursor->next_leaf)
            place = (Place){cursor->next_step++, 0};
        else {
            cursor->place = (Place){place.parent, place.position + 1};
            cursor->next_leaf++;
            return place;
        }
    }
}

static Place
place_of_leaf(const Plan *plan, Py_ssize_t index)
{
    Cursor cursor = CURSOR_START;
    while (index-- > 0)
        next_leaf_place(plan, &cursor);
    return next_leaf_place(plan, &cursor);
}

/* Have Python add `place` to the exception that is being raised. Returns -1. */
static int
locate_error(const Plan *plan, Place place)
{
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return -1;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *path = path_to(plan, place);
    PyObject *result =
        path ? PyObject_CallMethod(plan->engine->shared, "locate", "OO", error, path) : NULL;
    Py_XDECREF(path);
    Py_XDECREF(result);
    if (result != NULL || PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Restore(type, error, traceback); /* it matters more than a failure to locate it */
        return -1;
    }
    Py_DECREF(type);
    Py_DECREF(error);
    Py_XDECREF(traceback);
    return -1;
}

static PyObject *
mapping_keys(const Plan *plan, const Step *step, int in_own_order)
{
    const Key *keys = plan->keys + step->first_key;
    PyObject *tuple = PyTuple_New(step->count);
    for (Py_ssize_t i = 0; tuple != NULL && i < step->count; i++)
        PyTuple_SET_ITEM(tuple, i, Py_NewRef(keys[in_own_order ? keys[i].key_order : i].key));
    return tuple;
}

/* A step's keys, as its kind's `split` would have given them. */
static PyObject *
python_keys(const Plan *plan, const Step *step)
{
    if (IS_MAPPING(step->storage))
        return mapping_keys(plan, step, 0);
    if (step->keys != NULL)
        return Py_NewRef(step->keys);
    if (is_keyless(step))
        return late_keys(step);
    return PyObject_CallFunction((PyObject *)&PyRange_Type, "n", step->count);
}

/* The members of Step.context for a subclass of dict, or a UserDict. */
enum { FACTORY, ALIASES, MAPPING_SETTINGS };

/* Likewise its context. */
static PyObject *
python_context(const Plan *plan, const Step *step)
{
    PyObject *context = step->context, *empty = plan->engine->no_arguments;
    if (step->storage == IN_NAMEDTUPLE || step->storage == IN_FIELDS)
        return Py_NewRef(context ? context : empty);
    if (!IS_MAPPING(step->storage))
        return Py_NewRef(OR_NONE(context));
    PyObject *order = mapping_keys(plan, step, 1);
    if (order == NULL || step->type == &PyDict_Type || HAS_OWN_STORAGE(step->storage))
        return order;
    return Py_BuildValue("NOOO", order, context ? PyTuple_GET_ITEM(context, FACTORY) : Py_None,
                         context ? PyTuple_GET_ITEM(context, ALIASES) : empty, Py_False);
}
