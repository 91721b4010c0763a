/* The walk: a loop over Walk.pending, so that depth costs no C stack. */

/* The numbers of shared.py, whose check_nesting explains the test for a cycle. */
#define MAX_DEPTH 1000
#define CYCLE_CHECK_DEPTH 8

#define WORK_BETWEEN_PAUSES (1 << 20)
#define CALLS_BETWEEN_PAUSES (1 << 16)

/* Let other threads, and signal handlers, run. */
static int
pause_briefly(void)
{
    Py_BEGIN_ALLOW_THREADS
    Py_END_ALLOW_THREADS
    return PyErr_CheckSignals();
}

/* A function written in C may have run for long, and does not look for signals by itself. */
static ALWAYS_INLINE int
check_signals_after(PyObject *function)
{
    return PyFunction_Check(function) ? 0 : PyErr_CheckSignals();
}

static ALWAYS_INLINE int
ask_is_leaf(Walk *walk, Py_ssize_t asked, Py_ssize_t width)
{
    for (Py_ssize_t column = 0; column < asked; column++) {
        PyObject *answer = PyObject_CallOneArg(walk->is_leaf, ROW(walk, column, width));
        int truth = answer ? PyObject_IsTrue(answer) : -1;
        Py_XDECREF(answer);
        if (truth < 0 || check_signals_after(walk->is_leaf) < 0)
            return -1;
        walk->stopped.items[column] = (char)truth;
    }
    return 0;
}

/* Find the first of the row that may be a container, and its rule; `asked` if there is none. */
static ALWAYS_INLINE Py_ssize_t
find_container(Walk *walk, Py_ssize_t asked, Rule *rule, Py_ssize_t width)
{
    for (Py_ssize_t column = 0; column < asked; column++) {
        PyTypeObject *type = Py_TYPE(ROW(walk, column, width));
        if (type == walk->leaf_type || walk->stopped.items[column])
            continue;
        Py_INCREF(type);
        int status = rule_of(walk->walker, type, rule);
        if (Py_TYPE(ROW(walk, column, width)) != type) /* a rule changed the object's class */
            rule->storage = ELSEWHERE;
        if (status < 0 || rule->storage != IS_LEAF) {
            Py_DECREF(type);
            return status < 0 ? -1 : column;
        }
        Py_XSETREF(walk->leaf_type, type);
    }
    return asked;
}

/* Take `count` rows as leaves, the current one being at `place`. */
static ALWAYS_INLINE int
take_leaves(Walk *walk, Place place, Py_ssize_t count, Py_ssize_t width)
{
    if (walk->options & KEEP_PLACES) {
        if (VECTOR_RESERVE(walk->places, count) < 0)
            return -1;
        Place *places = walk->places.items + walk->places.size;
        for (Py_ssize_t i = 0; i < count; i++)
            places[i] = (Place){place.parent, place.position + i};
        walk->places.size += count;
    }
    PyObject **row = walk->pending.items + walk->pending.size - width;
    if (walk->options & KEEP_LEAVES) {
        if (VECTOR_RESERVE(walk->leaves, count * width) < 0)
            return -1;
        PyObject **out = walk->leaves.items + walk->leaves.size;
        for (Py_ssize_t i = 0; i < count; i++)
            for (Py_ssize_t column = 0; column < width; column++)
                *out++ = row[column - i * width];
        walk->leaves.size += count * width;
    }
    else
        release(row + width - 1, count * width, -1);
    walk->pending.size -= count * width;
    walk->leaf_count += count;
    return 0;
}

/* Count the rows, from the current one and up to `most`, that are leaves like the latest. */
static ALWAYS_INLINE Py_ssize_t
count_like_leaves(Walk *walk, Py_ssize_t most, Py_ssize_t asked, Py_ssize_t width)
{
    PyObject **row = walk->pending.items + walk->pending.size - width;
    for (Py_ssize_t count = 0; count < most; count++)
        for (Py_ssize_t column = 0; column < asked; column++)
            if (Py_TYPE(row[column - count * width]) != walk->leaf_type)
                return count;
    return most;
}

static int
refuse_nesting(Walk *walk, Node *node)
{
    PyObject *containers = PyTuple_New(node->depth);
    if (containers == NULL)
        return -1;
    for (;; node = &walk->nodes.items[node->place.parent]) {
        PyTuple_SET_ITEM(containers, node->depth - 1, Py_NewRef(node->source));
        if (node->place.parent < 0)
            break;
    }
    Py_XDECREF(PyObject_CallMethod(walk->walker->shared, "refuse_nesting", "(O)", containers));
    Py_DECREF(containers);
    return -1;
}

/* Open the current row, at `place`, as a new last node. Takes over rule.fields. */
static ALWAYS_INLINE int
open_row(Walk *walk, Place place, Rule rule, int may_inline, Py_ssize_t width)
{
    if (VECTOR_RESERVE(walk->nodes, 1) < 0) {
        Py_XDECREF(rule.fields);
        return FAILED;
    }
    Node *node = &walk->nodes.items[walk->nodes.size];
    node->storage = rule.storage;
    node->first_key = walk->keys.size;
    node->entries = rule.fields;
    node->source = node->mould = NULL;
    int status = DECLINED;
    if (may_inline && rule.storage != ELSEWHERE && rule.inline_up_to >= walk->needs)
        status = open_inline(walk, width, node, Py_TYPE(ROW(walk, 0, width)));
    if (status == DECLINED) {
        node_clear(node);
        status = open_in_python(walk, node);
    }
    if (status != OPENED) {
        node_clear(node);
        return status;
    }

    /* The row's own slots stay beneath its children until it is closed. */
    node->source = ROW(walk, 0, width);
    ROW(walk, 0, width) = NULL;
    walk->pending.size += node->count * width;
    node->place = place;
    node->visited = 0;
    node->depth = 1;
    node->anchor = walk->nodes.size++;
    if (place.parent >= 0) {
        Node *parent = &walk->nodes.items[place.parent];
        node->depth = parent->depth + 1;
        if (node->depth & parent->depth) /* no power of two */
            node->anchor = parent->anchor;
        if (parent->depth >= CYCLE_CHECK_DEPTH &&
            (node->depth > MAX_DEPTH || node->source == walk->nodes.items[parent->anchor].source))
            return refuse_nesting(walk, node);
    }
    return OPENED;
}

static ALWAYS_INLINE void
close_node(Walk *walk, Py_ssize_t index, Py_ssize_t width)
{
    Node *node = &walk->nodes.items[index];
    walk->pending.size -= width;
    release(walk->pending.items + walk->pending.size, width, 1);
    if (!(walk->options & KEEP_PLACES)) {
        drop_keys_from(walk, node->first_key);
        node_clear(node);
        walk->nodes.size = index;
        return;
    }
    Py_CLEAR(node->source);
    node->leaf_end = walk->leaf_count;
    node->next_closed = -1;
    if (walk->last_closed < 0)
        walk->first_closed = index;
    else
        walk->nodes.items[walk->last_closed].next_closed = index;
    walk->last_closed = index;
}

static ALWAYS_INLINE int
walk_rows(Walk *walk, PyObject *const *structures, Py_ssize_t width)
{
    walk->width = width;
    walk->needs = walk->options & REBUILDING ? REBUILD : width > 1 ? MATCH : FLATTEN;
    if (VECTOR_RESERVE(walk->pending, width) < 0 || VECTOR_RESERVE(walk->stopped, width) < 0)
        return -1;
    for (Py_ssize_t column = 0; column < width; column++) {
        walk->pending.items[walk->pending.size++] = Py_NewRef(structures[column]);
        walk->stopped.items[column] = 0;
    }
    Py_ssize_t asked = walk->options & UP_TO ? 1 : width, work = 0;
    for (Place place = {-1, 0};;) {
        Rule rule;
        if (walk->is_leaf != NULL && ask_is_leaf(walk, asked, width) < 0)
            return locate_error(walk, place);
        Py_ssize_t column = find_container(walk, asked, &rule, width);
        int status = column < 0        ? FAILED
                     : column == asked ? ARE_LEAVES
                                       : open_row(walk, place, rule, column == 0, width);
        if (status == FAILED || (status == ARE_LEAVES && take_leaves(walk, place, 1, width) < 0))
            return locate_error(walk, place);
        if (status == OPENED) {
            place.parent = walk->nodes.size - 1;
            work += 4 + walk->nodes.items[place.parent].count * width;
            if (work > WORK_BETWEEN_PAUSES && (work = 0, pause_briefly() < 0))
                return -1;
        }
        for (;;) {
            if (place.parent < 0)
                return 0;
            Node *node = &walk->nodes.items[place.parent];
            Py_ssize_t left = walk->is_leaf ? 0 : node->count - node->visited;
            Py_ssize_t run = left ? count_like_leaves(walk, left, asked, width) : 0;
            if (run > 0 && take_leaves(walk, (Place){place.parent, node->visited}, run, width) < 0)
                return -1;
            node->visited += run;
            if (node->visited < node->count) {
                place.position = node->visited++;
                break;
            }
            Py_ssize_t parent = node->place.parent;
            close_node(walk, place.parent, width);
            place.parent = parent;
        }
    }
}

/* The compiler makes a copy of the whole walk for each of the usual widths. */
static int
walk_structures(Walk *walk, PyObject *const *structures, Py_ssize_t width)
{
    return width == 1   ? walk_rows(walk, structures, 1)
           : width == 2 ? walk_rows(walk, structures, 2)
                        : walk_rows(walk, structures, width);
}
