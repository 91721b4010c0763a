/* Simple keys: those whose order, equality and hash run no Python code.
 *
 * They are None, ints of 64 bits, floats that compare exactly with those, text, bytes, tuples of
 * them, and subclasses such as an IntEnum that leave comparing and hashing to their base. The
 * order is that of rules/key_order.py. */

typedef enum { NONE_KEY, NUMBER_KEY, TEXT_KEY, BYTES_KEY, TUPLE_KEY } KeyGroup;

#define MAX_KEY_DEPTH 8 /* bounds the recursion here */
#define EXACT_FLOAT_LIMIT 0x1p53
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

static inline int
is_latin_1(PyObject *key)
{
    return PyUnicode_CheckExact(key) && PyUnicode_IS_COMPACT(key) &&
           PyUnicode_KIND(key) == PyUnicode_1BYTE_KIND;
}

static inline int
compares_as(PyObject *key, PyTypeObject *base)
{
    return Py_TYPE(key)->tp_richcompare == base->tp_richcompare &&
           Py_TYPE(key)->tp_hash == base->tp_hash;
}

static int
is_simple_key(PyObject *key, int depth)
{
    if (PyUnicode_Check(key))
        return compares_as(key, &PyUnicode_Type) && TEXT_IS_READY(key);
    if (PyLong_Check(key)) {
        int overflow;
        PyLong_AsLongLongAndOverflow(key, &overflow);
        return !overflow && compares_as(key, &PyLong_Type);
    }
    if (PyTuple_Check(key)) {
        int is_simple = depth < MAX_KEY_DEPTH && compares_as(key, &PyTuple_Type) &&
                        Py_TYPE(key)->tp_iter == PyTuple_Type.tp_iter;
        for (Py_ssize_t i = 0; is_simple && i < PyTuple_GET_SIZE(key); i++)
            is_simple = is_simple_key(PyTuple_GET_ITEM(key, i), depth + 1);
        return is_simple;
    }
    if (PyFloat_CheckExact(key))
        return fabs(PyFloat_AS_DOUBLE(key)) < EXACT_FLOAT_LIMIT;
    return key == Py_None || PyBytes_CheckExact(key);
}

static inline KeyGroup
group_of(PyObject *key)
{
    return PyUnicode_Check(key) ? TEXT_KEY
           : PyTuple_Check(key) ? TUPLE_KEY
           : PyBytes_Check(key) ? BYTES_KEY
           : key == Py_None     ? NONE_KEY
                                : NUMBER_KEY;
}

static inline int
compare_bytes(const void *a, Py_ssize_t a_length, const void *b, Py_ssize_t b_length)
{
    int order = memcmp(a, b, (size_t)Py_MIN(a_length, b_length));
    return order ? order : ORDER_OF(a_length, b_length);
}

static inline int
compare_numbers(PyObject *a, PyObject *b)
{
    if (PyLong_Check(a) && PyLong_Check(b)) {
        long long x = PyLong_AsLongLong(a), y = PyLong_AsLongLong(b);
        return ORDER_OF(x, y);
    }
    double x = PyLong_Check(a) ? PyLong_AsDouble(a) : PyFloat_AS_DOUBLE(a);
    double y = PyLong_Check(b) ? PyLong_AsDouble(b) : PyFloat_AS_DOUBLE(b);
    return ORDER_OF(x, y);
}

/* Negative, zero or positive, for two simple keys. It cannot fail. */
static int
compare_keys(PyObject *a, PyObject *b)
{
    KeyGroup group = group_of(a), other_group = group_of(b);
    if (group != other_group)
        return ORDER_OF(group, other_group);
    switch (group) {
    case TEXT_KEY:
        return PyUnicode_Compare(a, b);
    case NUMBER_KEY:
        return compare_numbers(a, b);
    case BYTES_KEY:
        return compare_bytes(PyBytes_AS_STRING(a), Py_SIZE(a), PyBytes_AS_STRING(b), Py_SIZE(b));
    case TUPLE_KEY:
        for (Py_ssize_t i = 0; i < Py_MIN(Py_SIZE(a), Py_SIZE(b)); i++) {
            PyObject *x = PyTuple_GET_ITEM(a, i), *y = PyTuple_GET_ITEM(b, i);
            int order = x == y ? 0 : compare_keys(x, y);
            if (order != 0)
                return order;
        }
        return ORDER_OF(Py_SIZE(a), Py_SIZE(b));
    default:
        return 0;
    }
}

/* Whether two objects are one, or equal simple keys. */
static inline int
is_same_key(PyObject *a, PyObject *b)
{
    if (a == b)
        return 1;
    if (is_latin_1(a) && is_latin_1(b))
        return PyUnicode_GET_LENGTH(a) == PyUnicode_GET_LENGTH(b) &&
               memcmp(PyUnicode_1BYTE_DATA(a), PyUnicode_1BYTE_DATA(b),
                      (size_t)PyUnicode_GET_LENGTH(a)) == 0;
    return is_simple_key(a, 0) && is_simple_key(b, 0) && compare_keys(a, b) == 0;
}

/* Whether two objects, either of which may be NULL, are plainly equal and of the same types
 * throughout. If not, Python has to say. */
static int
are_plainly_equal(PyObject *a, PyObject *b, int depth)
{
    if (a == b)
        return 1;
    if (a == NULL || b == NULL || Py_TYPE(a) != Py_TYPE(b) || depth == MAX_KEY_DEPTH)
        return 0;
    if (!PyTuple_CheckExact(a) && !PyList_CheckExact(a))
        return !PyTuple_Check(a) && is_same_key(a, b);
#ifdef Py_GIL_DISABLED
    if (PyList_CheckExact(a)) /* another thread may be changing it */
        return 0;
#endif
    int are_equal = Py_SIZE(a) == Py_SIZE(b);
    for (Py_ssize_t i = 0; are_equal && i < Py_SIZE(a); i++)
        are_equal = are_plainly_equal(PySequence_Fast_GET_ITEM(a, i),
                                      PySequence_Fast_GET_ITEM(b, i), depth + 1);
    return are_equal;
}
