/* Joining a column of NumPy arrays, Python numbers or nested lists of numbers into one new array.
 *
 * It measures the values, has Python allocate the result, and copies them in. Whatever is not
 * plainly right is declined, and left to the Python of _batching, which is the reference.
 * Allocating runs Python code, so a list may have changed by the time that it is copied, and is
 * checked again. */

#define MOST_AXES 31           /* of a value: NumPy 1 allows one more */
#define LARGE_BYTES (1 << 16)  /* from here, NumPy's own copying is faster */

typedef enum { NO_NUMBER, BOOLS, INTEGERS, FLOATS } Numbers;

typedef struct {
    Engine *engine;
    PyObject *values; /* owned: a tuple */
    int chains;       /* whether their first axes are joined, rather than a new one added */
    int is_left;      /* whether the first axis that is not joined is padded at its start */
    int allows_none;  /* whether None stands for a value that is all padding */
    Py_buffer *views; /* owned: one for each value, if they are arrays; all zero for None */
    Numbers numbers;  /* the widest class, if they are Python's */
    int rank;         /* of the values; -1 until one has shown it */
    int deepest;      /* the most levels of lists so far in the value at hand */
    int has_gaps;
    Py_ssize_t rows, work; /* of the result; and the items read since the last pause */
    Py_ssize_t longest[MOST_AXES]; /* -1 until a value has that axis */
    Py_buffer out;
    Py_ssize_t steps[MOST_AXES + 1]; /* the result's strides, one for each axis of a value */
    const Py_ssize_t *room;          /* and its sizes */
} Join;

static inline void
note_size(Join *join, int axis, Py_ssize_t size)
{
    if (join->longest[axis] >= 0 && join->longest[axis] != size && (axis > 0 || !join->chains))
        join->has_gaps = 1;
    join->longest[axis] = Py_MAX(join->longest[axis], size);
}

static inline Outcome
add_rows(Join *join, Py_ssize_t rows)
{
    if (rows > PY_SSIZE_T_MAX - join->rows) /* as an empty array's may be */
        return DECLINED;
    join->rows += join->chains ? rows : 0;
    return DONE;
}

static inline Numbers
class_of_number(PyObject *value)
{
    return PyLong_CheckExact(value)    ? INTEGERS
           : PyFloat_CheckExact(value) ? FLOATS
           : PyBool_Check(value)       ? BOOLS
                                       : NO_NUMBER;
}

/* Lists that share their items may stand for more numbers than could ever be read. */
static inline Outcome
count_list(Join *join, PyObject *list)
{
    if ((join->work += 4 + PyList_GET_SIZE(list)) < WORK_BETWEEN_PAUSES)
        return DONE;
    join->work = 0;
    return pause_briefly(join->engine) < 0 ? FAILED : DONE;
}

static inline Outcome
measure_number(Join *join, PyObject *value, int axis)
{
    Numbers numbers = class_of_number(value);
    if (numbers == NO_NUMBER || (join->rank >= 0 && join->rank != axis))
        return DECLINED;
    join->rank = axis;
    join->numbers = Py_MAX(join->numbers, numbers);
    return DONE;
}

static Outcome
measure_list(Join *join, PyObject *list, int axis)
{
    if (axis == MOST_AXES || axis == join->rank)
        return DECLINED;
    Outcome outcome = count_list(join, list);
    join->deepest = Py_MAX(join->deepest, axis + 1);
    Py_BEGIN_CRITICAL_SECTION(list);
    note_size(join, axis, PyList_GET_SIZE(list));
    if (axis == 0 && outcome == DONE)
        outcome = add_rows(join, PyList_GET_SIZE(list));
    for (Py_ssize_t i = 0; outcome == DONE && i < PyList_GET_SIZE(list); i++) {
        PyObject *item = PyList_GET_ITEM(list, i);
        if (PyList_CheckExact(item)) {
            outcome = measure_list(join, Py_NewRef(item), axis + 1);
            Py_DECREF(item);
        }
        else
            outcome = measure_number(join, item, axis + 1);
    }
    Py_END_CRITICAL_SECTION();
    return outcome;
}

static Outcome
measure_numbers(Join *join)
{
    int depth = -1; /* of all values but `[]`, which takes any rank */
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(join->values); i++) {
        PyObject *value = PyTuple_GET_ITEM(join->values, i);
        if (value == Py_None)
            continue;
        join->deepest = 0;
        int is_list = PyList_CheckExact(value);
        Outcome outcome = is_list ? measure_list(join, value, 0) : measure_number(join, value, 0);
        if (outcome != DONE)
            return outcome;
        if (join->chains && PyBool_Check(value)) /* a flag, not a row */
            return DECLINED;
        if (is_list && PyList_GET_SIZE(value) == 0)
            continue;
        if (depth >= 0 && depth != join->deepest)
            return DECLINED;
        depth = join->deepest;
    }
    int has_lists = join->longest[0] >= 0;
    return depth >= 0 && depth == join->rank && has_lists == (depth > 0) ? DONE : DECLINED;
}

/* Whether the `struct` module's format is that of one number, in this machine's byte order. */
static int
is_plain_format(const char *format)
{
    format += format[0] == 'Z';
    return format[0] != '\0' && format[1] == '\0' && strchr("?bBhHiIlLqQefdg", format[0]) != NULL;
}

/* Set `dtype` to that of the first array. Decline another, and one that NumPy may not keep. */
static Outcome
check_dtype(const Join *join, PyObject *array, PyObject **dtype)
{
    PyObject *own = PyObject_GetAttr(array, join->engine->dtype_name), *metadata = NULL;
    int is_alike = own == NULL ? -1 : own == *dtype;
    if (is_alike == 0 && (metadata = PyObject_GetAttr(own, join->engine->metadata_name)) == NULL)
        is_alike = -1;
    if (metadata == Py_None && *dtype == NULL)
        *dtype = Py_NewRef(own);
    if (metadata == Py_None && Py_TYPE(own) == Py_TYPE(*dtype))
        is_alike = PyObject_RichCompareBool(own, *dtype, Py_EQ);
    Py_XDECREF(metadata);
    Py_XDECREF(own);
    return is_alike < 0 ? FAILED : is_alike ? DONE : DECLINED;
}

static Outcome
measure_arrays(Join *join, PyTypeObject *type, PyObject **dtype)
{
    Py_ssize_t count = PyTuple_GET_SIZE(join->values);
    if ((join->views = PyMem_Calloc((size_t)count, sizeof(Py_buffer))) == NULL) {
        PyErr_NoMemory();
        return FAILED;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *value = PyTuple_GET_ITEM(join->values, i);
        if (value == Py_None)
            continue;
        if (Py_TYPE(value) != type)
            return DECLINED;
        Py_buffer *view = &join->views[i];
        int is_first = *dtype == NULL; /* Writing out a format is slow, so only that one does. */
        int status;
        Py_BEGIN_CRITICAL_SECTION(value); /* NumPy writes to the array, and may not lock it. */
        status = PyObject_GetBuffer(value, view, is_first ? PyBUF_RECORDS_RO : PyBUF_STRIDES);
        Py_END_CRITICAL_SECTION();
        if (status < 0)
            return decline_if_raised(PyExc_ValueError);
        Outcome outcome = check_dtype(join, value, dtype);
        if (outcome != DONE)
            return outcome;
        if (is_first)
            join->rank = view->ndim;
        if (view->ndim != join->rank || view->ndim > MOST_AXES || view->len >= LARGE_BYTES ||
            (is_first && !is_plain_format(view->format)))
            return DECLINED;
        if (join->chains && view->ndim > 1 && !PyBuffer_IsContiguous(view, 'C'))
            return DECLINED; /* NumPy's result follows the order of their strides. */
        for (int axis = 0; axis < view->ndim; axis++)
            note_size(join, axis, view->shape[axis]);
        if (view->ndim > 0 && add_rows(join, view->shape[0]) != DONE)
            return DECLINED;
    }
    return DONE;
}

/* Where a run of `size` items starts along an axis of the result; NULL if it does not fit. */
static inline char *
start_of_run(const Join *join, char *at, int axis, Py_ssize_t size)
{
    if (axis == 0 && join->chains) /* The caller has found its rows. */
        return at;
    Py_ssize_t gap = join->room[axis] - size;
    if (gap < 0 || (!join->has_gaps && size != join->longest[axis]))
        return NULL;
    return join->is_left && axis == join->chains ? at + gap * join->steps[axis] : at;
}

static Outcome
copy_array(const Join *join, const Py_buffer *view, const char *from, char *to, int axis)
{
    Py_ssize_t size = view->shape[axis], stride = view->strides[axis], step = join->steps[axis];
    if ((to = start_of_run(join, to, axis, size)) == NULL)
        return DECLINED;
    if (axis + 1 == view->ndim && stride == view->itemsize) {
        memcpy(to, from, (size_t)(size * stride));
        return DONE;
    }
    for (Py_ssize_t i = 0; i < size; i++) {
        if (axis + 1 == view->ndim)
            memcpy(to + i * step, from + i * stride, (size_t)view->itemsize);
        else if (copy_array(join, view, from + i * stride, to + i * step, axis + 1) != DONE)
            return DECLINED;
    }
    return DONE;
}

/* It declines a number that would not come through, and runs no Python code. */
static inline Outcome
copy_number(const Join *join, PyObject *value, char *to)
{
    Numbers numbers = class_of_number(value);
    if (numbers == NO_NUMBER || numbers > join->numbers)
        return DECLINED;
    int is_wide = join->out.itemsize == 8, overflow = 0;
    long long integer = numbers == FLOATS ? 0 : PyLong_AsLongLongAndOverflow(value, &overflow);
    if (overflow)
        return DECLINED;
    if (join->numbers == BOOLS)
        *to = (char)integer;
    else if (join->numbers == INTEGERS && is_wide)
        *(int64_t *)to = integer;
    else if (join->numbers == INTEGERS) {
        if (integer < INT32_MIN || integer > INT32_MAX)
            return DECLINED;
        *(int32_t *)to = (int32_t)integer;
    }
    else {
        long long whole = 1LL << (is_wide ? 53 : 24); /* beyond it, whole numbers are skipped */
        double number = numbers == FLOATS ? PyFloat_AS_DOUBLE(value) : (double)integer;
        if (integer < -whole || integer > whole)
            return DECLINED;
        if (is_wide)
            *(double *)to = number;
        else if (isfinite(number) && number != 0 &&
                 (fabs(number) > (double)whole || fabs(number) < FLT_MIN))
            return DECLINED;
        else
            *(float *)to = (float)number;
    }
    return DONE;
}

/* The list must have `size` items throughout. */
static Outcome
copy_list(Join *join, PyObject *list, Py_ssize_t size, char *to, int axis)
{
    if ((to = start_of_run(join, to, axis, size)) == NULL)
        return DECLINED;
    Outcome outcome = count_list(join, list);
    Py_ssize_t step = join->steps[axis];
    Py_BEGIN_CRITICAL_SECTION(list);
    for (Py_ssize_t i = 0; outcome == DONE && i < size; i++, to += step) {
        PyObject *item = PyList_GET_SIZE(list) == size ? PyList_GET_ITEM(list, i) : Py_None;
        if (axis + 1 == join->rank)
            outcome = copy_number(join, item, to);
        else if (!PyList_CheckExact(item))
            outcome = DECLINED;
        else {
            outcome = copy_list(join, Py_NewRef(item), PyList_GET_SIZE(item), to, axis + 1);
            Py_DECREF(item);
        }
    }
    Py_END_CRITICAL_SECTION();
    return outcome;
}

static Outcome
copy_values(Join *join)
{
    Py_ssize_t row = 0, row_bytes = join->out.strides[0];
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(join->values); i++) {
        PyObject *value = PyTuple_GET_ITEM(join->values, i);
        const Py_buffer *view = join->views ? &join->views[i] : NULL;
        Py_ssize_t size = join->rank == 0 || value == Py_None ? 0
                          : view                              ? view->shape[0]
                                                              : PyList_GET_SIZE(value);
        Py_ssize_t rows = join->chains ? size : 1;
        if (rows > join->rows - row)
            return DECLINED;
        char *to = (char *)join->out.buf + row * row_bytes;
        row += rows;
        Outcome outcome = DONE;
        if (value == Py_None || (view && view->len == 0))
            continue;
        if (view == NULL)
            outcome = join->rank ? copy_list(join, value, size, to, 0)
                                 : copy_number(join, value, to);
        else if (view->len == rows * row_bytes && PyBuffer_IsContiguous(view, 'C'))
            memcpy(to, view->buf, (size_t)view->len); /* It fills its rows, so has their shape. */
        else
            outcome = copy_array(join, view, view->buf, to, 0);
        if (outcome != DONE)
            return outcome;
    }
    return row == join->rows ? DONE : DECLINED;
}

/* Set `array` to what `allocate(shape, dtype)` gives, and open it if that is not None. */
static Outcome
allocate_result(Join *join, PyObject *allocate, PyObject *dtype, PyObject **array)
{
    int rank = 1 + join->rank - join->chains;
    const Py_ssize_t *longest = join->longest + join->chains;
    PyObject *arguments[] = {PyTuple_New(rank), dtype};
    for (int axis = 0; arguments[0] != NULL && axis < rank; axis++) {
        PyObject *size = PyLong_FromSsize_t(axis ? longest[axis - 1] : join->rows);
        if (size == NULL)
            Py_CLEAR(arguments[0]);
        else
            PyTuple_SET_ITEM(arguments[0], axis, size);
    }
    *array = arguments[0] ? PyObject_Vectorcall(allocate, arguments, 2, NULL) : NULL;
    Py_XDECREF(arguments[0]);
    if (*array == NULL || *array == Py_None)
        return *array ? DECLINED : FAILED;
    Py_buffer *out = &join->out;
    if (PyObject_GetBuffer(*array, out, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE) < 0)
        return FAILED;
    int fits = out->ndim == rank && out->shape[0] == join->rows;
    for (int axis = 1; fits && axis < rank; axis++)
        fits = out->shape[axis] >= longest[axis - 1];
    for (Py_ssize_t i = 0; fits && join->views && i < PyTuple_GET_SIZE(join->values); i++)
        fits = join->views[i].obj == NULL || join->views[i].itemsize == out->itemsize;
    if (fits && join->views == NULL)
        fits = join->numbers == BOOLS ? out->itemsize == 1
                                      : out->itemsize == 4 || out->itemsize == 8;
    if (!fits)
        return DECLINED;
    join->room = out->shape + !join->chains;
    memcpy(join->steps, out->strides + !join->chains, (size_t)join->rank * sizeof(Py_ssize_t));
    return DONE;
}

/* python_engine.py explains the arguments. */
static PyObject *
join_column(PyObject *module, PyObject *const *args, Py_ssize_t nargs)
{
    if (!is_well_called(nargs == 8 && PyList_CheckExact(args[0]) &&
                        PyFrozenSet_CheckExact(args[1]) && PyTuple_CheckExact(args[2]) &&
                        PyTuple_GET_SIZE(args[2]) == FLOATS))
        return NULL;
    PyObject *classes = args[1], *dtypes = args[2], *allocate = args[3], *allocate_padded = args[4];
    Join join; /* Not cleared, since that would show in a small call. */
    if ((join.values = PyList_AsTuple(args[0])) == NULL)
        return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(join.values);
    join.engine = PyModule_GetState(module);
    join.chains = args[5] == Py_True;
    join.is_left = args[6] == Py_True;
    join.allows_none = args[7] == Py_True && !join.chains;
    join.views = NULL;
    join.numbers = NO_NUMBER;
    join.rank = -1;
    join.has_gaps = 0;
    join.rows = join.work = 0;
    join.out.obj = NULL;
    memset(join.longest, -1, sizeof(join.longest));

    PyObject *first = NULL, *dtype = NULL, *array = NULL;
    for (Py_ssize_t i = count - 1; i >= 0; i--) {
        if (PyTuple_GET_ITEM(join.values, i) == Py_None)
            join.has_gaps = 1;
        else
            first = PyTuple_GET_ITEM(join.values, i);
    }
    Outcome outcome = DECLINED;
    if (first && (join.allows_none || !join.has_gaps) && PyType_CheckExact(Py_TYPE(first))) {
        int is_array = PySet_Contains(classes, (PyObject *)Py_TYPE(first));
        outcome = is_array < 0 ? FAILED
                  : is_array   ? measure_arrays(&join, Py_TYPE(first), &dtype)
                               : measure_numbers(&join);
    }
    if (outcome == DONE) {
        if (dtype == NULL)
            dtype = Py_NewRef(PyTuple_GET_ITEM(dtypes, join.numbers - 1));
        if (!(join.chains &= join.rank > 0)) /* A number counts as a row. */
            join.rows = count;
        if (join.has_gaps)
            allocate = allocate_padded;
        outcome = allocate == Py_None || dtype == Py_None
                      ? DECLINED
                      : allocate_result(&join, allocate, dtype, &array);
    }
    if (outcome == DONE)
        outcome = copy_values(&join);

    for (Py_ssize_t i = 0; join.views != NULL && i < count; i++)
        PyBuffer_Release(&join.views[i]);
    PyMem_Free(join.views);
    PyBuffer_Release(&join.out);
    Py_DECREF(join.values);
    Py_XDECREF(dtype);
    if (outcome == DONE)
        return array;
    Py_XDECREF(array);
    return outcome == FAILED ? NULL : Py_NewRef(Py_None);
}
