/* The state of one walk, and the paths that can be read off it. */

/* A child's position: the index of its parent in Walk.nodes (-1 for the root), and its own. */
typedef struct {
    Py_ssize_t parent, position;
} Place;

/* A dict of up to this many keys never has to grow, so filling a new one beats copying it. */
#define SMALL_DICT 5

typedef struct {
    int storage, depth; /* the root has depth 1 */
    Place place;
    Py_ssize_t count, visited; /* of children */
    Py_ssize_t first_key;      /* a dict's sorted keys start here in Walk.keys */
    Py_ssize_t anchor;         /* the ancestor, or itself, that its children are checked against */
    Py_ssize_t leaf_end;       /* the number of leaves up to its end */
    Py_ssize_t next_closed;    /* the node to rebuild after it, or -1 */
    PyObject *source;          /* owned, while it is open: the container itself */
    PyObject *entries;         /* owned: a tuple of path entries; else they are keys or indices */
    PyObject *mould;           /* owned, when rebuilding: see `make_container` */
    char ranks[SMALL_DICT];    /* where sorting put each key of a small dict */
} Node;

enum {
    KEEP_LEAVES = 1, /* fill Walk.leaves */
    KEEP_PLACES = 2, /* fill Walk.places, and keep the nodes that are closed */
    REBUILDING = 4,  /* give each node a mould */
    UP_TO = 8,       /* the first structure alone says where the leaves are */
};

/* Several structures are walked a row at a time: a row is what they have at one path. */
typedef struct {
    Walker *walker;
    PyObject *is_leaf, *matching; /* borrowed; is_leaf may be NULL */
    int options, needs;           /* needs: FLATTEN, MATCH or REBUILD */
    Py_ssize_t width, leaf_count, first_closed, last_closed;
    PyTypeObject *leaf_type; /* owned: the class of the latest leaf */
    Objects pending;         /* rows yet to visit, the next one last */
    Objects leaves, keys;
    VECTOR(Node, 12) nodes;
    VECTOR(Place, 32) places; /* of the leaves */
    VECTOR(Item, 24) items;   /* scratch, for sorting */
    VECTOR(Py_ssize_t, 16) ranks; /* scratch: where sorting put each key of a row's first dict */
    VECTOR(char, 8) stopped;  /* what is_leaf said of the current row */
} Walk;

#define EACH_VECTOR(APPLY, walk)                                                     \
    (APPLY((walk)->pending), APPLY((walk)->leaves), APPLY((walk)->keys), APPLY((walk)->nodes), \
     APPLY((walk)->places), APPLY((walk)->items), APPLY((walk)->ranks), APPLY((walk)->stopped))

/* A walk is not on the C stack, which a `func` that recurses through nest would soon fill. The
 * walker keeps a finished one, so that the next need not allocate or touch new pages. */
static inline Walk *
walk_new(Walker *walker, PyObject *is_leaf, PyObject *matching, int options)
{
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
    walk->matching = matching;
    walk->options = options;
    walk->leaf_count = 0;
    walk->first_closed = walk->last_closed = -1;
    walk->leaf_type = NULL;
    return walk;
}

static inline void
node_clear(Node *node)
{
    Py_CLEAR(node->source);
    Py_CLEAR(node->entries);
    Py_CLEAR(node->mould);
}

static inline void
drop_keys_from(Walk *walk, Py_ssize_t first)
{
    release(walk->keys.items + first, walk->keys.size - first, 1);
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
    for (Py_ssize_t i = 0; i < walk->nodes.size; i++)
        node_clear(&walk->nodes.items[i]);
    Py_XDECREF(walk->leaf_type);
    release(walk->pending.items, walk->pending.size, 1);
    release(walk->leaves.items, walk->leaves.size, 1);
    release(walk->keys.items, walk->keys.size, 1);
    EACH_VECTOR(VECTOR_RECYCLE, walk);
    Walker *walker = walk->walker;
    Walk *surplus;
    Py_BEGIN_CRITICAL_SECTION(walker);
    surplus = walker->spare_walk;
    walker->spare_walk = walk;
    Py_END_CRITICAL_SECTION();
    spare_walk_free(surplus);
}

static PyObject *
path_to(Walk *walk, Place place)
{
    PyObject *path = PyTuple_New(place.parent < 0 ? 0 : walk->nodes.items[place.parent].depth);
    while (path != NULL && place.parent >= 0) {
        Node *node = &walk->nodes.items[place.parent];
        PyObject *entry =
            node->entries              ? Py_NewRef(PyTuple_GET_ITEM(node->entries, place.position))
            : node->storage == IN_DICT ? Py_NewRef(walk->keys.items[node->first_key + place.position])
                                       : PyLong_FromSsize_t(place.position);
        if (entry == NULL)
            Py_CLEAR(path);
        else
            PyTuple_SET_ITEM(path, node->depth - 1, entry);
        place = node->place;
    }
    return path;
}

/* Have Python add `place` to the exception that is being raised. Returns -1. */
static int
locate_error(Walk *walk, Place place)
{
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return -1;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *path = path_to(walk, place);
    PyObject *result =
        path ? PyObject_CallMethod(walk->walker->shared, "locate", "OO", error, path) : NULL;
    Py_XDECREF(path);
    Py_XDECREF(result);
    if (result != NULL || PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Restore(type, error, traceback); /* it matters more than a failure to locate it */
        return -1;
    }
    Py_DECREF(type);
    Py_DECREF(error);
    Py_XDECREF(traceback);
    return -1;
}
