/* The class Plan, which keeps a walk's plan. plan.py is the reference for its behaviour. */

typedef enum { NEVER_PACKED, PACKED_ONCE, HAS_BLANKS } Use;

typedef struct {
    PyObject_VAR_HEAD
    Plan plan;      /* owns its steps and keys, which follow this header */
    Py_hash_t hash; /* -1 until it is known */
    Use use;
} PlanObject;

/* Move the plan of a finished walk into a new object. */
static inline PyObject *
plan_from_walk(Walk *walk)
{
    Plan plan = plan_of(walk);
    size_t steps_size = (size_t)plan.step_count * sizeof(Step);
    size_t keys_size = (size_t)plan.key_count * sizeof(Key);
    PlanObject *self = PyObject_GC_NewVar(PlanObject, plan.engine->plan_type,
                                          (Py_ssize_t)(steps_size + keys_size));
    if (self == NULL)
        return NULL;
    self->plan = plan;
    self->plan.steps = memcpy(self + 1, plan.steps, steps_size);
    self->plan.keys = memcpy((char *)(self + 1) + steps_size, plan.keys, keys_size);
    self->hash = -1;
    self->use = NEVER_PACKED;
    walk->steps.size = walk->keys.size = 0;
    PyObject_GC_Track(self);
    return (PyObject *)self;
}

/* There is no tp_clear: like a tuple, a plan is only ever in a cycle with something mutable. */
static int
plan_traverse(PlanObject *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(self));
    for (Py_ssize_t i = 0; i < self->plan.step_count; i++) {
        EACH_STEP_MEMBER(Py_VISIT, &self->plan.steps[i]);
    }
    for (Py_ssize_t i = 0; i < self->plan.key_count; i++)
        Py_VISIT(self->plan.keys[i].key);
    return 0;
}

static void
plan_dealloc(PlanObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    release_plan(&self->plan);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* Give each large dict a blank, with None for its values. */
static int
make_blanks(PlanObject *self)
{
    for (Py_ssize_t i = 0; i < self->plan.step_count; i++) {
        Step *step = &self->plan.steps[i];
        int pays = step->type == &PyDict_Type && step->storage == IN_DICT && step->count > SMALL_DICT;
        for (Py_ssize_t at = 0; pays && at < step->count; at++) /* another's hash may change */
            pays = is_simple_key(self->plan.keys[step->first_key + at].key, 0);
        if (!pays)
            continue;
        PyObject *blank = fill_mapping(PyDict_New(), PyDict_SetItem,
                                       self->plan.keys + step->first_key, NULL, step->count);
        if (blank == NULL)
            return -1;
        Py_BEGIN_CRITICAL_SECTION(self);
        if (step->blank == NULL)
            step->blank = Py_NewRef(blank);
        Py_END_CRITICAL_SECTION();
        Py_DECREF(blank);
    }
    Py_BEGIN_CRITICAL_SECTION(self);
    self->use = HAS_BLANKS;
    Py_END_CRITICAL_SECTION();
    return 0;
}

static PyObject *
plan_pack(PlanObject *self, PyObject *flat)
{
    /* Blanks pay only if the plan is packed again, so they wait for its second use. */
    Use use;
    Py_BEGIN_CRITICAL_SECTION(self);
    use = self->use;
    self->use = Py_MAX(use, PACKED_ONCE);
    Py_END_CRITICAL_SECTION();
    if (use == PACKED_ONCE && make_blanks(self) < 0)
        return NULL;
    Objects leaves, values;
    VECTOR_INIT(leaves);
    VECTOR_INIT(values);
    Blanks blanks = use == NEVER_PACKED ? WITHOUT_BLANKS : COPYING_BLANKS;
    Outcome outcome = read_leaves(&self->plan, &leaves, flat, self->plan.leaf_count, NULL);
    PyObject *result = outcome == FAILED ? NULL : rebuild(&self->plan, &leaves, &values, blanks);
    objects_free(&values);
    objects_free(&leaves);
    return result;
}

static PyObject *
plan_paths(PlanObject *self, PyObject *Py_UNUSED(ignored))
{
    Objects paths;
    VECTOR_INIT(paths);
    Py_ssize_t count = self->plan.leaf_count;
    int status = VECTOR_RESERVE(paths, count);
    for (Cursor cursor = CURSOR_START; status == 0 && paths.size < count;) {
        PyObject *path = path_to(&self->plan, next_leaf_place(&self->plan, &cursor));
        paths.items[paths.size++] = path;
        if (path == NULL ||
            (paths.size % CALLS_BETWEEN_PAUSES == 0 && pause_briefly(self->plan.engine) < 0))
            status = -1;
    }
    PyObject *result = status < 0 ? NULL : move_into(PyTuple_New(count), paths.items, count);
    objects_free(&paths);
    return result;
}

static PyObject *
plan_steps(PlanObject *self, PyObject *Py_UNUSED(ignored))
{
    const Plan *plan = &self->plan;
    PyObject *steps = PyList_New(0);
    for (Py_ssize_t index = plan->first_closed; steps != NULL && index >= 0;) {
        const Step *step = &plan->steps[index];
        PyObject *keys = python_keys(plan, step);
        PyObject *context = keys ? python_context(plan, step) : NULL;
        PyObject *members =
            context ? Py_BuildValue("((OOOOOn))", step->kind->object, step->type, keys, context,
                                    OR_NONE(step->extras), step->leaf_end)
                    : NULL;
        PyObject *named =
            members ? PyTuple_Type.tp_new(plan->engine->step_type, members, NULL) : NULL;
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
plan_num_leaves(PlanObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromSsize_t(self->plan.leaf_count);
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
hash_plan(const Plan *plan)
{
    uint64_t hash = 0;
    for (Py_ssize_t index = plan->first_closed; index >= 0;) {
        const Step *step = &plan->steps[index];
        hash = mix(mix(hash, (uint64_t)(uintptr_t)step->type), (uint64_t)step->leaf_end);
        int has_tuple = step->keys != NULL && PyTuple_CheckExact(step->keys);
        for (Py_ssize_t i = 0; (has_tuple || IS_MAPPING(step->storage)) && i < step->count; i++)
            if (mix_object(&hash, has_tuple ? PyTuple_GET_ITEM(step->keys, i)
                                            : plan->keys[step->first_key + i].key) < 0)
                return -1;
        if (step->kind->hashes_context && mix_object(&hash, OR_NONE(step->context)) < 0)
            return -1;
        index = step->next_closed;
    }
    return (Py_hash_t)(hash >> 4 & (uint64_t)PY_SSIZE_T_MAX >> 3);
}

static Py_hash_t
plan_hash(PlanObject *self)
{
    Py_hash_t hash;
    Py_BEGIN_CRITICAL_SECTION(self);
    hash = self->hash;
    Py_END_CRITICAL_SECTION();
    if (hash == -1 && (hash = hash_plan(&self->plan)) != -1) {
        Py_BEGIN_CRITICAL_SECTION(self);
        self->hash = hash;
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

static int
is_like_a_dict(PyObject *ordered)
{
    PyObject *items = PyDict_Items(ordered);
    Outcome outcome = items ? check_ordered(ordered, items) : FAILED;
    Py_XDECREF(items);
    if (outcome == FAILED)
        PyErr_Clear(); /* Python will compare them instead */
    return outcome == DONE;
}

/* Like are_plainly_equal, but also for dicts in one order, such as a state dict's metadata. */
static int
are_settings_plainly_equal(PyObject *a, PyObject *b, int depth)
{
    if (a == b || a == NULL || b == NULL || !(PyDict_CheckExact(a) || PyODict_CheckExact(a)))
        return are_plainly_equal(a, b, 0);
#ifdef Py_GIL_DISABLED
    if (depth > 0) /* it is the user's, and another thread may be changing it */
        return 0;
#endif
    if (Py_TYPE(a) != Py_TYPE(b) || PyDict_GET_SIZE(a) != PyDict_GET_SIZE(b) || depth > 3)
        return 0;
    PyObject *key, *value, *other_key, *other_value;
    for (Py_ssize_t i = 0, j = 0;
         PyDict_Next(a, &i, &key, &value) && PyDict_Next(b, &j, &other_key, &other_value);)
        if (!are_plainly_equal(key, other_key, 0) ||
            !are_settings_plainly_equal(value, other_value, depth + 1))
            return 0;
    return PyDict_CheckExact(a) || (is_like_a_dict(a) && is_like_a_dict(b));
}

static Verdict
compare_steps(const Plan *plan, const Step *a, const Plan *other, const Step *b)
{
    if (a->type != b->type || a->count != b->count || a->leaf_end != b->leaf_end)
        return DIFFERENT;
    int is_opened_alike = a->storage == b->storage &&
                          (a->storage < BY_FUNCTIONS || a->kind->object == b->kind->object);
    if (!is_opened_alike || !are_plainly_equal(a->context, b->context, 0) ||
        !have_plainly_equal_keys(a, b) || !are_settings_plainly_equal(a->extras, b->extras, 0))
        return UNDECIDED;
    const Key *x = plan->keys + a->first_key, *y = other->keys + b->first_key;
    for (Py_ssize_t i = 0; IS_MAPPING(a->storage) && i < a->count; i++) {
        if (x[i].key_order != y[i].key_order)
            return DIFFERENT;
        if (x[i].key != y[i].key && !are_plainly_equal(x[i].key, y[i].key, 0))
            return is_simple_key(x[i].key, 0) && is_simple_key(y[i].key, 0) &&
                           compare_keys(x[i].key, y[i].key)
                       ? DIFFERENT
                       : UNDECIDED;
    }
    return SAME;
}

static PyObject *
plan_compare(PlanObject *self, PlanObject *other, int operation)
{
    if ((operation != Py_EQ && operation != Py_NE) || Py_TYPE(other) != Py_TYPE(self))
        Py_RETURN_NOTIMPLEMENTED;
    const Plan *a = &self->plan, *b = &other->plan;
    Verdict verdict = a->step_count == b->step_count ? SAME : DIFFERENT;
    for (Py_ssize_t i = a->first_closed, j = b->first_closed; verdict == SAME && i >= 0;) {
        verdict = compare_steps(a, &a->steps[i], b, &b->steps[j]);
        i = a->steps[i].next_closed;
        j = b->steps[j].next_closed;
    }
    if (verdict == UNDECIDED) {
        PyObject *answer = PyObject_CallMethod(a->engine->shared, "same_plans", "OO", self, other);
        if (answer == NULL)
            return NULL;
        verdict = answer == Py_True ? SAME : DIFFERENT;
        Py_DECREF(answer);
    }
    return PyBool_FromLong((verdict == SAME) == (operation == Py_EQ));
}
