/* The Plan class: a walk's form, kept. python_plan.py is the reference for its behaviour. */

typedef enum { NEVER_PACKED, PACKED_ONCE, HAS_BLANKS } Use;

typedef struct {
    PyObject_VAR_HEAD
    Form form;      /* owns its steps and keys, which follow this header */
    Py_hash_t hash; /* -1 until it is known */
    Use use;
} Plan;

/* Move the form of a finished walk into a new plan. */
static inline PyObject *
plan_from_walk(Walk *walk)
{
    Form form = form_of(walk);
    size_t steps_size = (size_t)form.step_count * sizeof(Step);
    size_t keys_size = (size_t)form.key_count * sizeof(Key);
    Plan *plan =
        PyObject_GC_NewVar(Plan, form.engine->plan_type, (Py_ssize_t)(steps_size + keys_size));
    if (plan == NULL)
        return NULL;
    plan->form = form;
    plan->form.steps = memcpy(plan + 1, form.steps, steps_size);
    plan->form.keys = memcpy((char *)(plan + 1) + steps_size, form.keys, keys_size);
    plan->hash = -1;
    plan->use = NEVER_PACKED;
    walk->steps.size = walk->keys.size = 0;
    PyObject_GC_Track(plan);
    return (PyObject *)plan;
}

/* There is no tp_clear: like a tuple, a plan is only ever in a cycle with something mutable. */
static int
plan_traverse(Plan *plan, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(plan));
    for (Py_ssize_t i = 0; i < plan->form.step_count; i++) {
        EACH_STEP_MEMBER(Py_VISIT, &plan->form.steps[i]);
    }
    for (Py_ssize_t i = 0; i < plan->form.key_count; i++)
        Py_VISIT(plan->form.keys[i].key);
    return 0;
}

static void
plan_dealloc(Plan *plan)
{
    PyTypeObject *type = Py_TYPE(plan);
    PyObject_GC_UnTrack(plan);
    release_form(&plan->form);
    PyObject_GC_Del(plan);
    Py_DECREF(type);
}

/* Give each large dict a blank, with None for its values. */
static int
make_blanks(Plan *plan)
{
    for (Py_ssize_t i = 0; i < plan->form.step_count; i++) {
        Step *step = &plan->form.steps[i];
        if (step->type != &PyDict_Type || step->storage != IN_DICT || step->count <= SMALL_DICT)
            continue;
        PyObject *blank = fill_mapping(PyDict_New(), PyDict_SetItem,
                                       plan->form.keys + step->first_key, NULL, step->count);
        if (blank == NULL)
            return -1;
        Py_BEGIN_CRITICAL_SECTION(plan);
        if (step->blank == NULL)
            step->blank = Py_NewRef(blank);
        Py_END_CRITICAL_SECTION();
        Py_DECREF(blank);
    }
    Py_BEGIN_CRITICAL_SECTION(plan);
    plan->use = HAS_BLANKS;
    Py_END_CRITICAL_SECTION();
    return 0;
}

static PyObject *
plan_pack(Plan *plan, PyObject *flat)
{
    /* Blanks pay only if the plan is packed again, so they wait for its second use. */
    Use use;
    Py_BEGIN_CRITICAL_SECTION(plan);
    use = plan->use;
    plan->use = Py_MAX(use, PACKED_ONCE);
    Py_END_CRITICAL_SECTION();
    if (use == PACKED_ONCE && make_blanks(plan) < 0)
        return NULL;
    Objects leaves, values;
    VECTOR_INIT(leaves);
    VECTOR_INIT(values);
    Blanks blanks = use == NEVER_PACKED ? WITHOUT_BLANKS : COPYING_BLANKS;
    PyObject *result = read_leaves(&plan->form, &leaves, flat) == FAILED
                           ? NULL
                           : rebuild(&plan->form, &leaves, &values, blanks);
    objects_free(&values);
    objects_free(&leaves);
    return result;
}

static PyObject *
plan_paths(Plan *plan, PyObject *Py_UNUSED(ignored))
{
    Objects paths;
    VECTOR_INIT(paths);
    Py_ssize_t count = plan->form.leaf_count;
    int status = VECTOR_RESERVE(paths, count);
    for (Cursor cursor = CURSOR_START; status == 0 && paths.size < count;) {
        PyObject *path = path_to(&plan->form, next_leaf_place(&plan->form, &cursor));
        paths.items[paths.size++] = path;
        if (path == NULL || (paths.size % CALLS_BETWEEN_PAUSES == 0 && pause_briefly() < 0))
            status = -1;
    }
    PyObject *result = status < 0 ? NULL : move_into(PyTuple_New(count), paths.items, count);
    objects_free(&paths);
    return result;
}

static PyObject *
plan_steps(Plan *plan, PyObject *Py_UNUSED(ignored))
{
    const Form *form = &plan->form;
    PyObject *steps = PyList_New(0);
    for (Py_ssize_t index = form->first_closed; steps != NULL && index >= 0;) {
        const Step *step = &form->steps[index];
        PyObject *keys = python_keys(form, step);
        PyObject *context = keys ? python_context(form, step) : NULL;
        PyObject *members =
            context ? Py_BuildValue("((OOOOOn))", step->rule->kind, step->type, keys, context,
                                    OR_NONE(step->extras), step->leaf_end)
                    : NULL;
        PyObject *named =
            members ? PyTuple_Type.tp_new(form->engine->step_type, members, NULL) : NULL;
        if (named == NULL || PyList_Append(steps, named) < 0)
            Py_CLEAR(steps);
        Py_XDECREF(named);
        Py_XDECREF(members);
        Py_XDECREF(context);
        Py_XDECREF(keys);
        index = step->next_closed;
    }
    return steps;
}

static PyObject *
plan_num_leaves(Plan *plan, void *Py_UNUSED(closure))
{
    return PyLong_FromSsize_t(plan->form.leaf_count);
}

/* The arithmetic of hash_steps in plan.py, so that plans of the two engines hash alike. */
static inline uint64_t
mix(uint64_t hash, uint64_t part)
{
    return (hash * 1000003) ^ part;
}

static inline int
mix_object(uint64_t *hash, PyObject *object)
{
    Py_hash_t own = PyObject_Hash(object);
    *hash = mix(*hash, (uint64_t)own);
    return own == -1 ? -1 : 0;
}

static Py_hash_t
hash_form(const Form *form)
{
    uint64_t hash = 0;
    for (Py_ssize_t index = form->first_closed; index >= 0;) {
        const Step *step = &form->steps[index];
        hash = mix(mix(hash, (uint64_t)(uintptr_t)step->type), (uint64_t)step->leaf_end);
        int has_tuple = step->keys != NULL && PyTuple_CheckExact(step->keys);
        for (Py_ssize_t i = 0; (has_tuple || IS_MAPPING(step->storage)) && i < step->count; i++)
            if (mix_object(&hash, has_tuple ? PyTuple_GET_ITEM(step->keys, i)
                                            : form->keys[step->first_key + i].key) < 0)
                return -1;
        if (step->rule->hashes_context && mix_object(&hash, OR_NONE(step->context)) < 0)
            return -1;
        index = step->next_closed;
    }
    return (Py_hash_t)(hash >> 4 & (uint64_t)PY_SSIZE_T_MAX >> 3);
}

static Py_hash_t
plan_hash(Plan *plan)
{
    Py_hash_t hash;
    Py_BEGIN_CRITICAL_SECTION(plan);
    hash = plan->hash;
    Py_END_CRITICAL_SECTION();
    if (hash == -1 && (hash = hash_form(&plan->form)) != -1) {
        Py_BEGIN_CRITICAL_SECTION(plan);
        plan->hash = hash;
        Py_END_CRITICAL_SECTION();
    }
    return hash;
}

typedef enum { DIFFERENT, SAME, UNDECIDED } Verdict;

/* Whether Step.keys agree, in two steps with as many children. */
static inline int
have_plainly_equal_keys(const Step *a, const Step *b)
{
    return a->keys == b->keys ||
           (a->keys && b->keys && PyRange_Check(a->keys) && PyRange_Check(b->keys)) ||
           are_plainly_equal(a->keys, b->keys, 0);
}

static Verdict
compare_steps(const Form *form, const Step *a, const Form *other, const Step *b)
{
    if (a->type != b->type || a->count != b->count || a->leaf_end != b->leaf_end)
        return DIFFERENT;
    int is_opened_alike = a->storage == b->storage &&
                          (a->storage < BY_FUNCTIONS || a->rule->kind == b->rule->kind);
    if (!is_opened_alike || !are_plainly_equal(a->context, b->context, 0) ||
        !have_plainly_equal_keys(a, b))
        return UNDECIDED;
    const Key *x = form->keys + a->first_key, *y = other->keys + b->first_key;
    for (Py_ssize_t i = 0; IS_MAPPING(a->storage) && i < a->count; i++) {
        if (x[i].key_order != y[i].key_order)
            return DIFFERENT;
        if (x[i].key != y[i].key && !are_plainly_equal(x[i].key, y[i].key, 0))
            return compare_keys(x[i].key, y[i].key) ? DIFFERENT : UNDECIDED;
    }
    return SAME;
}

static PyObject *
plan_compare(Plan *plan, Plan *other, int operation)
{
    if ((operation != Py_EQ && operation != Py_NE) || Py_TYPE(other) != Py_TYPE(plan))
        Py_RETURN_NOTIMPLEMENTED;
    const Form *a = &plan->form, *b = &other->form;
    Verdict verdict = a->step_count == b->step_count ? SAME : DIFFERENT;
    for (Py_ssize_t i = a->first_closed, j = b->first_closed; verdict == SAME && i >= 0;) {
        verdict = compare_steps(a, &a->steps[i], b, &b->steps[j]);
        i = a->steps[i].next_closed;
        j = b->steps[j].next_closed;
    }
    if (verdict == UNDECIDED) {
        PyObject *answer = PyObject_CallMethod(a->engine->shared, "same_plans", "OO", plan, other);
        if (answer == NULL)
            return NULL;
        verdict = answer == Py_True ? SAME : DIFFERENT;
        Py_DECREF(answer);
    }
    return PyBool_FromLong((verdict == SAME) == (operation == Py_EQ));
}
