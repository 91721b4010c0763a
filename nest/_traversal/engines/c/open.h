/* Opening containers: by reading their storage where that will do, and else by the crossing. */

/* `store` is what holds the container's children: itself, or a dict. */
static ALWAYS_INLINE Outcome
read_container(Walk *walk, Step *step, Column *column, PyObject *container, PyObject *store)
{
    Outcome outcome = read_first(walk, step, column, store);
    if (outcome == DONE && (outcome = read_settings(walk, step, *column, container, store)) != DONE)
        clear_column(*column, step->count);
    return outcome;
}

/* The rarer containers stay out of the walk's loop, which they would slow down. */
static NEVER_INLINE Outcome
read_indirectly(Walk *walk, Step *step, Column *column, PyObject *container)
{
    Engine *engine = walk->walker->engine;
    PyObject *dict;
    Outcome outcome = find_dict(engine, step->kind, container, &dict);
    if (outcome == DONE)
        outcome = read_container(walk, step, column, container, dict);
    if (outcome == DONE && step->storage == IN_NESTED_DICT)
        outcome = wrap_column(engine, step->kind, step->type, *column, step->count);
    Py_XDECREF(dict);
    return outcome;
}

/* Open the first container of a row. DECLINED means that it is a leaf after all. */
static ALWAYS_INLINE Outcome
open_first(Walk *walk, Step *step, Column *column, PyObject *container)
{
    if (step->type == &PyDict_Type && step->storage == IN_DICT) /* it has nothing but items */
        return read_plain_dict(walk, step, column, container);
    int is_tuple = step->storage == IN_TUPLE || step->storage == IN_NAMEDTUPLE;
    if (is_tuple && step->type != walk->tuple.type && step->type->tp_dictoffset == 0 &&
        step->kind->c_can_rebuild)
        set_known_class(&walk->tuple, step->type, step->kind);
    /* A kind may have changed the object's class while it was being asked. */
    if (step->storage < BY_FUNCTIONS && Py_TYPE(container) == step->type &&
        (step->kind->c_can_rebuild || step->storage == IN_FIELDS ||
         !(walk->options & KEEP_CONTEXTS))) {
        Outcome outcome = step->kind->is_read_directly
                              ? read_container(walk, step, column, container, container)
                              : read_indirectly(walk, step, column, container);
        if (outcome != DECLINED)
            return outcome;
        drop_keys_from(walk, step->first_key);
        Py_CLEAR(step->extras);
        Py_CLEAR(step->blank);
    }
    return cross_first(walk, step, column, container);
}

static Outcome
check_context(Engine *engine, PyObject *expected, PyObject *found)
{
    PyObject *answer = PyObject_CallMethodObjArgs(engine->shared, engine->same_context_name,
                                                  expected, found, NULL);
    Outcome outcome = answer == NULL ? FAILED : answer == Py_True ? DONE : DECLINED;
    Py_XDECREF(answer);
    return outcome;
}

/* Fill `column` with the children of a registered container, or decline. Then `node` is set,
 * unless the split was a keyless one. */
static NEVER_INLINE Outcome
split_alike(Engine *engine, const Step *step, Column column, PyObject *container, PyObject **node)
{
    Parts parts;
    const Kind *kind = step->kind;
    PyObject *split = is_keyless(step) ? kind->keyless_split : kind->own_split;
    Outcome outcome = call_split(kind, split, container, &parts, node);
    if (outcome != DONE)
        return outcome;
    if (!are_plainly_equal(step->keys, parts.keys, 0))
        outcome = DECLINED;
    else if (!are_plainly_equal(step->context, parts.context, 0))
        outcome = is_keyless(step) ? check_context(engine, step->context, parts.context) : DECLINED;
    if (outcome == DONE)
        outcome = read_array(column, parts.children, step->count);
    if (outcome == DECLINED && !is_keyless(step) &&
        (*node = node_of_parts(kind, container, &parts)) == NULL)
        outcome = FAILED;
    parts_clear(&parts);
    return outcome;
}

/* Fill `column` with a leaf, if the walk's Matching lets one stand for a whole subtree. */
static Outcome
broadcast(Walk *walk, Column column, PyObject *leaf, Py_ssize_t count)
{
    PyObject *allowed = PyObject_GetAttr(walk->matching, walk->walker->engine->broadcasts_name);
    Outcome outcome = allowed == NULL ? FAILED : allowed == Py_True ? DONE : DECLINED;
    Py_XDECREF(allowed);
    for (Py_ssize_t i = 0; outcome == DONE && i < count; i++)
        CHILD(column, i) = Py_NewRef(leaf);
    return outcome;
}

/* Read a mapping of any class, if it has the step's keys. */
static NEVER_INLINE Outcome
read_mapping(const Plan *plan, const Step *step, Column column, PyObject *mapping, const Kind *kind,
             PyTypeObject *type)
{
    if (kind->is_read_directly)
        return read_alike(step, plan->keys, column, mapping);
    PyObject *dict;
    Outcome outcome = find_dict(plan->engine, kind, mapping, &dict);
    if (outcome == DONE)
        outcome = read_alike(step, plan->keys, column, dict);
    if (outcome == DONE && kind->storage == IN_NESTED_DICT)
        outcome = wrap_column(plan->engine, kind, type, column, step->count);
    Py_XDECREF(dict);
    return outcome;
}

/* Python may have opened the first mapping only for its attributes, and the others' don't count. */
static NEVER_INLINE Outcome
read_beside_crossed(Engine *engine, const Step *step, Column column, PyObject *mapping)
{
    Key keys[32];
    const Kind *kind = step->kind;
    if (kind->storage < IN_DICT || kind->storage > IN_USER_DICT || !PyTuple_Check(step->keys) ||
        step->count > (Py_ssize_t)Py_ARRAY_LENGTH(keys))
        return DECLINED;
    for (Py_ssize_t i = 0; i < step->count; i++) {
        keys[i] = (Key){PyTuple_GET_ITEM(step->keys, i), i};
        if (!PyUnicode_CheckExact(keys[i].key))
            return DECLINED;
    }
    PyObject *dict = kind->is_read_directly ? Py_NewRef(mapping) : NULL;
    Outcome outcome = dict ? DONE : find_dict(engine, kind, mapping, &dict);
    if (outcome == DONE) {
        Py_BEGIN_CRITICAL_SECTION(dict);
        outcome = read_dict(column, dict, keys, step->count);
        Py_END_CRITICAL_SECTION();
    }
    Py_XDECREF(dict);
    return outcome;
}

/* Pair a subtree with a step of another class. Any two mappings with the same keys match. */
static Outcome
read_other_class(Walk *walk, const Plan *plan, const Step *step, Column column, PyObject *subtree)
{
    PyTypeObject *type;
    Kind *kind;
    if (classify(walk, subtree, &type, &kind) < 0)
        return FAILED;
    if (kind == NULL)
        return broadcast(walk, column, subtree, step->count);
    Outcome outcome = IS_MAPPING(step->storage) && IS_MAPPING(kind->storage)
                          ? read_mapping(plan, step, column, subtree, kind, type)
                          : DECLINED;
    Py_DECREF(kind);
    Py_DECREF(type);
    return outcome;
}

/* Fill `column` with the children of row[index], in the order of `step`, or raise. */
static ALWAYS_INLINE Outcome
open_alike(Walk *walk, const Plan *plan, const Step *step, Column column, PyObject *const *row,
           Py_ssize_t index, int is_stopped)
{
    PyObject *subtree = row[index], *node = NULL;
    Outcome outcome = DONE;
    if (is_stopped)
        outcome = broadcast(walk, column, subtree, step->count);
    else if (Py_TYPE(subtree) != step->type)
        outcome = read_other_class(walk, plan, step, column, subtree);
    else if (step->storage < IN_USER_DICT) {
        if (step->storage == IN_FIELDS && step->context != NULL)
            outcome = check_static_fields(subtree, step->context);
        if (outcome == DONE)
            outcome = read_alike(step, plan->keys, column, subtree);
    }
    else if (step->storage == BY_FUNCTIONS)
        outcome = split_alike(plan->engine, step, column, subtree, &node);
    else if (step->storage == ELSEWHERE)
        outcome = read_beside_crossed(plan->engine, step, column, subtree);
    else
        outcome = read_mapping(plan, step, column, subtree, step->kind, step->type);
    if (outcome != DECLINED)
        return outcome;
    if (node == NULL)
        node = is_stopped ? Py_NewRef(Py_None) : split_like(walk, step, subtree);
    outcome = node ? align(walk, plan, step, node, row, index, column) : FAILED;
    Py_XDECREF(node);
    return outcome;
}

/* Raise unless row[index] is a leaf, as the first structure has one here. */
static ALWAYS_INLINE int
require_leaf(Walk *walk, PyObject *const *row, Py_ssize_t index)
{
    PyTypeObject *type;
    Kind *kind;
    if (classify(walk, row[index], &type, &kind) < 0)
        return -1;
    if (kind == NULL)
        return 0;
    Py_DECREF(kind);
    Py_DECREF(type);
    Plan plan = plan_of(walk);
    PyObject *node = split_like(walk, NULL, row[index]);
    int status = node == Py_None ? 0 : -1;
    if (node != NULL && node != Py_None)
        align(walk, &plan, NULL, node, row, index, (Column){NULL, 0});
    Py_XDECREF(node);
    return status;
}
