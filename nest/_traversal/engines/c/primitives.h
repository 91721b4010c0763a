/* The methods of Walker. python_engine.py is the reference for their behaviour. */

#define PRIMITIVE(name) \
    static PyObject *walker_##name(Walker *walker, PyObject *const *args, Py_ssize_t nargs)

static int
is_row(PyObject *structures)
{
    return PyTuple_CheckExact(structures) && PyTuple_GET_SIZE(structures) > 0;
}

/* Free a walk, and return `result`. */
static inline PyObject *
finish(Walk *walk, PyObject *result)
{
    walk_free(walk);
    return result;
}

static inline PyObject *
list_of_leaves(Walk *walk)
{
    PyObject *list = PyList_New(walk->leaves.size);
    if (list != NULL && walk->leaves.size > 0) {
        memcpy(PySequence_Fast_ITEMS(list), walk->leaves.items,
               (size_t)walk->leaves.size * sizeof(PyObject *));
        walk->leaves.size = 0;
    }
    return list;
}

static inline PyObject *
rebuild_walk(Walk *walk)
{
    Plan plan = plan_of(walk);
    return rebuild(&plan, &walk->leaves, &walk->pending, FILLING_BLANKS);
}

static PyObject *
walker_is_nested(Walker *walker, PyObject *subtree)
{
    if (refresh(walker) < 0)
        return NULL;
    PyTypeObject *type = (PyTypeObject *)Py_NewRef(Py_TYPE(subtree));
    PyObject *result = NULL;
    Kind *kind;
    if (kind_of(walker, type, &kind) == 0)
        result = kind != NULL && kind->storage == ELSEWHERE
                     ? PyObject_CallMethod(kind->object, "opens", "(O)", subtree)
                     : PyBool_FromLong(kind != NULL);
    Py_XDECREF(kind);
    Py_DECREF(type);
    return result;
}

static PyObject *
walker_allocate(Walker *walker, PyObject *cls)
{
    PyTypeObject *type = (PyTypeObject *)cls;
    if (!is_well_called(PyType_Check(cls) && type->tp_new == PyBaseObject_Type.tp_new))
        return NULL;
    return type->tp_new(type, walker->engine->no_arguments, NULL);
}

/* Like walk_new, for a primitive whose `count` arguments end with is_leaf. `only` may follow. */
static inline Walk *
selecting_walk(Walker *walker, PyObject *const *args, Py_ssize_t nargs, Py_ssize_t count,
               int options)
{
    if (!is_well_called(nargs == count || nargs == count + 1))
        return NULL;
    Walk *walk = walk_new(walker, args[count - 1], Py_None, options);
    if (walk != NULL && nargs > count && args[count] != Py_None)
        walk->only = args[count];
    return walk;
}

/* Whether Walk.only selects this leaf. Ask about each in turn, with `passed` starting at 0. */
static ALWAYS_INLINE int
is_selected(Walk *walk, Py_ssize_t leaf, Py_ssize_t *passed)
{
    if (walk->only == NULL)
        return 1;
    int is_next = *passed < walk->selected.size && walk->selected.items[*passed] == leaf;
    *passed += is_next;
    return is_next;
}

static inline PyObject *
list_of_selected(Walk *walk)
{
    if (walk->only == NULL)
        return list_of_leaves(walk);
    PyObject *list = PyList_New(walk->selected.size);
    for (Py_ssize_t i = 0; list != NULL && i < walk->selected.size; i++)
        PyList_SET_ITEM(list, i, Py_NewRef(walk->leaves.items[walk->selected.items[i]]));
    return list;
}

PRIMITIVE(flatten) /* (structure, is_leaf[, only]) */
{
    Walk *walk = selecting_walk(walker, args, nargs, 2, KEEP_LEAVES | KEYS_CAN_WAIT);
    if (walk == NULL)
        return NULL;
    return finish(walk, walk_structures(walk, args, 1) < 0 ? NULL : list_of_selected(walk));
}

PRIMITIVE(flatten_with_path) /* (structure, is_leaf[, only]) */
{
    Walk *walk = selecting_walk(walker, args, nargs, 2, KEEP_LEAVES | KEEP_STEPS);
    if (walk == NULL)
        return NULL;
    int status = walk_structures(walk, args, 1);
    Plan plan = plan_of(walk);
    Cursor cursor = CURSOR_START;
    for (Py_ssize_t i = 0, passed = 0; status == 0 && i < walk->leaf_count; i++) {
        Place place = next_leaf_place(&plan, &cursor);
        if (!is_selected(walk, i, &passed))
            continue;
        PyObject *path = path_to(&plan, place);
        PyObject *pair = path ? PyTuple_Pack(2, path, walk->leaves.items[i]) : NULL;
        Py_XDECREF(path);
        Py_SETREF(walk->leaves.items[i], pair);
        if (pair == NULL || ((i + 1) % CALLS_BETWEEN_PAUSES == 0 && pause_briefly(plan.engine) < 0))
            status = -1;
    }
    return finish(walk, status < 0 ? NULL : list_of_selected(walk));
}

PRIMITIVE(flatten_up_to) /* (guide, structure, is_leaf, matching) */
{
    int options = KEEP_LEAVES | KEYS_CAN_WAIT;
    Walk *walk = is_well_called(nargs == 4) ? walk_new(walker, args[2], args[3], options) : NULL;
    if (walk == NULL)
        return NULL;
    if (walk_structures(walk, args, 2) < 0)
        return finish(walk, NULL);
    PyObject **leaves = walk->leaves.items;
    for (Py_ssize_t i = 0; i < walk->leaf_count; i++) {
        Py_DECREF(leaves[2 * i]);
        leaves[i] = leaves[2 * i + 1];
    }
    walk->leaves.size = walk->leaf_count;
    return finish(walk, list_of_leaves(walk));
}

static inline int
match_together(Walker *walker, PyObject *const *structures, Py_ssize_t width, PyObject *is_leaf,
               PyObject *matching)
{
    Walk *walk = walk_new(walker, is_leaf, matching, KEYS_CAN_WAIT);
    if (walk == NULL)
        return -1;
    int status = walk_structures(walk, structures, width);
    walk_free(walk);
    return status;
}

PRIMITIVE(match) /* (structures, is_leaf, matching) */
{
    if (!is_well_called(nargs == 3 && is_row(args[0])))
        return NULL;
    PyObject **structures = PySequence_Fast_ITEMS(args[0]);
    if (match_together(walker, structures, PyTuple_GET_SIZE(args[0]), args[1], args[2]) < 0)
        return NULL;
    return walker_is_nested(walker, structures[0]);
}

static inline int
for_plan(PyObject *keep_extras)
{
    int extras = keep_extras == Py_True ? KEEP_EXTRAS : KEEP_EXTRAS | ONLY_SETTINGS;
    return KEEP_LEAVES | KEEP_STEPS | KEEP_CONTEXTS | (keep_extras == Py_False ? 0 : extras);
}

/* It frees the walk. */
static inline PyObject *
leaves_and_plan(Walk *walk, PyObject *structures)
{
    int status = walk_structures(walk, PySequence_Fast_ITEMS(structures), Py_SIZE(structures));
    PyObject *leaves = status < 0 ? NULL : list_of_leaves(walk);
    PyObject *plan = leaves ? plan_from_walk(walk) : NULL;
    PyObject *pair = plan ? PyTuple_Pack(2, leaves, plan) : NULL;
    Py_XDECREF(leaves);
    Py_XDECREF(plan);
    return finish(walk, pair);
}

PRIMITIVE(plan) /* (structures, is_leaf, matching, keep_extras) */
{
    if (!is_well_called(nargs == 4 && is_row(args[0])))
        return NULL;
    Walk *walk = walk_new(walker, args[1], args[2], for_plan(args[3]));
    return walk ? leaves_and_plan(walk, args[0]) : NULL;
}

PRIMITIVE(columns) /* (structures, visit, matching, asked, keep_extras) */
{
    if (!is_well_called(nargs == 5 && is_row(args[0]) && PyLong_CheckExact(args[3])))
        return NULL;
    Walk *walk = walk_new(walker, Py_None, args[2], for_plan(args[4]) | VISITS_ROWS);
    if (walk == NULL)
        return NULL;
    walk->visit = args[1];
    walk->asked = (Asked)PyLong_AsLong(args[3]);
    return leaves_and_plan(walk, args[0]);
}

/* A new reference to `plan`, or to its equal if the Python engine made it. */
static inline PyObject *
own_plan(Engine *engine, PyObject *plan)
{
    if (Py_TYPE(plan) == engine->plan_type)
        return Py_NewRef(plan);
    PyObject *steps = PyObject_CallMethod(plan, "steps", NULL);
    plan = steps ? PyObject_CallOneArg((PyObject *)engine->plan_type, steps) : NULL;
    Py_XDECREF(steps);
    return plan;
}

PRIMITIVE(follow) /* (plan, structure, is_leaf, matching, whole) */
{
    if (!is_well_called(nargs == 5 && PyFrozenSet_CheckExact(args[4])))
        return NULL;
    PyObject *result = NULL, *plan = own_plan(walker->engine, args[0]);
    Walk *walk = plan ? walk_new(walker, args[2], args[3], KEEP_LEAVES) : NULL;
    if (walk != NULL) {
        int status = follow_plan(walk, &((PlanObject *)plan)->plan, args[1], args[4]);
        result = finish(walk, status < 0 ? NULL : list_of_leaves(walk));
    }
    Py_XDECREF(plan);
    return result;
}

/* Put the items of `flat` in the places of the leaves that Walk.only has selected. */
static Outcome
replace_selected(Walk *walk, const Plan *plan, PyObject *flat)
{
    Objects *given = &walk->pending; /* scratch: the vector is empty */
    if (read_leaves(plan, given, flat, walk->selected.size, walk->selected.items) == FAILED)
        return FAILED;
    while (given->size > 0) {
        Py_ssize_t last = --given->size;
        Py_SETREF(walk->leaves.items[walk->selected.items[last]], given->items[last]);
    }
    return DONE;
}

PRIMITIVE(pack) /* (structure, flat_sequence, is_leaf[, only]) */
{
    Walk *walk = selecting_walk(walker, args, nargs, 3, FOR_REBUILDING | KEYS_CAN_WAIT);
    if (walk == NULL)
        return NULL;
    walk->options |= walk->only ? KEEP_LEAVES : 0;
    if (walk_structures(walk, args, 1) < 0)
        return finish(walk, NULL);
    Plan plan = plan_of(walk);
    PyObject *flat = args[1];
    Outcome outcome = walk->only ? replace_selected(walk, &plan, flat)
                                 : read_leaves(&plan, &walk->leaves, flat, plan.leaf_count, NULL);
    return finish(walk, outcome == FAILED ? NULL : rebuild_walk(walk));
}

PRIMITIVE(select) /* (structure, is_leaf, only) */
{
    Walk *walk = selecting_walk(walker, args, nargs, 2, for_plan(Py_True));
    if (walk == NULL)
        return NULL;
    PyObject *leaves = walk_structures(walk, args, 1) < 0 ? NULL : list_of_leaves(walk);
    PyObject *plan = leaves ? plan_from_walk(walk) : NULL;
    PyObject *numbers = plan ? PyList_New(walk->selected.size) : NULL;
    for (Py_ssize_t i = 0; numbers != NULL && i < walk->selected.size; i++) {
        PyObject *number = PyLong_FromSsize_t(walk->selected.items[i]);
        PyList_SET_ITEM(numbers, i, number);
        if (number == NULL)
            Py_CLEAR(numbers);
    }
    PyObject *result = numbers ? PyTuple_Pack(3, leaves, plan, numbers) : NULL;
    Py_XDECREF(leaves);
    Py_XDECREF(plan);
    Py_XDECREF(numbers);
    return finish(walk, result);
}

/* Replace the rows of Walk.leaves by what `func` makes of each. */
static ALWAYS_INLINE int
call_on_rows(Walk *walk, PyObject *func, Py_ssize_t width, int with_path, int selects)
{
    Py_ssize_t skipped = walk->options & UP_TO ? 1 : 0;
    if (VECTOR_RESERVE(walk->pending, width + 1) < 0)
        return -1;
    vectorcallfunc call =
        PyFunction_Check(func) ? PyVectorcall_Function(func) : PyObject_Vectorcall;
    PyObject **arguments = walk->pending.items; /* scratch: the vector is empty */
    Plan plan = plan_of(walk);
    Cursor cursor = CURSOR_START;
    for (Py_ssize_t i = 0, passed = 0; i < walk->leaf_count; i++) {
        PyObject *result, **row = walk->leaves.items + i * width;
        size_t count = (size_t)(width - skipped);
        Place place = with_path ? next_leaf_place(&plan, &cursor) : ROOT;
        if (selects && !is_selected(walk, i, &passed))
            result = Py_NewRef(row[0]);
        else if (with_path) {
            if ((arguments[0] = path_to(&plan, place)) == NULL)
                return -1;
            memcpy(arguments + 1, row + skipped, count * sizeof(PyObject *));
            result = call(func, arguments, count + 1, NULL);
            Py_DECREF(arguments[0]);
        }
        else
            result = call(func, row + skipped, count, NULL);
        if (result == NULL)
            return locate_error(&plan, place_of_leaf(&plan, i));
        for (Py_ssize_t index = 0; index < width; index++)
            Py_CLEAR(row[index]);
        walk->leaves.items[i] = result;
        int is_due = (i + 1) % CALLS_BETWEEN_PAUSES == 0;
        if ((is_due ? pause_briefly(plan.engine) : check_signals_after(func)) < 0)
            return -1;
    }
    walk->leaves.size = walk->leaf_count;
    return 0;
}

/* As with the walk, the compiler makes a copy for each of the usual cases. */
static int
call_on_leaves(Walk *walk, PyObject *func, int with_path)
{
    if (with_path || walk->only != NULL || walk->width > 2)
        return call_on_rows(walk, func, walk->width, with_path, 1);
    return walk->width == 1 ? call_on_rows(walk, func, 1, 0, 0) : call_on_rows(walk, func, 2, 0, 0);
}

static PyObject *
map_together(Walker *walker, PyObject *func, PyObject *const *structures, Py_ssize_t width,
             PyObject *is_leaf, PyObject *matching, int with_path, PyObject *only)
{
    int options = KEEP_LEAVES | FOR_REBUILDING | (with_path ? 0 : KEYS_CAN_WAIT);
    Walk *walk = walk_new(walker, is_leaf, matching, options);
    if (walk == NULL)
        return NULL;
    walk->only = only == Py_None ? NULL : only;
    int has_failed =
        walk_structures(walk, structures, width) < 0 || call_on_leaves(walk, func, with_path) < 0;
    return finish(walk, has_failed ? NULL : rebuild_walk(walk));
}

PRIMITIVE(map) /* (func, structures, is_leaf, matching, with_path[, only]) */
{
    if (!is_well_called((nargs == 5 || nargs == 6) && is_row(args[1])))
        return NULL;
    return map_together(walker, args[0], PySequence_Fast_ITEMS(args[1]), PyTuple_GET_SIZE(args[1]),
                        args[2], args[3], args[4] == Py_True, nargs == 6 ? args[5] : Py_None);
}

PRIMITIVE(rewrite) /* (structure, visit) */
{
    int options = KEEP_LEAVES | FOR_REBUILDING;
    Walk *walk = is_well_called(nargs == 2) ? walk_new(walker, Py_None, Py_None, options) : NULL;
    if (walk == NULL)
        return NULL;
    walk->visit = args[1];
    return finish(walk, walk_structures(walk, args, 1) < 0 ? NULL : rebuild_walk(walk));
}

static inline Py_ssize_t
position_of(PyObject *entry, PyObject *fields)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(fields); i++)
        if (are_plainly_equal(entry, PyTuple_GET_ITEM(fields, i), 0))
            return i;
    return -1;
}

/* A new reference to a child; NULL, perhaps with an exception, if Python has to look for it. */
static inline PyObject *
child_at(const Kind *kind, PyObject *container, PyObject *entry)
{
    Py_ssize_t position;
    switch (kind->storage) {
    case IN_LIST:
    case IN_TUPLE: {
        PyTypeObject *base = kind->storage == IN_LIST ? &PyList_Type : &PyTuple_Type;
        return PyLong_CheckExact(entry) ? base->tp_as_mapping->mp_subscript(container, entry)
                                        : NULL;
    }
    case IN_NAMEDTUPLE:
        if (Py_SIZE(container) != Py_SIZE(kind->fields))
            return NULL;
        position = position_of(entry, kind->fields);
        return position < 0 ? NULL : Py_NewRef(PyTuple_GET_ITEM(container, position));
    case IN_FIELDS:
        return position_of(entry, kind->fields) < 0 ? NULL
                                                    : PyObject_GenericGetAttr(container, entry);
    case IN_DICT:
    case IN_ORDERED_DICT:
    case IN_DEFAULTDICT:
        return is_simple_key(entry, 0) ? dict_item(container, entry) : NULL;
    default:
        return NULL;
    }
}

PRIMITIVE(get) /* (structure, path, is_leaf) */
{
    if (!is_well_called(nargs == 3) || refresh(walker) < 0)
        return NULL;
    PyObject *subtree = Py_NewRef(args[0]), *path = args[1];
    Py_ssize_t depth = 0, length = PyTuple_Check(path) ? PyTuple_GET_SIZE(path) : -1;
    for (; depth < Py_MIN(length, MAX_DEPTH) && args[2] == Py_None; depth++) {
        PyTypeObject *type = (PyTypeObject *)Py_NewRef(Py_TYPE(subtree));
        Kind *kind;
        int is_container = kind_of(walker, type, &kind) == 0 && kind && Py_TYPE(subtree) == type;
        PyObject *child =
            is_container ? child_at(kind, subtree, PyTuple_GET_ITEM(path, depth)) : NULL;
        Py_XDECREF(kind);
        Py_DECREF(type);
        if (child == NULL)
            break;
        Py_SETREF(subtree, child);
    }
    if (depth == length)
        return subtree;
    PyObject *result = NULL;
    if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear(); /* Python meets the error again, and says where */
        result = PyObject_CallMethod(walker->engine->shared, "look_up", "OOOOn", walker->table,
                                     subtree, path, args[2], depth);
    }
    Py_DECREF(subtree);
    return result;
}
