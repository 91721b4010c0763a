/* Growable arrays that start in place, since most nests are small. */

#define VECTOR(type, local_capacity) \
    struct {                         \
        type *items;                 \
        Py_ssize_t size, capacity;   \
        type local[local_capacity];  \
    }

#define VECTOR_INIT(v)                    \
    ((v).items = (v).local, (v).size = 0, \
     (void)((v).capacity = sizeof((v).local) / sizeof(*(v).local)))

#define VECTOR_FREE(v) ((v).items == (v).local ? (void)0 : PyMem_Free((v).items))

/* Empty v for another use. It keeps its memory, up to 1 MiB. */
#define VECTOR_RECYCLE(v)                                                                   \
    ((size_t)(v).capacity * sizeof(*(v).items) > 1 << 20 ? (VECTOR_FREE(v), VECTOR_INIT(v)) \
                                                         : (void)((v).size = 0))

/* Make room for `extra` more items: 0, or -1 with MemoryError. Pointers into v go stale. */
#define VECTOR_RESERVE(v, extra)                                                               \
    ((v).capacity - (v).size >= (extra)                                                        \
         ? 0                                                                                   \
         : ((v).items = vector_grow((v).items, (v).local, sizeof(*(v).items), (v).size, extra, \
                                    &(v).capacity),                                            \
            (v).capacity - (v).size >= (extra) ? 0 : -1))

/* On failure, sets MemoryError and returns `items` as they were. */
static void *
vector_grow(void *items, void *local, size_t item_size, Py_ssize_t size, Py_ssize_t extra,
            Py_ssize_t *capacity)
{
    size_t wanted = (size_t)size + (size_t)extra;
    void *grown = NULL;
    if (wanted < PY_SSIZE_T_MAX / 4 / item_size) {
        wanted += (size_t)*capacity;
        grown = PyMem_Realloc(items == local ? NULL : items, wanted * item_size);
    }
    if (grown == NULL) {
        PyErr_NoMemory();
        return items;
    }
    if (items == local)
        memcpy(grown, local, (size_t)size * item_size);
    *capacity = (Py_ssize_t)wanted;
    return grown;
}

/* Owns each of its items that is not NULL. */
typedef VECTOR(PyObject *, 64) Objects;

static inline void
release(PyObject **items, Py_ssize_t count, Py_ssize_t stride)
{
    for (Py_ssize_t i = 0; i < count; i++)
        Py_XDECREF(items[i * stride]);
}

static inline void
objects_free(Objects *objects)
{
    release(objects->items, objects->size, 1);
    VECTOR_FREE(*objects);
}

/* Move `count` references into a new list or tuple, and leave NULL behind. `array` may be NULL. */
static inline PyObject *
move_into(PyObject *array, PyObject **items, Py_ssize_t count)
{
    if (array != NULL) {
        PyObject **out = PySequence_Fast_ITEMS(array);
        for (Py_ssize_t i = 0; i < count; i++) {
            out[i] = items[i];
            items[i] = NULL;
        }
    }
    return array;
}
