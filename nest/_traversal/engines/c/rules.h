/* What a Python Kind says of its containers, remembered for each class without keeping it alive. */

/* The numbers of Storage in kinds/kind.py, which also explains the members of a Rule. */
typedef enum {
    IS_LEAF,
    IN_LIST,
    IN_TUPLE,
    IN_NAMEDTUPLE,
    IN_DEQUE,
    IN_FIELDS,
    IN_DICT,
    IN_ORDERED_DICT,
    IN_DEFAULTDICT,
    IN_USER_DICT,
    BY_FUNCTIONS,
    ELSEWHERE,
} Storage;

#define IS_MAPPING(storage) ((storage) >= IN_DICT && (storage) <= IN_USER_DICT)

/* Owns all its members. */
typedef struct {
    PyObject_HEAD
    Storage storage;
    int is_plain, inspects_extras, has_static, hashes_context;
    PyObject *kind;
    PyObject *fields, *static_fields; /* tuples */
    PyObject *dropped;                /* a frozenset */
    PyObject *split, *build, *keyless_split; /* a registration's functions, or None */
} Rule;

#define EACH_RULE_MEMBER(APPLY, rule) \
    APPLY(rule->kind);                \
    APPLY(rule->fields);              \
    APPLY(rule->static_fields);       \
    APPLY(rule->dropped);             \
    APPLY(rule->split);               \
    APPLY(rule->build);               \
    APPLY(rule->keyless_split)

static int
rule_traverse(Rule *rule, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(rule));
    EACH_RULE_MEMBER(Py_VISIT, rule);
    return 0;
}

static void
rule_dealloc(Rule *rule)
{
    PyTypeObject *type = Py_TYPE(rule);
    PyObject_GC_UnTrack(rule);
    EACH_RULE_MEMBER(Py_XDECREF, rule);
    type->tp_free(rule);
    Py_DECREF(type);
}

/* Whether instances really have the storage that a kind says. */
static int
has_storage(PyTypeObject *type, Storage storage)
{
    switch (storage) {
    case IN_LIST:
        return PyType_IsSubtype(type, &PyList_Type);
    case IN_TUPLE:
    case IN_NAMEDTUPLE:
        return PyType_IsSubtype(type, &PyTuple_Type);
    case IN_ORDERED_DICT:
        return PyType_IsSubtype(type, &PyODict_Type);
    case IN_DICT:
    case IN_DEFAULTDICT:
        return PyType_IsSubtype(type, &PyDict_Type);
    default:
        return (unsigned)storage <= ELSEWHERE;
    }
}

static Rule *
rule_new(Engine *engine, PyObject *kind, PyTypeObject *type)
{
    int storage, is_plain, inspects_extras, has_static, hashes_context;
    PyObject *fields, *static_fields, *dropped, *split, *build, *keyless_split;
    PyObject *facts = PyObject_CallMethod(kind, "facts", NULL);
    Rule *rule = NULL;
    if (facts != NULL &&
        PyArg_ParseTuple(facts, "ippppO!O!O!OOO", &storage, &is_plain, &inspects_extras,
                         &has_static, &hashes_context, &PyTuple_Type, &fields, &PyTuple_Type,
                         &static_fields, &PyFrozenSet_Type, &dropped, &split, &build,
                         &keyless_split) &&
        (rule = (Rule *)PyType_GenericAlloc(engine->rule_type, 0)) != NULL) {
        rule->storage = has_storage(type, (Storage)storage) ? (Storage)storage : ELSEWHERE;
        rule->is_plain = is_plain;
        rule->inspects_extras = inspects_extras;
        rule->has_static = has_static;
        rule->hashes_context = hashes_context;
        rule->kind = Py_NewRef(kind);
        rule->fields = Py_NewRef(fields);
        rule->static_fields = Py_NewRef(static_fields);
        rule->dropped = Py_NewRef(dropped);
        rule->split = Py_NewRef(split);
        rule->build = Py_NewRef(build);
        rule->keyless_split = Py_NewRef(keyless_split);
    }
    Py_XDECREF(facts);
    return rule;
}

typedef struct {
    PyTypeObject *type;  /* only an address, which another class may come to have */
    PyObject *reference; /* owned: weak, and tells whether that has happened; NULL if it can't */
    Rule *rule;          /* owned; NULL for a leaf */
} Slot;

#define SLOT_BITS 9
#define SLOTS (1 << SLOT_BITS)

typedef struct {
    PyObject_HEAD
    Engine *engine;   /* kept alive by the walker's class */
    PyObject *table;  /* owned */
    void *spare_walk; /* owned, or NULL: memory for the next walk */
    int used;
    Slot slots[SLOTS]; /* open addressing, never more than half full */
} Walker;

static inline Slot *
find_slot(Walker *walker, PyTypeObject *type)
{
    size_t at = (size_t)((uint64_t)(uintptr_t)type * 0x9E3779B97F4A7C15u >> (64 - SLOT_BITS));
    while (walker->slots[at].type != type && walker->slots[at].type != NULL)
        at = (at + 1) % SLOTS;
    return &walker->slots[at];
}

static inline int
is_current(Slot *slot)
{
    if (slot->reference == NULL)
        return slot->type != NULL;
#if PY_VERSION_HEX >= 0x030D0000
    PyObject *type;
    if (PyWeakref_GetRef(slot->reference, &type) != 1)
        return 0;
    Py_DECREF(type);
    return 1;
#else
    return PyWeakref_GET_OBJECT(slot->reference) != Py_None;
#endif
}

static void
empty_slot(Slot *slot)
{
    Slot old = *slot; /* released last, since that may run Python code */
    *slot = (Slot){NULL, NULL, NULL};
    Py_XDECREF(old.reference);
    Py_XDECREF(old.rule);
}

static int
learn_rule(Walker *walker, PyTypeObject *type, Rule **rule)
{
    Slot entry = {type, NULL, NULL};
    PyObject *kind = PyObject_CallMethod(walker->table, "kind_of", "(O)", type);
    entry.rule = kind ? rule_new(walker->engine, kind, type) : NULL;
    Py_XDECREF(kind);
    if (entry.rule == NULL ||
        (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
         (entry.reference = PyWeakref_NewRef((PyObject *)type, NULL)) == NULL)) {
        empty_slot(&entry);
        return -1;
    }
    if (entry.rule->storage == IS_LEAF)
        Py_CLEAR(entry.rule);
    *rule = (Rule *)Py_XNewRef(entry.rule);

    Slot displaced;
    Py_BEGIN_CRITICAL_SECTION(walker);
    while (walker->used >= SLOTS / 2) {
        walker->used = 0;
        for (int i = 0; i < SLOTS; i++)
            empty_slot(&walker->slots[i]);
    }
    Slot *slot = find_slot(walker, type);
    displaced = *slot;
    walker->used += displaced.type == NULL;
    *slot = entry;
    Py_END_CRITICAL_SECTION();
    empty_slot(&displaced);
    return 0;
}

/* Set `rule` to a new reference, or to NULL for a leaf. May run Python code, so hold `type`. */
static inline int
rule_of(Walker *walker, PyTypeObject *type, Rule **rule)
{
    int is_known;
    Py_BEGIN_CRITICAL_SECTION(walker);
    Slot *slot = find_slot(walker, type);
    is_known = is_current(slot);
    *rule = is_known ? (Rule *)Py_XNewRef(slot->rule) : NULL;
    Py_END_CRITICAL_SECTION();
    return is_known ? 0 : learn_rule(walker, type, rule);
}
