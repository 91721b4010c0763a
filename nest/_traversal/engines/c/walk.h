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

static inline int
ask_is_leaf(Walk *walk, Py_ssize_t asked)
{
    for (Py_ssize_t column = 0; column < asked; column++) {
        PyObject *answer = PyObject_CallOneArg(walk->is_leaf, ROW(walk, column));
        int truth = answer ? PyObject_IsTrue(answer) : -1;
        Py_XDECREF(answer);
        if (truth < 0)
            return -1;
        walk->stopped.items[column] = (char)truth;
    }
    return 0;
}

/* Find the first of the row that may be a container, and its rule; `asked` if there is none. */
static inline Py_ssize_t
find_container(Walk *walk, Py_ssize_t asked, Rule *rule)
{
    for (Py_ssize_t column = 0; column < asked; column++) {
        PyTypeObject *type = Py_TYPE(ROW(walk, column));
        if (type == walk->leaf_type || walk->stopped.items[column])
            continue;
        if (rule_of(walk->walker, type, rule) < 0)
            return -1;
        if (Py_TYPE(ROW(walk, column)) != type) /* a rule changed the object's class */
            rule->storage = ELSEWHERE;
        if (rule->storage != IS_LEAF)
            return column;
        Py_XSETREF(walk->leaf_type, (PyTypeObject *)Py_NewRef(type));
    }
    return asked;
}

/* Take the current row, at `place`, as leaves. */
static inline int
take_leaves(Walk *walk, Place place)
{
    Py_ssize_t width = walk->width;
    if (walk->options & KEEP_PLACES) {
        if (VECTOR_RESERVE(walk->places, 1) < 0)
            return -1;
        walk->places.items[walk->places.size++] = place;
    }
    if (walk->options & KEEP_LEAVES && VECTOR_RESERVE(walk->leaves, width) < 0)
        return -1;
    PyObject **row = walk->pending.items + (walk->pending.size -= width);
    if (walk->options & KEEP_LEAVES)
        for (Py_ssize_t column = 0; column < width; column++)
            walk->leaves.items[walk->leaves.size++] = row[column];
    else
        release(row, width, 1);
    walk->leaf_count++;
    return 0;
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
static inline int
open_row(Walk *walk, Place place, Rule rule, int may_inline)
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
        status = open_inline(walk, node, Py_TYPE(ROW(walk, 0)));
    if (status == DECLINED) {
        node_clear(node);
        status = open_in_python(walk, node);
    }
    if (status != OPENED) {
        node_clear(node);
        return status;
    }

    /* The row's own slots stay beneath its children until it is closed. */
    node->source = ROW(walk, 0);
    ROW(walk, 0) = NULL;
    walk->pending.size += node->count * walk->width;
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

static inline void
close_node(Walk *walk, Py_ssize_t index)
{
    Node *node = &walk->nodes.items[index];
    walk->pending.size -= walk->width;
    release(walk->pending.items + walk->pending.size, walk->width, 1);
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

static inline int
walk_structures(Walk *walk, PyObject *const *structures, Py_ssize_t width)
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
        if (walk->is_leaf != NULL && ask_is_leaf(walk, asked) < 0)
            return locate_error(walk, place);
        Py_ssize_t column = find_container(walk, asked, &rule);
        int status = column < 0        ? FAILED
                     : column == asked ? ARE_LEAVES
                                       : open_row(walk, place, rule, column == 0);
        if (status == FAILED || (status == ARE_LEAVES && take_leaves(walk, place) < 0))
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
            if (node->visited < node->count) {
                place.position = node->visited++;
                break;
            }
            Py_ssize_t parent = node->place.parent;
            close_node(walk, place.parent);
            place.parent = parent;
        }
    }
}
