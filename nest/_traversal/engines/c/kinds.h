/* What a Python Kind says of its containers, remembered for each class without keeping it alive. */

/* The numbers of Storage in kinds/kind.py, which also explains the members of a Kind. */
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
    IN_NESTED_DICT,
    IN_MAPPING,
    BY_FUNCTIONS,
    ELSEWHERE,
} Storage;

#define IS_MAPPING(storage) ((storage) >= IN_DICT && (storage) <= IN_MAPPING)
/* The context of such a mapping is only its key order. */
#define HAS_OWN_STORAGE(storage) ((storage) == IN_NESTED_DICT || (storage) == IN_MAPPING)

#define DECLARE_FLAG(name) int name;
#define DECLARE_OBJECT(name) PyObject *name;

/* Owns all its members. */
typedef struct {
    PyObject_HEAD
    Storage storage;
    int is_read_directly; /* whether a container is its own store */
    PyObject *object;     /* the Python Kind */
    EACH_KIND_FLAG(DECLARE_FLAG)
    EACH_KIND_OBJECT(DECLARE_OBJECT)
} Kind;

static int
kind_traverse(Kind *kind, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(kind));
    Py_VISIT(kind->object);
#define VISIT_OBJECT(name) Py_VISIT(kind->name);
    EACH_KIND_OBJECT(VISIT_OBJECT)
    return 0;
}

static void
kind_dealloc(Kind *kind)
{
    PyTypeObject *type = Py_TYPE(kind);
    PyObject_GC_UnTrack(kind);
    Py_XDECREF(kind->object);
#define RELEASE_OBJECT(name) Py_XDECREF(kind->name);
    EACH_KIND_OBJECT(RELEASE_OBJECT)
    type->tp_free(kind);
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
    case IN_NESTED_DICT:
        return type->tp_new == PyBaseObject_Type.tp_new;
    default:
        return (unsigned)storage <= ELSEWHERE;
    }
}

static int
read_number(PyObject *object, PyObject *name, int *number)
{
    PyObject *value = PyObject_GetAttr(object, name);
    *number = value ? (int)PyLong_AsLong(value) : -1;
    Py_XDECREF(value);
    return !PyErr_Occurred();
}

static int
is_well_formed(const Kind *kind)
{
    return is_well_called(PyTuple_Check(kind->fields) && PyTuple_Check(kind->static_fields) &&
                          PyFrozenSet_Check(kind->dropped) && PyFrozenSet_Check(kind->listed) &&
                          PyFrozenSet_Check(kind->caches));
}

static Kind *
kind_new(Engine *engine, PyObject *object, PyTypeObject *type)
{
    Kind *kind = (Kind *)PyType_GenericAlloc(engine->kind_type, 0);
    if (kind == NULL)
        return NULL;
    kind->object = Py_NewRef(object);
#define READ_FLAG(name) && read_number(object, engine->name##_name, &kind->name)
#define READ_OBJECT(name) && (kind->name = PyObject_GetAttr(object, engine->name##_name))
    int storage;
    if (read_number(object, engine->storage_name, &storage)
            EACH_KIND_FLAG(READ_FLAG) EACH_KIND_OBJECT(READ_OBJECT) && is_well_formed(kind)) {
        kind->storage = has_storage(type, (Storage)storage) ? (Storage)storage : ELSEWHERE;
        kind->is_read_directly = kind->storage < IN_USER_DICT;
    }
    else
        Py_CLEAR(kind);
    return kind;
}

typedef struct {
    PyTypeObject *type;  /* only an address, which another class may come to have */
    PyObject *reference; /* owned: weak, and tells whether that has happened; NULL if it can't */
    Kind *kind;          /* owned; NULL for a leaf */
    PyObject *probes;    /* owned, or NULL if it has none: the second part of a table's Answer */
    uint64_t probed;     /* the latest walk in which those were found to hold */
} Slot;

#define FEWEST_SLOT_BITS 7

typedef struct {
    PyObject_HEAD
    Engine *engine;   /* kept alive by the walker's class */
    PyObject *table;  /* owned */
    void *spare_walk; /* owned, or NULL: memory for the next walk */
    Slot *slots;      /* owned: open addressing, never more than half full */
    int slot_bits;
    size_t used;
    uint64_t walks; /* how many have begun */
    uint64_t renewals; /* how often the probes have changed */
    /* What Table.refresh last returned. Both objects are owned, or NULL at first. */
    PyObject *modules, *probes;
    Py_ssize_t module_count;
} Walker;

#define SLOT_COUNT(walker) ((size_t)1 << (walker)->slot_bits)

static inline Slot *
find_slot(Walker *walker, PyTypeObject *type)
{
    uint64_t hash = (uint64_t)(uintptr_t)type * 0x9E3779B97F4A7C15u;
    size_t at = (size_t)(hash >> (64 - walker->slot_bits));
    while (walker->slots[at].type != type && walker->slots[at].type != NULL)
        at = (at + 1) & (SLOT_COUNT(walker) - 1);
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
    *slot = (Slot){0};
    Py_XDECREF(old.reference);
    Py_XDECREF(old.kind);
    Py_XDECREF(old.probes);
}

static void
free_slots(Slot *slots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        empty_slot(&slots[i]);
    PyMem_Free(slots);
}

/* Give the walker new slots, with room to spare. They have its living classes, if it `keeps` any. */
static int
renew_slots(Walker *walker, int keeps)
{
    Slot *old = walker->slots;
    size_t old_count = old ? SLOT_COUNT(walker) : 0, living = 0;
    for (size_t i = 0; keeps && i < old_count; i++)
        living += (size_t)is_current(&old[i]);
    int bits = FEWEST_SLOT_BITS;
    while (((size_t)1 << bits) < 4 * living)
        bits++;
    Slot *slots = PyMem_Calloc((size_t)1 << bits, sizeof(Slot));
    if (slots == NULL) {
        PyErr_NoMemory();
        return -1;
    }
    walker->slots = slots;
    walker->slot_bits = bits;
    walker->used = living;
    for (size_t i = 0; keeps && i < old_count; i++)
        if (is_current(&old[i])) {
            *find_slot(walker, old[i].type) = old[i];
            old[i] = (Slot){0};
        }
    free_slots(old, old_count); /* last, since that may run Python code */
    return 0;
}

static NEVER_INLINE int
ask_about_libraries(Walker *walker)
{
    PyObject *modules, *probes, *state = PyObject_CallMethod(walker->table, "refresh", NULL);
    Py_ssize_t count;
    int status = -1;
    if (state != NULL && PyArg_ParseTuple(state, "O!nO", &PyDict_Type, &modules, &count, &probes)) {
        Py_BEGIN_CRITICAL_SECTION(walker);
        walker->renewals += probes != walker->probes;
        status = probes == walker->probes ? 0 : renew_slots(walker, 0);
        if (status == 0) {
            walker->module_count = count;
            Py_XSETREF(walker->modules, Py_NewRef(modules));
            Py_XSETREF(walker->probes, Py_NewRef(probes));
        }
        Py_END_CRITICAL_SECTION();
    }
    Py_XDECREF(state);
    return status;
}

/* Begin a walk. Table.refresh is called only if the number of modules has changed. */
static inline int
refresh(Walker *walker)
{
    int is_fresh;
    Py_BEGIN_CRITICAL_SECTION(walker);
    walker->walks++;
    is_fresh = walker->modules ? PyDict_GET_SIZE(walker->modules) == walker->module_count
                               : walker->table == Py_None; /* Engine.loader has nobody to ask */
    Py_END_CRITICAL_SECTION();
    return is_fresh ? 0 : ask_about_libraries(walker);
}

static NEVER_INLINE int
learn_kind(Walker *walker, PyTypeObject *type, Kind **kind)
{
    Slot entry = {.type = type};
    uint64_t renewals;
    Py_BEGIN_CRITICAL_SECTION(walker);
    renewals = walker->renewals;
    Py_END_CRITICAL_SECTION();
    PyObject *object, *probes, *answer = PyObject_CallMethod(walker->table, "answer", "(O)", type);
    if (answer != NULL && PyArg_ParseTuple(answer, "OO!", &object, &PyTuple_Type, &probes)) {
        entry.kind = kind_new(walker->engine, object, type);
        entry.probes = PyTuple_GET_SIZE(probes) ? Py_NewRef(probes) : NULL;
    }
    Py_XDECREF(answer);
    if (entry.kind == NULL ||
        (PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
         (entry.reference = PyWeakref_NewRef((PyObject *)type, NULL)) == NULL)) {
        empty_slot(&entry);
        return -1;
    }
    if (entry.kind->storage == IS_LEAF)
        Py_CLEAR(entry.kind);

    int status = 0;
    Py_BEGIN_CRITICAL_SECTION(walker);
    while (status == 0 && walker->used >= SLOT_COUNT(walker) / 2)
        status = renew_slots(walker, 1);
    if (status == 0)
        *kind = (Kind *)Py_XNewRef(entry.kind);
    if (status == 0 && renewals == walker->renewals) { /* or else it may lack a new probe */
        Slot *slot = find_slot(walker, type), displaced = *slot;
        walker->used += displaced.type == NULL;
        *slot = entry;
        entry = displaced;
    }
    Py_END_CRITICAL_SECTION();
    empty_slot(&entry);
    return status;
}

/* As Table.answer does, but once in a walk. It takes over `probes` and `kind`. */
static NEVER_INLINE int
probe_again(Walker *walker, PyTypeObject *type, PyObject *probes, uint64_t walk, Kind **kind)
{
    int holds = 1;
    for (Py_ssize_t i = 0; holds > 0 && i < PyTuple_GET_SIZE(probes); i++) {
        PyObject *pair = PyTuple_GET_ITEM(probes, i), *argument = (PyObject *)type;
        PyObject *now = PyObject_Vectorcall(PyTuple_GET_ITEM(pair, 0), &argument, 1, NULL);
        holds = now == NULL ? -1 : now == PyTuple_GET_ITEM(pair, 1);
        Py_XDECREF(now);
    }
    Py_DECREF(probes);
    if (holds <= 0) {
        Py_CLEAR(*kind);
        return holds < 0 ? -1 : learn_kind(walker, type, kind);
    }
    Py_BEGIN_CRITICAL_SECTION(walker);
    find_slot(walker, type)->probed = walk;
    Py_END_CRITICAL_SECTION();
    return 0;
}

/* Set `kind` to a new reference, or to NULL for a leaf. May run Python code, so hold `type`. */
static ALWAYS_INLINE int
kind_of(Walker *walker, PyTypeObject *type, Kind **kind)
{
    int is_known;
    uint64_t walk;
    PyObject *probes;
    Py_BEGIN_CRITICAL_SECTION(walker);
    Slot *slot = find_slot(walker, type);
    is_known = is_current(slot);
    walk = walker->walks;
    *kind = is_known ? (Kind *)Py_XNewRef(slot->kind) : NULL;
    probes = is_known && slot->probes && slot->probed != walk ? Py_NewRef(slot->probes) : NULL;
    Py_END_CRITICAL_SECTION();
    if (probes != NULL)
        return probe_again(walker, type, probes, walk, kind);
    return is_known ? 0 : learn_kind(walker, type, kind);
}
