/* The state of one walk. Several structures go a row at a time: a row is what they have at one
 * path. */

enum {
    KEEP_LEAVES = 1,   /* fill Walk.leaves */
    KEEP_STEPS = 2,    /* keep the steps that are closed */
    KEEP_CONTEXTS = 4, /* read all that a layout holds */
    KEEP_EXTRAS = 8,   /* and the attributes that a rebuild carries over */
    ONE_REBUILD = 16,  /* the steps serve just that, and Python never sees them */
    UP_TO = 32,        /* the first structure alone says where the leaves are */
    KEYS_CAN_WAIT = 64, /* nobody reads a path unless there is an error */
    ONLY_SETTINGS = 128, /* the extras are for a layout, and must hold no leaf */
    VISITS_ROWS = 256,   /* Walk.visit is that of `columns`, rather than `rewrite` */
};

/* Which rows that visitor is asked about. */
typedef enum { CONTAINERS_BUT_DICTS, CONTAINERS, EVERYTHING } Asked;

#define FOR_REBUILDING (KEEP_STEPS | KEEP_CONTEXTS | KEEP_EXTRAS | ONE_REBUILD)

/* A container whose children are being walked. */
typedef struct {
    Py_ssize_t step, visited;
    PyObject *container; /* borrowed from Walk.pending */
} Frame;

/* Owns both members, or has NULL for both. */
typedef struct {
    PyTypeObject *type;
    Kind *kind;
} KnownClass;

static ALWAYS_INLINE void
set_known_class(KnownClass *known, PyTypeObject *type, Kind *kind)
{
    KnownClass old = *known;
    *known = (KnownClass){(PyTypeObject *)Py_XNewRef(type), (Kind *)Py_XNewRef(kind)};
    if (old.type != NULL) {
        Py_DECREF(old.type);
        Py_DECREF(old.kind);
    }
}

typedef struct {
    Walker *walker;
    PyObject *is_leaf, *visit, *only, *matching; /* borrowed; the first three may be NULL */
    int options;
    Asked asked; /* with VISITS_ROWS */
    Py_ssize_t width, leaf_count, first_closed, last_closed;
    PyTypeObject *leaf_type; /* owned: the class of the latest leaf */
    KnownClass container;    /* that of the latest container, but for built-in ones */
    KnownClass tuple;        /* and of the latest tuple or namedtuple that has only its items */
    Objects pending; /* rows yet to visit, the next one last; beneath them, their parent's row */
    Objects leaves;
    VECTOR(Step, 12) steps;
    VECTOR(Key, 32) keys;
    VECTOR(Frame, 12) frames;
    VECTOR(Item, 24) items;  /* scratch, for sorting */
    VECTOR(char, 8) stopped; /* what `only` and is_leaf said of the current row */
    VECTOR(Py_ssize_t, 16) selected; /* the numbers of the leaves that are instances of `only` */
} Walk;

#define EACH_VECTOR(APPLY, walk)                                                                \
    (APPLY((walk)->pending), APPLY((walk)->leaves), APPLY((walk)->steps), APPLY((walk)->keys), \
     APPLY((walk)->frames), APPLY((walk)->items), APPLY((walk)->stopped),             \
     APPLY((walk)->selected))

/* A walk is not on the C stack, which a `func` that recurses through nest would soon fill. The
 * walker keeps a finished one, so that the next need not allocate or touch new pages. */
static inline Walk *
walk_new(Walker *walker, PyObject *is_leaf, PyObject *matching, int options)
{
    if (refresh(walker) < 0)
        return NULL;
    Walk *walk;
    Py_BEGIN_CRITICAL_SECTION(walker);
    walk = walker->spare_walk;
    walker->spare_walk = NULL;
    Py_END_CRITICAL_SECTION();
    if (walk == NULL) {
        if ((walk = PyMem_Malloc(sizeof(Walk))) == NULL)
            return (Walk *)PyErr_NoMemory();
        EACH_VECTOR(VECTOR_INIT, walk);
    }
    walk->walker = walker;
    walk->is_leaf = is_leaf == Py_None ? NULL : is_leaf;
    walk->visit = walk->only = NULL;
    walk->matching = matching;
    walk->options = options;
    walk->width = 1;
    walk->leaf_count = 0;
    walk->first_closed = walk->last_closed = -1;
    walk->leaf_type = NULL;
    walk->container = walk->tuple = (KnownClass){NULL, NULL};
    return walk;
}

/* The plan so far. It goes stale when the walk opens another container. */
static inline Plan
plan_of(Walk *walk)
{
    return (Plan){walk->walker->engine, walk->steps.items, walk->keys.items,  walk->steps.size,
                  walk->keys.size,      walk->leaf_count,  walk->first_closed};
}

static inline void
drop_keys_from(Walk *walk, Py_ssize_t first)
{
    for (Py_ssize_t i = first; i < walk->keys.size; i++)
        Py_DECREF(walk->keys.items[i].key);
    walk->keys.size = first;
}

static void
spare_walk_free(Walk *walk)
{
    if (walk != NULL) {
        EACH_VECTOR(VECTOR_FREE, walk);
        PyMem_Free(walk);
    }
}

static inline void
walk_free(Walk *walk)
{
    Plan plan = plan_of(walk);
    release_plan(&plan);
    Py_XDECREF(walk->leaf_type);
    set_known_class(&walk->container, NULL, NULL);
    set_known_class(&walk->tuple, NULL, NULL);
    release(walk->pending.items, walk->pending.size, 1);
    release(walk->leaves.items, walk->leaves.size, 1);
    EACH_VECTOR(VECTOR_RECYCLE, walk);
    Walker *walker = walk->walker;
    Walk *surplus;
    Py_BEGIN_CRITICAL_SECTION(walker);
    surplus = walker->spare_walk;
    walker->spare_walk = walk;
    Py_END_CRITICAL_SECTION();
    spare_walk_free(surplus);
}

/* Set `type` and `kind` to new references if `subtree` may be a container, else `kind` to NULL. */
static ALWAYS_INLINE int
classify(Walk *walk, PyObject *subtree, PyTypeObject **type, Kind **kind)
{
    *kind = NULL;
    if (Py_TYPE(subtree) == walk->leaf_type)
        return 0;
    *type = (PyTypeObject *)Py_NewRef(Py_TYPE(subtree));
    if (*type == walk->container.type) {
        *kind = (Kind *)Py_NewRef(walk->container.kind);
        return 0;
    }
    int status = kind_of(walk->walker, *type, kind);
    if (status < 0)
        Py_DECREF(*type);
    else if (*kind == NULL)
        Py_XSETREF(walk->leaf_type, *type);
    else if (PyType_HasFeature(*type, Py_TPFLAGS_HEAPTYPE))
        set_known_class(&walk->container, *type, *kind);
    return status;
}

/* Add a last step, at `place`, that takes over `kind` and `type`. */
static ALWAYS_INLINE Step *
add_step(Walk *walk, Place place, Kind *kind, PyTypeObject *type)
{
    if (VECTOR_RESERVE(walk->steps, 1) < 0) {
        Py_DECREF(kind);
        Py_DECREF(type);
        return NULL;
    }
    Step *step = &walk->steps.items[walk->steps.size++];
    step->kind = kind;
    step->type = type;
    step->keys = step->context = step->extras = step->blank = NULL;
    step->storage = kind->storage;
    step->depth = (int)walk->frames.size + 1;
    step->place = place;
    step->first_key = walk->keys.size;
    step->leaf_start = walk->leaf_count;
    step->next_closed = walk->last_closed;
    return step;
}

static ALWAYS_INLINE void
drop_last_step(Walk *walk)
{
    Step *step = &walk->steps.items[--walk->steps.size];
    drop_keys_from(walk, step->first_key);
    EACH_STEP_MEMBER(Py_XDECREF, step);
}

/* Make a step, all of whose children have been walked, the next to be rebuilt. */
static ALWAYS_INLINE void
finish_step(Walk *walk, Py_ssize_t index)
{
    walk->steps.items[index].leaf_end = walk->leaf_count;
    walk->steps.items[index].next_closed = -1;
    if (walk->last_closed < 0)
        walk->first_closed = index;
    else
        walk->steps.items[walk->last_closed].next_closed = index;
    walk->last_closed = index;
}

/* Leave the innermost frame. */
static ALWAYS_INLINE void
close_step(Walk *walk)
{
    Py_ssize_t index = walk->frames.items[--walk->frames.size].step;
    if (walk->options & KEEP_STEPS)
        finish_step(walk, index);
    else
        drop_last_step(walk);
}
