/* The walk: a loop over Walk.pending, so that depth costs no C stack. */

/* The numbers of shared.py, whose check_nesting explains the test for a cycle. */
#define MAX_DEPTH 1000
#define CYCLE_CHECK_DEPTH 8

#define WORK_BETWEEN_PAUSES (1 << 20)
#define CALLS_BETWEEN_PAUSES (1 << 16)

/* The row that is next. The pointer goes stale when a container is opened. */
#define NEXT_ROW(walk, width) ((walk)->pending.items + (walk)->pending.size - (width))

/* Let other threads, and signal handlers, run. Python code does that; whereas releasing the GIL
 * often keeps a waiting thread from ever insisting on its turn. */
static int
pause_briefly(Engine *engine)
{
    PyObject *result = PyObject_CallMethod(engine->shared, "pause", NULL);
    Py_XDECREF(result);
    return result == NULL ? -1 : PyErr_CheckSignals();
}

/* A function written in C may have run for long, and does not look for signals by itself. */
static ALWAYS_INLINE int
check_signals_after(PyObject *function)
{
    return PyFunction_Check(function) ? 0 : PyErr_CheckSignals();
}

/* 1 or 0, or -1 with an exception. */
static ALWAYS_INLINE int
ask_is_leaf(Walk *walk, PyObject *subtree)
{
    PyObject *answer = PyObject_CallOneArg(walk->is_leaf, subtree);
    int truth = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return truth < 0 || check_signals_after(walk->is_leaf) < 0 ? -1 : truth;
}

/* Have each derived field around the next leaf keep what it is given, as pack_some does. */
static int
give_to_derived_fields(Walk *walk)
{
    Py_ssize_t latest = walk->selected.size ? walk->selected.items[walk->selected.size - 1] : -1;
    for (Py_ssize_t i = walk->frames.size - 1, is_new = 1; i >= 0 && is_new; i--) {
        Step *step = &walk->steps.items[walk->frames.items[i].step];
        is_new = step->leaf_start > latest; /* or else those around it have been told */
        if (!step->kind->derives_fields)
            continue;
        Plan plan = plan_of(walk);
        PyObject *key = entry_at(&plan, step, walk->frames.items[i].visited - 1);
        PyObject *told = key ? PyObject_CallMethod(step->kind->object, "giving", "([O])", key) : NULL;
        Kind *kind = told ? kind_new(plan.engine, told, step->type) : NULL;
        Py_XDECREF(told);
        Py_XDECREF(key);
        if (kind == NULL)
            return -1;
        Py_SETREF(step->kind, kind);
    }
    return 0;
}

/* Whether `only` or is_leaf makes a leaf of the next row's subtree at `index`: 1, 0 or -1. */
static ALWAYS_INLINE int
ask_to_stop(Walk *walk, Py_ssize_t index, Py_ssize_t width)
{
    PyObject *subtree = NEXT_ROW(walk, width)[index];
    int truth = walk->only ? PyObject_IsInstance(subtree, walk->only) : 0;
    if (truth > 0 && index == 0) {
        if (VECTOR_RESERVE(walk->selected, 1) < 0 ||
            (walk->options & ONE_REBUILD && give_to_derived_fields(walk) < 0))
            return -1;
        walk->selected.items[walk->selected.size++] = walk->leaf_count;
    }
    return truth == 0 && walk->is_leaf ? ask_is_leaf(walk, subtree) : truth;
}

/* Let Walk.visit put a leaf in the next subtree's place: 1 if it does, 0 if not, or -1. */
static int
ask_visitor(Walk *walk, Place place)
{
    Plan plan = plan_of(walk);
    PyObject *path = path_to(&plan, place), **subtree = NEXT_ROW(walk, 1);
    PyObject *result =
        path ? PyObject_CallFunctionObjArgs(walk->visit, path, *subtree, NULL) : NULL;
    Py_XDECREF(path);
    if (result == NULL)
        return -1;
    if (result == plan.engine->enter) {
        Py_DECREF(result);
        return 0;
    }
    Py_SETREF(*subtree, result);
    return 1;
}

/* Take up to `most` of the next rows as leaves, as long as their first `asked` subtrees are like
 * the latest leaf. Returns how many, or -1. */
static ALWAYS_INLINE Py_ssize_t
take_like_leaves(Walk *walk, Py_ssize_t most, Py_ssize_t asked, Py_ssize_t width)
{
    int keeps = walk->options & KEEP_LEAVES;
    if (keeps && VECTOR_RESERVE(walk->leaves, most * width) < 0)
        return -1;
    PyTypeObject *leaf_type = walk->leaf_type;
    PyObject **end = walk->pending.items + walk->pending.size;
    PyObject **out = walk->leaves.items + walk->leaves.size;
    Py_ssize_t count = 0;
    for (; count < most; count++, end -= width) {
        int is_like = 1;
        for (Py_ssize_t column = 0; column < asked; column++)
            is_like &= Py_TYPE(end[column - width]) == leaf_type;
        if (!is_like)
            break;
        for (Py_ssize_t column = 0; column < width; column++)
            if (keeps)
                *out++ = end[column - width];
            else
                Py_DECREF(end[column - width]);
    }
    walk->leaves.size = out - walk->leaves.items;
    walk->pending.size -= count * width;
    walk->leaf_count += count;
    return count;
}

/* Take the next row as leaves, whatever they are. */
static ALWAYS_INLINE int
take_leaves(Walk *walk, Py_ssize_t width)
{
    return take_like_leaves(walk, 1, 0, width) < 0 ? -1 : 0;
}

/* Whether the next row has only tuples like the latest, of one length, whose items are leaves like
 * the latest. */
static ALWAYS_INLINE int
has_flat_tuples(Walk *walk, Py_ssize_t width)
{
    PyObject **row = NEXT_ROW(walk, width);
    for (Py_ssize_t column = 0; column < width; column++) {
        if (Py_TYPE(row[column]) != walk->tuple.type || Py_SIZE(row[column]) != Py_SIZE(row[0]))
            return 0;
        for (Py_ssize_t i = 0; i < Py_SIZE(row[0]); i++)
            if (Py_TYPE(PyTuple_GET_ITEM(row[column], i)) != walk->leaf_type)
                return 0;
    }
    const Kind *kind = walk->tuple.kind;
    return walk->frames.size < MAX_DEPTH &&
           (kind->storage == IN_TUPLE || Py_SIZE(row[0]) == Py_SIZE(kind->fields));
}

/* Take such a row, at `place`, whole. It needs no frame, which is most of a small tuple's cost. */
static ALWAYS_INLINE int
take_flat_tuples(Walk *walk, Place place, Py_ssize_t width)
{
    PyObject **row = NEXT_ROW(walk, width);
    Py_ssize_t count = Py_SIZE(row[0]);
    if (walk->options & KEEP_LEAVES) {
        if (VECTOR_RESERVE(walk->leaves, count * width) < 0)
            return -1;
        PyObject **out = walk->leaves.items + walk->leaves.size;
        for (Py_ssize_t i = 0; i < count; i++)
            for (Py_ssize_t column = 0; column < width; column++)
                *out++ = Py_NewRef(PyTuple_GET_ITEM(row[column], i));
        walk->leaves.size += count * width;
    }
    Step *step = NULL;
    if (walk->options & KEEP_STEPS &&
        (step = add_step(walk, place, (Kind *)Py_NewRef(walk->tuple.kind),
                         (PyTypeObject *)Py_NewRef(walk->tuple.type))) == NULL)
        return -1;
    walk->leaf_count += count;
    if (step != NULL) {
        step->count = count;
        step->keys = step->storage == IN_NAMEDTUPLE ? Py_NewRef(step->kind->fields) : NULL;
        finish_step(walk, walk->steps.size - 1);
    }
    walk->pending.size -= width;
    release(row, width, 1);
    return 0;
}

/* Check the innermost frame, which is new, against those around it. */
static int
check_nesting(Walk *walk)
{
    Frame *frames = walk->frames.items;
    Py_ssize_t depth = walk->frames.size - 1, anchor = CYCLE_CHECK_DEPTH;
    while (anchor * 2 <= depth)
        anchor *= 2;
    if (depth < MAX_DEPTH && frames[depth].container != frames[anchor - 1].container)
        return 0;
    PyObject *containers = PyTuple_New(depth + 1);
    if (containers == NULL)
        return -1;
    for (Py_ssize_t i = 0; i <= depth; i++)
        PyTuple_SET_ITEM(containers, i, Py_NewRef(frames[i].container));
    PyObject *shared = walk->walker->engine->shared;
    Py_XDECREF(PyObject_CallMethod(shared, "refuse_nesting", "(O)", containers));
    Py_DECREF(containers);
    return -1;
}

/* There must be room for the frame. `container` is in the step's row. */
static ALWAYS_INLINE Outcome
enter_last_step(Walk *walk, PyObject *container)
{
    walk->frames.items[walk->frames.size++] = (Frame){walk->steps.size - 1, 0, container};
    return walk->frames.size > CYCLE_CHECK_DEPTH && check_nesting(walk) < 0 ? FAILED : DONE;
}

/* Open the next row, at `place`, and enter it. DECLINED means that it starts with a leaf. */
static ALWAYS_INLINE Outcome
open_row(Walk *walk, Place place, Py_ssize_t width)
{
    PyObject *container = *NEXT_ROW(walk, width);
    PyTypeObject *type;
    Kind *kind;
    if (classify(walk, container, &type, &kind) < 0)
        return FAILED;
    if (kind == NULL)
        return DECLINED;
    Step *step = add_step(walk, place, kind, type);
    if (step == NULL || VECTOR_RESERVE(walk->frames, 1) < 0)
        return FAILED;
    Column column = {NULL, width};
    Outcome outcome = open_first(walk, step, &column, container);
    if (outcome == DECLINED)
        drop_last_step(walk);
    if (outcome != DONE)
        return outcome;

    PyObject **row = NEXT_ROW(walk, width);
    walk->pending.size += step->count * width;
    for (Py_ssize_t index = 1; index < width; index++) {
        Plan plan = plan_of(walk);
        Column own = {column.top + index, width};
        if (open_alike(walk, &plan, step, own, row, index, walk->stopped.items[index]) == FAILED)
            return FAILED;
    }
    return enter_last_step(walk, container);
}

/* Enter the next row as the visitor of `columns` has opened it: a Level of python_engine.py. */
static Outcome
open_level(Walk *walk, Place place, PyObject *level)
{
    Engine *engine = walk->walker->engine;
    PyObject *node, *object, *type, *keys, *columns, *context, *extras;
    Py_ssize_t index, width = walk->width;
    if (!is_well_called(PyTuple_Check(level)) ||
        !PyArg_ParseTuple(level, "O!On", &PyTuple_Type, &node, &extras, &index) ||
        !PyArg_ParseTuple(node, "OO!OO!O", &object, &PyType_Type, &type, &keys, &PyTuple_Type,
                          &columns, &context) ||
        !is_well_called(0 <= index && index < width))
        return FAILED;
    Kind *kind = kind_new(engine, object, (PyTypeObject *)type);
    Step *step = kind ? add_step(walk, place, kind, (PyTypeObject *)Py_NewRef(type)) : NULL;
    if (step == NULL || take_identity(engine, step, node) < 0 ||
        !is_well_called(step->count == PyTuple_GET_SIZE(columns)))
        return FAILED;
    step->context = Py_NewRef(context);
    step->extras = extras == Py_None ? NULL : Py_NewRef(extras);
    Column column = {NULL, width};
    if (VECTOR_RESERVE(walk->frames, 1) < 0 || make_room(walk, step->count, &column) == FAILED)
        return FAILED;
    PyObject *container = NEXT_ROW(walk, width)[index];
    for (Py_ssize_t i = 0; i < step->count; i++) { /* The last child's row lies lowest. */
        PyObject *children = PyTuple_GET_ITEM(columns, step->count - 1 - i);
        Column across = {walk->pending.items + walk->pending.size, -1};
        if (read_children(across, children, width) == FAILED)
            return FAILED;
        walk->pending.size += width;
    }
    walk->asked = EVERYTHING;
    return enter_last_step(walk, container);
}

/* Open the next row if the visitor of `columns` says so. DECLINED means that it is of leaves. */
static NEVER_INLINE Outcome
ask_about_row(Walk *walk, Place place)
{
    Py_ssize_t width = walk->width;
    if (walk->asked == CONTAINERS_BUT_DICTS && PyDict_CheckExact(*NEXT_ROW(walk, width)))
        return open_row(walk, place, width);
    if (walk->asked != EVERYTHING) {
        PyTypeObject *type;
        Kind *kind;
        if (classify(walk, *NEXT_ROW(walk, width), &type, &kind) < 0)
            return FAILED;
        if (kind == NULL)
            return DECLINED;
        Py_DECREF(kind);
        Py_DECREF(type);
    }
    Plan plan = plan_of(walk);
    PyObject *answer = NULL, *path = path_to(&plan, place);
    PyObject *row = path ? PyTuple_New(width) : NULL;
    for (Py_ssize_t i = 0; row != NULL && i < width; i++)
        PyTuple_SET_ITEM(row, i, Py_NewRef(NEXT_ROW(walk, width)[i]));
    PyObject *number = row ? PyLong_FromSsize_t(walk->leaf_count) : NULL;
    if (number != NULL)
        answer = PyObject_Vectorcall(walk->visit, (PyObject *[]){path, row, number}, 3, NULL);
    Py_XDECREF(path);
    Py_XDECREF(row);
    Py_XDECREF(number);
    Outcome outcome = answer == NULL                 ? FAILED
                      : answer == Py_None            ? DECLINED
                      : answer == plan.engine->enter ? open_row(walk, place, width)
                                                     : open_level(walk, place, answer);
    Py_XDECREF(answer);
    return outcome;
}

/* Enter the next row, or take it as leaves. Only its first `asked` subtrees have a say. */
static ALWAYS_INLINE int
visit_row(Walk *walk, Place place, int asks_about_leaves, Py_ssize_t asked, Py_ssize_t width)
{
    if (asks_about_leaves && walk->options & VISITS_ROWS) {
        Outcome outcome = ask_about_row(walk, place);
        return outcome == DECLINED ? take_leaves(walk, width) : outcome == FAILED ? -1 : 0;
    }
    char *stopped = walk->stopped.items;
    for (Py_ssize_t index = 0; asks_about_leaves && index < asked; index++) {
        int truth = walk->visit ? ask_visitor(walk, place) : ask_to_stop(walk, index, width);
        if (truth < 0)
            return -1;
        stopped[index] = (char)truth;
    }
    Outcome outcome = asks_about_leaves && stopped[0] ? DECLINED : open_row(walk, place, width);
    if (outcome != DECLINED)
        return outcome == FAILED ? -1 : 0;
    for (Py_ssize_t index = 1; index < asked; index++)
        if (!stopped[index] && require_leaf(walk, NEXT_ROW(walk, width), index) < 0)
            return -1;
    return take_leaves(walk, width);
}

/* Leave the innermost frame and take its row as leaves, if Walk.only passes over the container. */
static NEVER_INLINE Outcome
pass_over(Walk *walk, Py_ssize_t width)
{
    Frame frame = walk->frames.items[walk->frames.size - 1];
    const Step *step = &walk->steps.items[frame.step];
    PyTypeObject *type = Py_TYPE(frame.container);
    if (type == &PyDict_Type || type == &PyList_Type || type == &PyTuple_Type)
        return DECLINED;
    Py_ssize_t selected = walk->selected.size;
    if (selected > 0 && walk->selected.items[selected - 1] >= step->leaf_start)
        return DECLINED;
    PyObject *shared = walk->walker->engine->shared;
    PyObject *answer = PyObject_CallMethod(shared, "is_built_in", "(O)", type);
    Outcome outcome = answer == NULL ? FAILED : answer == Py_True ? DECLINED : DONE;
    Py_XDECREF(answer);
    if (outcome != DONE)
        return outcome;
    Py_ssize_t dropped = (walk->leaf_count - step->leaf_start) * width;
    walk->leaf_count = step->leaf_start;
    walk->last_closed = step->next_closed;
    walk->frames.size--;
    walk->leaves.size -= dropped;
    release(walk->leaves.items + walk->leaves.size, dropped, 1);
    while (walk->steps.size > frame.step)
        drop_last_step(walk);
    if (walk->last_closed < 0)
        walk->first_closed = -1;
    return take_leaves(walk, width) < 0 ? FAILED : DONE;
}

static ALWAYS_INLINE int
walk_rows(Walk *walk, PyObject *const *structures, Py_ssize_t width, Py_ssize_t asked,
          int asks_about_leaves)
{
    walk->width = width;
    if (VECTOR_RESERVE(walk->pending, width) < 0 || VECTOR_RESERVE(walk->stopped, width) < 0)
        return -1;
    for (Py_ssize_t index = 0; index < width; index++) {
        walk->pending.items[walk->pending.size++] = Py_NewRef(structures[index]);
        walk->stopped.items[index] = 0;
    }
    Py_ssize_t work = 0;
    for (Place place = ROOT;;) {
        if (visit_row(walk, place, asks_about_leaves, asked, width) < 0) {
            Plan plan = plan_of(walk);
            return locate_error(&plan, place);
        }
        for (;;) {
            if (walk->frames.size == 0)
                return 0;
            Frame *frame = &walk->frames.items[walk->frames.size - 1];
            Py_ssize_t count = walk->steps.items[frame->step].count, left = count - frame->visited;
            int starts_with_leaf =
                !asks_about_leaves && left && Py_TYPE(*NEXT_ROW(walk, width)) == walk->leaf_type;
            Py_ssize_t run = starts_with_leaf ? take_like_leaves(walk, left, asked, width) : 0;
            if (run < 0)
                return -1;
            work += 4 + run * width;
            frame->visited += run;
            while (frame->visited < count && !asks_about_leaves && has_flat_tuples(walk, width) &&
                   work < WORK_BETWEEN_PAUSES) {
                work += 4 + Py_SIZE(*NEXT_ROW(walk, width)) * width;
                if (take_flat_tuples(walk, (Place){frame->step, frame->visited++}, width) < 0)
                    return -1;
            }
            if (frame->visited < count) {
                place = (Place){frame->step, frame->visited++};
                break;
            }
            if (asks_about_leaves && walk->only != NULL && walk->options & KEEP_EXTRAS) {
                Outcome outcome = pass_over(walk, width);
                if (outcome == FAILED)
                    return -1;
                if (outcome == DONE)
                    continue;
            }
            close_step(walk);
            walk->pending.size -= width;
            release(walk->pending.items + walk->pending.size, width, 1);
        }
        if (work >= WORK_BETWEEN_PAUSES) {
            work = 0;
            if (pause_briefly(walk->walker->engine) < 0)
                return -1;
        }
    }
}

static int
read_up_to(Walk *walk)
{
    PyObject *up_to = PyObject_GetAttr(walk->matching, walk->walker->engine->up_to_name);
    walk->options |= up_to == Py_True ? UP_TO : 0;
    Py_XDECREF(up_to);
    return up_to ? 0 : -1;
}

/* The compiler makes a copy of the whole walk for each of the usual cases. */
static NEVER_INLINE int
walk_structures(Walk *walk, PyObject *const *structures, Py_ssize_t width)
{
    int asks_about_leaves = walk->is_leaf || walk->visit || walk->only;
    if (width == 1)
        return asks_about_leaves ? walk_rows(walk, structures, 1, 1, 1)
                                 : walk_rows(walk, structures, 1, 1, 0);
    if (read_up_to(walk) < 0)
        return -1;
    Py_ssize_t asked = walk->options & UP_TO ? 1 : width;
    return width == 2 && !asks_about_leaves
               ? walk_rows(walk, structures, 2, asked, 0)
               : walk_rows(walk, structures, width, asked, asks_about_leaves);
}

/* Raise unless the next subtree, where a plan has leaf number Walk.leaf_count, can be that leaf. */
static inline int
follow_leaf(Walk *walk, PyObject *whole)
{
    PyObject *row[] = {Py_Ellipsis, *NEXT_ROW(walk, 1)};
    int is_stopped = 0;
    if (PySet_GET_SIZE(whole) > 0) {
        PyObject *number = PyLong_FromSsize_t(walk->leaf_count);
        is_stopped = number ? PySet_Contains(whole, number) : -1;
        Py_XDECREF(number);
    }
    if (!is_stopped && walk->is_leaf != NULL)
        is_stopped = ask_is_leaf(walk, row[1]);
    return is_stopped ? Py_MIN(is_stopped, 0) : require_leaf(walk, row, 1);
}

/* Replace the next subtree, which must match `step`, by its children. */
static inline int
follow_step(Walk *walk, const Plan *plan, const Step *step)
{
    PyObject *row[] = {Py_Ellipsis, walk->pending.items[--walk->pending.size]};
    int is_stopped = walk->is_leaf ? ask_is_leaf(walk, row[1]) : 0;
    Column column = {NULL, 1};
    int has_failed = is_stopped < 0 || make_room(walk, step->count, &column) == FAILED ||
                     open_alike(walk, plan, step, column, row, 1, is_stopped) == FAILED;
    if (!has_failed)
        walk->pending.size += step->count;
    Py_DECREF(row[1]);
    return has_failed ? -1 : 0;
}

/* Walk a structure beside a finished plan. `whole` numbers leaves that may be containers. */
static int
follow_plan(Walk *walk, const Plan *plan, PyObject *structure, PyObject *whole)
{
    if (read_up_to(walk) < 0)
        return -1;
    walk->pending.items[walk->pending.size++] = Py_NewRef(structure);
    for (Py_ssize_t next = 0;; next++) {
        const Step *step = next < plan->step_count ? &plan->steps[next] : NULL;
        for (Py_ssize_t end = step ? step->leaf_start : plan->leaf_count; walk->leaf_count < end;) {
            Py_ssize_t left = end - walk->leaf_count, asked = walk->options & UP_TO ? 0 : 1;
            Py_ssize_t run = asked && walk->is_leaf ? 0 : take_like_leaves(walk, left, asked, 1);
            if (run == 0 && follow_leaf(walk, whole) < 0)
                return locate_error(plan, place_of_leaf(plan, walk->leaf_count));
            if (run < 0 || (run == 0 && take_leaves(walk, 1) < 0))
                return -1;
        }
        if (step == NULL)
            return 0;
        if (follow_step(walk, plan, step) < 0)
            return locate_error(plan, step->place);
        if ((next + 1) % CALLS_BETWEEN_PAUSES == 0 && pause_briefly(walk->walker->engine) < 0)
            return -1;
    }
}
