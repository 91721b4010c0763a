/* The C engine: the primitives of python_engine.py, which is the reference for their behaviour.
 *
 * Only nest's own Python calls these functions, and it has checked what users passed. The
 * headers are parts of this one translation unit, each building on those before it. */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifndef Py_BEGIN_CRITICAL_SECTION /* before 3.13 there is always a GIL */
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

#include "vector.h"
#include "key_sort.h"
#include "rules.h"
#include "state.h"
#include "open.h"
#include "walk.h"
#include "build.h"

#define PRIMITIVE(name) \
    static PyObject *name(Walker *walker, PyObject *const *args, Py_ssize_t nargs)

static int
is_well_called(int condition)
{
    if (!condition)
        PyErr_BadInternalCall();
    return condition;
}

static int
is_row(PyObject *structures)
{
    return PyTuple_CheckExact(structures) && PyTuple_GET_SIZE(structures) > 0;
}

/* Walk a tuple of structures, by the rules of walk->matching. */
static int
walk_together(Walk *walk, PyObject *structures)
{
    if (PyTuple_GET_SIZE(structures) > 1) {
        PyObject *up_to = PyObject_GetAttr(walk->matching, walk->walker->up_to_name);
        if (up_to == NULL)
            return -1;
        walk->options |= up_to == Py_True ? UP_TO : 0;
        Py_DECREF(up_to);
    }
    return walk_structures(walk, PySequence_Fast_ITEMS(structures), PyTuple_GET_SIZE(structures));
}

/* A list of the last leaf of each row. */
static inline PyObject *
last_column(Walk *walk)
{
    PyObject *list = PyList_New(walk->leaf_count);
    for (Py_ssize_t i = 0; list != NULL && i < walk->leaf_count; i++) {
        PyObject **leaf = &walk->leaves.items[(i + 1) * walk->width - 1];
        PyList_SET_ITEM(list, i, *leaf);
        *leaf = NULL;
    }
    if (list != NULL && walk->width == 1)
        walk->leaves.size = 0;
    return list;
}

PRIMITIVE(flatten) /* (structure, is_leaf) */
{
    if (!is_well_called(nargs == 2))
        return NULL;
    Walk *walk = walk_new(walker, args[1], Py_None, KEEP_LEAVES);
    if (walk == NULL)
        return NULL;
    PyObject *result = walk_structures(walk, args, 1) < 0 ? NULL : last_column(walk);
    walk_free(walk);
    return result;
}

PRIMITIVE(flatten_with_path) /* (structure, is_leaf) */
{
    if (!is_well_called(nargs == 2))
        return NULL;
    Walk *walk = walk_new(walker, args[1], Py_None, KEEP_LEAVES | KEEP_PLACES);
    if (walk == NULL)
        return NULL;
    int status = walk_structures(walk, args, 1);
    for (Py_ssize_t i = 0; status == 0 && i < walk->leaf_count; i++) {
        PyObject *path = path_to(walk, walk->places.items[i]);
        PyObject *pair = path ? PyTuple_Pack(2, path, walk->leaves.items[i]) : NULL;
        Py_XDECREF(path);
        Py_SETREF(walk->leaves.items[i], pair);
        if (pair == NULL || ((i + 1) % CALLS_BETWEEN_PAUSES == 0 && pause_briefly() < 0))
            status = -1;
    }
    PyObject *result = status < 0 ? NULL : last_column(walk);
    walk_free(walk);
    return result;
}

PRIMITIVE(flatten_last) /* (structures, is_leaf, matching) */
{
    if (!is_well_called(nargs == 3 && is_row(args[0])))
        return NULL;
    Walk *walk = walk_new(walker, args[1], args[2], KEEP_LEAVES);
    if (walk == NULL)
        return NULL;
    PyObject *result = walk_together(walk, args[0]) < 0 ? NULL : last_column(walk);
    walk_free(walk);
    return result;
}

PRIMITIVE(match) /* (structures, is_leaf, matching) */
{
    if (!is_well_called(nargs == 3 && is_row(args[0])))
        return NULL;
    Walk *walk = walk_new(walker, args[1], args[2], 0);
    if (walk == NULL)
        return NULL;
    int status = walk_together(walk, args[0]);
    walk_free(walk);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

/* Fill walk->leaves from `flat`, which must have one item for each leaf that was walked. */
static int
read_leaves(Walk *walk, PyObject *flat)
{
    PyObject *shared = walk->walker->shared;
    Py_ssize_t count = walk->leaf_count;
    int status = PyList_CheckExact(flat) ? copy_leaves(&walk->leaves, flat, count) : DECLINED;
    if (status != DECLINED)
        return status;
    PyObject *list = PyObject_CallMethod(shared, "read_leaves", "On", flat, count);
    if (list == NULL)
        return FAILED;
    status = is_well_called(PyList_CheckExact(list) && PyList_GET_SIZE(list) <= count)
                 ? copy_leaves(&walk->leaves, list, count)
                 : FAILED;
    if (status == DECLINED) {
        Py_ssize_t found = PyList_GET_SIZE(list);
        PyObject *path = path_to(walk, walk->places.items[found]);
        if (path != NULL)
            Py_XDECREF(PyObject_CallMethod(shared, "refuse_too_few", "nnO", count, found, path));
        Py_XDECREF(path);
        status = FAILED;
    }
    Py_DECREF(list);
    return status;
}

PRIMITIVE(pack) /* (structure, flat_sequence, is_leaf) */
{
    if (!is_well_called(nargs == 3))
        return NULL;
    Walk *walk = walk_new(walker, args[2], Py_None, KEEP_PLACES | REBUILDING);
    if (walk == NULL)
        return NULL;
    int failed = walk_structures(walk, args, 1) < 0 || read_leaves(walk, args[1]) == FAILED;
    PyObject *result = failed ? NULL : rebuild(walk);
    walk_free(walk);
    return result;
}

/* Replace the rows of walk->leaves by what `func` makes of each. */
static inline int
call_on_leaves(Walk *walk, PyObject *func, int with_path)
{
    Py_ssize_t width = walk->width, skipped = walk->options & UP_TO ? 1 : 0;
    if (VECTOR_RESERVE(walk->pending, width + 1) < 0)
        return -1;
    vectorcallfunc call = PyFunction_Check(func) ? PyVectorcall_Function(func) : PyObject_Vectorcall;
    PyObject **arguments = walk->pending.items; /* scratch: the vector is empty */
    for (Py_ssize_t i = 0; i < walk->leaf_count; i++) {
        PyObject *result, **row = walk->leaves.items + i * width;
        size_t count = (size_t)(width - skipped);
        if (with_path) {
            if ((arguments[0] = path_to(walk, walk->places.items[i])) == NULL)
                return -1;
            memcpy(arguments + 1, row + skipped, count * sizeof(PyObject *));
            result = call(func, arguments, count + 1, NULL);
            Py_DECREF(arguments[0]);
        }
        else
            result = call(func, row + skipped, count, NULL);
        if (result == NULL)
            return locate_error(walk, walk->places.items[i]);
        for (Py_ssize_t column = 0; column < width; column++)
            Py_CLEAR(row[column]);
        walk->leaves.items[i] = result;
        if (((i + 1) % CALLS_BETWEEN_PAUSES ? check_signals_after(func) : pause_briefly()) < 0)
            return -1;
    }
    walk->leaves.size = walk->leaf_count;
    return 0;
}

PRIMITIVE(map) /* (func, structures, is_leaf, matching, with_path) */
{
    if (!is_well_called(nargs == 5 && is_row(args[1])))
        return NULL;
    Walk *walk = walk_new(walker, args[2], args[3], KEEP_LEAVES | KEEP_PLACES | REBUILDING);
    if (walk == NULL)
        return NULL;
    int failed = walk_together(walk, args[1]) < 0 ||
                 call_on_leaves(walk, args[0], args[4] == Py_True) < 0;
    PyObject *result = failed ? NULL : rebuild(walk);
    walk_free(walk);
    return result;
}

/* (program, steps, leaves). The program has a (storage, mould or ranks, keys, leaf_end) for each
 * step, whose dict is shared between calls; see layouts/program.py. */
static PyObject *
assemble(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs)
{
    if (!is_well_called(nargs == 3 && is_row(args[0]) && PyList_CheckExact(args[2])))
        return NULL;
    PyObject **program = PySequence_Fast_ITEMS(args[0]);
    Py_ssize_t length = PyTuple_GET_SIZE(args[0]);
    Objects leaves, values;
    VECTOR_INIT(leaves);
    VECTOR_INIT(values);
    Py_ssize_t leaf_count = PyLong_AsSsize_t(PyTuple_GET_ITEM(program[length - 1], 3));
    int status = copy_leaves(&leaves, args[2], leaf_count);
    if (status != FAILED && !is_well_called(status == OPENED))
        status = FAILED;
    Assembly assembly = {&values, leaves.items, 0};
    for (Py_ssize_t i = 0; status != FAILED && i < length; i++) {
        PyObject **step = PySequence_Fast_ITEMS(program[i]);
        int storage = (int)PyLong_AsLong(step[0]);
        const char *ranks = PyBytes_CheckExact(step[1]) ? PyBytes_AS_STRING(step[1]) : NULL;
        PyObject *mould = ranks                ? NULL
                          : storage == IN_DICT ? PyDict_Copy(step[1])
                                               : Py_NewRef(step[1]);
        if ((mould == NULL && ranks == NULL) ||
            assemble_step(&assembly, PyLong_AsSsize_t(step[3]), storage, mould, ranks,
                          PySequence_Fast_ITEMS(step[2]), PyTuple_GET_SIZE(step[2])) < 0)
            status = FAILED;
        Py_XDECREF(mould);
    }
    PyObject *result = status == FAILED ? NULL : Py_NewRef(values.items[0]);
    leaves.size = status == FAILED ? leaves.size : 0; /* else they have all been moved */
    objects_free(&values);
    objects_free(&leaves);
    return result;
}

static PyObject *
walker_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *table;
    if (!PyArg_ParseTuple(args, "O", &table))
        return NULL;
    Walker *walker = (Walker *)type->tp_alloc(type, 0);
    if (walker == NULL)
        return NULL;
    walker->table = Py_NewRef(table);
    if ((walker->shared = PyImport_ImportModule("nest._traversal.engines.shared")) == NULL ||
        (walker->up_to_name = PyUnicode_InternFromString("up_to")) == NULL)
        Py_CLEAR(walker);
    return (PyObject *)walker;
}

/* There is no tp_clear: every cycle through a walker also runs through its table's attributes. */
static int
walker_traverse(Walker *walker, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(walker));
    Py_VISIT(walker->table);
    Py_VISIT(walker->shared);
    return 0;
}

static void
walker_dealloc(Walker *walker)
{
    PyTypeObject *type = Py_TYPE(walker);
    PyObject_GC_UnTrack(walker);
    for (int i = 0; i < SLOTS; i++)
        empty_slot(&walker->slots[i]);
    Py_XDECREF(walker->table);
    Py_XDECREF(walker->shared);
    Py_XDECREF(walker->up_to_name);
    spare_walk_free(walker->spare_walk);
    type->tp_free(walker);
    Py_DECREF(type);
}

static PyObject *
walker_table(Walker *walker, void *Py_UNUSED(closure))
{
    return Py_NewRef(walker->table);
}

#define FAST_METHOD(name) {#name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}

static PyMethodDef walker_methods[] = {
    FAST_METHOD(flatten), FAST_METHOD(flatten_with_path), FAST_METHOD(flatten_last),
    FAST_METHOD(match),   FAST_METHOD(pack),              FAST_METHOD(map),
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef walker_getset[] = {
    {"table", (getter)walker_table, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyType_Slot walker_slots[] = {
    {Py_tp_new, walker_new},         {Py_tp_dealloc, walker_dealloc},
    {Py_tp_traverse, walker_traverse}, {Py_tp_methods, walker_methods},
    {Py_tp_getset, walker_getset},   {0, NULL},
};

static PyType_Spec walker_spec = {
    .name = "nest._traversal.engines.c_engine.Walker",
    .basicsize = sizeof(Walker),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = walker_slots,
};

static int
module_exec(PyObject *module)
{
    PyObject *type = PyType_FromModuleAndSpec(module, &walker_spec, NULL);
    int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return status;
}

static PyMethodDef module_methods[] = {FAST_METHOD(assemble), {NULL, NULL, 0, NULL}};

static PyModuleDef_Slot module_slots[] = {
    {Py_mod_exec, module_exec},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

static PyModuleDef module = {
    PyModuleDef_HEAD_INIT,
    .m_name = "nest._traversal.engines.c_engine",
    .m_methods = module_methods,
    .m_slots = module_slots,
};

PyMODINIT_FUNC
PyInit_c_engine(void)
{
    return PyModuleDef_Init(&module);
}
