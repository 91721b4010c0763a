/* What the Python table has said about each class, remembered without keeping the class alive. */

/* The numbers of kinds/kind.py. */
enum { IS_LEAF, IN_LIST, IN_TUPLE, IN_DICT, IN_NAMEDTUPLE, IN_ATTRIBUTES, IN_SLOTS, ELSEWHERE };
enum { FLATTEN, MATCH, REBUILD };

typedef struct {
    int storage, inline_up_to;
    PyObject *fields; /* owned: a tuple for namedtuples and records, else NULL */
} Rule;

typedef struct {
    PyTypeObject *type;  /* only an address, which another class may come to have */
    PyObject *reference; /* owned: weak, and tells whether that has happened; NULL if it can't */
    Rule rule;
} Slot;

#define SLOT_BITS 8
#define SLOTS (1 << SLOT_BITS)

typedef struct {
    PyObject_HEAD
    PyObject *table;  /* owned */
    PyObject *shared; /* owned: the module shared.py */
    PyObject *up_to_name; /* owned */
    void *spare_walk;     /* owned, or NULL: memory for the next walk */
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
    Slot old = *slot; /* released last, since without a GIL that may let another thread in */
    *slot = (Slot){NULL, NULL, {0, 0, NULL}};
    Py_XDECREF(old.reference);
    Py_XDECREF(old.rule.fields);
}

static int
int_attribute(PyObject *object, const char *name, int *result)
{
    PyObject *value = PyObject_GetAttrString(object, name);
    if (value == NULL)
        return -1;
    *result = (int)PyLong_AsLong(value);
    Py_DECREF(value);
    return PyErr_Occurred() ? -1 : 0;
}

/* Whether instances really have the storage that the table says. */
static int
suits(Rule *rule, PyTypeObject *type)
{
    switch (rule->storage) {
    case IN_LIST:
        return PyType_IsSubtype(type, &PyList_Type);
    case IN_DICT:
        return PyType_IsSubtype(type, &PyDict_Type);
    case IN_TUPLE:
    case IN_NAMEDTUPLE:
        return PyType_IsSubtype(type, &PyTuple_Type);
    }
    return 1;
}

static int
learn_rule(Walker *walker, PyTypeObject *type, Rule *rule)
{
    int status = -1;
    PyObject *kind = NULL, *fields = NULL, *reference = NULL;
    if ((kind = PyObject_CallMethod(walker->table, "kind_of", "(O)", type)) == NULL ||
        int_attribute(kind, "storage", &rule->storage) < 0 ||
        int_attribute(kind, "inline_up_to", &rule->inline_up_to) < 0 ||
        (fields = PyObject_GetAttrString(kind, "fields")) == NULL ||
        (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
         (reference = PyWeakref_NewRef((PyObject *)type, NULL)) == NULL))
        goto done;
    if (!PyTuple_CheckExact(fields) || !suits(rule, type))
        rule->storage = ELSEWHERE;
    int has_fields = rule->storage >= IN_NAMEDTUPLE && rule->storage < ELSEWHERE;
    rule->fields = has_fields ? Py_NewRef(fields) : NULL;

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
    *slot = (Slot){type, Py_XNewRef(reference), *rule};
    Py_XINCREF(rule->fields);
    Py_END_CRITICAL_SECTION();
    empty_slot(&displaced);
    status = 0;
done:
    Py_XDECREF(reference);
    Py_XDECREF(fields);
    Py_XDECREF(kind);
    return status;
}

/* On success the caller owns rule->fields. May run Python code, so hold `type`. */
static inline int
rule_of(Walker *walker, PyTypeObject *type, Rule *rule)
{
    int known;
    Py_BEGIN_CRITICAL_SECTION(walker);
    Slot *slot = find_slot(walker, type);
    known = is_current(slot);
    if (known) {
        *rule = slot->rule;
        Py_XINCREF(rule->fields);
    }
    Py_END_CRITICAL_SECTION();
    return known ? 0 : learn_rule(walker, type, rule);
}
