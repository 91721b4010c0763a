/* The C engine: the Walker of python_engine.py and the Plan of plan.py, which are the
 * reference for their behaviour. It repeats their rules for common containers and simple keys.
 * Anywhere else Python decides, and Python words every error.
 *
 * The headers are parts of this one translation unit, each building on those before it. */

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "vector.h"
#include "keys.h"
#include "key_sort.h"
#include "kinds.h"
#include "steps.h"
#include "walk_state.h"
#include "read.h"
#include "settings.h"
#include "crossing.h"
#include "open.h"
#include "walk.h"
#include "build.h"
#include "plan.h"
#include "plan_loading.h"
#include "primitives.h"
#include "direct_calls.h"
#include "join.h"

static PyObject *
walker_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *table;
    if (!PyArg_ParseTuple(args, "O", &table))
        return NULL;
    Walker *walker = (Walker *)type->tp_alloc(type, 0);
    if (walker != NULL) {
        walker->engine = PyType_GetModuleState(type);
        walker->table = Py_NewRef(table);
        if (renew_slots(walker, 0) < 0)
            Py_CLEAR(walker);
    }
    return (PyObject *)walker;
}

/* There is no tp_clear: every cycle through a walker also runs through a Python object's
 * attributes, its table's or a kind's. */
static int
walker_traverse(Walker *walker, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(walker));
    Py_VISIT(walker->table);
    Py_VISIT(walker->modules);
    Py_VISIT(walker->probes);
    for (size_t i = 0; walker->slots != NULL && i < SLOT_COUNT(walker); i++) {
        Py_VISIT(walker->slots[i].kind);
        Py_VISIT(walker->slots[i].probes);
    }
    return 0;
}

static void
walker_dealloc(Walker *walker)
{
    PyTypeObject *type = Py_TYPE(walker);
    PyObject_GC_UnTrack(walker);
    free_slots(walker->slots, walker->slots ? SLOT_COUNT(walker) : 0);
    Py_XDECREF(walker->modules);
    Py_XDECREF(walker->probes);
    Py_XDECREF(walker->table);
    spare_walk_free(walker->spare_walk);
    type->tp_free(walker);
    Py_DECREF(type);
}

static PyObject *
walker_table(Walker *walker, void *Py_UNUSED(closure))
{
    return Py_NewRef(walker->table);
}

#define WALKER_METHOD(name) {#name, (PyCFunction)(void (*)(void))walker_##name, METH_FASTCALL, NULL}
#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_IMMUTABLETYPE)

static PyMethodDef walker_methods[] = {
    {"is_nested", (PyCFunction)walker_is_nested, METH_O, NULL},
    {"allocate", (PyCFunction)walker_allocate, METH_O, NULL},
    WALKER_METHOD(flatten),
    WALKER_METHOD(flatten_with_path),
    WALKER_METHOD(flatten_up_to),
    WALKER_METHOD(match),
    WALKER_METHOD(plan),
    WALKER_METHOD(columns),
    WALKER_METHOD(follow),
    WALKER_METHOD(pack),
    WALKER_METHOD(select),
    WALKER_METHOD(map),
    WALKER_METHOD(rewrite),
    WALKER_METHOD(get),
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef walker_getset[] = {
    {"table", (getter)walker_table, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyType_Slot walker_slots[] = {
    {Py_tp_new, walker_new},
    {Py_tp_dealloc, walker_dealloc},
    {Py_tp_traverse, walker_traverse},
    {Py_tp_methods, walker_methods},
    {Py_tp_getset, walker_getset},
    {0, NULL},
};

static PyType_Spec walker_spec = {
    .name = "nest._traversal.engines.c_engine.Walker",
    .basicsize = sizeof(Walker),
    .flags = TYPE_FLAGS,
    .slots = walker_slots,
};

static PyMethodDef plan_methods[] = {
    {"pack", (PyCFunction)plan_pack, METH_O, NULL},
    {"paths", (PyCFunction)plan_paths, METH_NOARGS, NULL},
    {"steps", (PyCFunction)plan_steps, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef plan_getset[] = {
    {"step_list", (getter)plan_steps, NULL, NULL, NULL},
    {"num_leaves", (getter)plan_num_leaves, NULL, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyType_Slot plan_slots[] = {
    {Py_tp_new, plan_new},
    {Py_tp_dealloc, plan_dealloc},
    {Py_tp_traverse, plan_traverse},
    {Py_tp_hash, plan_hash},
    {Py_tp_richcompare, plan_compare},
    {Py_tp_methods, plan_methods},
    {Py_tp_getset, plan_getset},
    {0, NULL},
};

static PyType_Spec plan_spec = {
    .name = "nest._traversal.engines.c_engine.Plan",
    .basicsize = sizeof(PlanObject),
    .itemsize = 1,
    .flags = TYPE_FLAGS,
    .slots = plan_slots,
};

static PyType_Slot kind_slots[] = {
    {Py_tp_dealloc, kind_dealloc},
    {Py_tp_traverse, kind_traverse},
    {0, NULL},
};

static PyType_Spec kind_spec = {
    .name = "nest._traversal.engines.c_engine.Kind",
    .basicsize = sizeof(Kind),
    .flags = TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = kind_slots,
};

static PyTypeObject *
add_type(PyObject *module, PyType_Spec *spec)
{
    PyTypeObject *type = (PyTypeObject *)PyType_FromModuleAndSpec(module, spec, NULL);
    if (type != NULL && PyModule_AddType(module, type) < 0)
        Py_CLEAR(type);
    return type;
}

static int
module_exec(PyObject *module)
{
    Engine *engine = PyModule_GetState(module);
#define INTERN_NAME(name) && (engine->name##_name = PyUnicode_InternFromString(#name))
    int is_ready =
        (engine->kind_type = add_type(module, &kind_spec)) &&
        (engine->plan_type = add_type(module, &plan_spec)) &&
        (engine->walker_type = add_type(module, &walker_spec)) &&
        (engine->shared = PyImport_ImportModule("nest._traversal.engines.shared")) &&
        (engine->node_class = PyObject_GetAttrString(engine->shared, "Node")) &&
        (engine->step_type = (PyTypeObject *)PyObject_GetAttrString(engine->shared, "Step")) &&
        (engine->enter = PyObject_GetAttrString(engine->shared, "ENTER")) &&
        (engine->unorderable = PyObject_GetAttrString(engine->shared, "UNORDERABLE")) &&
        (engine->loader = PyObject_CallOneArg((PyObject *)engine->walker_type, Py_None)) &&
        (engine->no_arguments = PyTuple_New(0)) EACH_NAME(INTERN_NAME);
    return is_ready ? 0 : -1;
}

static int
module_traverse(PyObject *module, visitproc visit, void *arg)
{
    Engine *engine = PyModule_GetState(module);
    EACH_ENGINE_MEMBER(Py_VISIT, engine);
    return 0;
}

static int
module_clear(PyObject *module)
{
    Engine *engine = PyModule_GetState(module);
    disable_direct_calls(engine);
    EACH_ENGINE_MEMBER(Py_CLEAR, engine);
#define CLEAR_NAME(name) Py_CLEAR(engine->name##_name);
    EACH_NAME(CLEAR_NAME)
    return 0;
}

static void
module_free(void *module)
{
    module_clear(module);
}

/* python_engine.py has the reference. */
static PyObject *
all_are(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs)
{
    PyObject *values = is_well_called(nargs == 3) ? PySequence_Fast(args[0], "no sequence") : NULL;
    if (values == NULL)
        return NULL;
    int answer = 1;
    Py_BEGIN_CRITICAL_SECTION(values);
    PyObject **items = PySequence_Fast_ITEMS(values);
    for (Py_ssize_t i = 0; answer && i < PySequence_Fast_GET_SIZE(values); i++) {
        PyObject *type = (PyObject *)Py_TYPE(items[i]);
        answer = (type == args[1]) | (type == args[2]);
    }
    Py_END_CRITICAL_SECTION();
    Py_DECREF(values);
    return PyBool_FromLong(answer);
}

/* Compares exactly, as Python does, and runs no Python code. */
static int
is_within(PyObject *value, PyObject *low, PyObject *high, int or_not_finite)
{
    double number;
    if (PyFloat_CheckExact(value))
        number = PyFloat_AS_DOUBLE(value);
    else if (!PyLong_CheckExact(value))
        return 0;
    else {
        int overflow;
        long long integer = PyLong_AsLongLongAndOverflow(value, &overflow);
        if (overflow || integer > 1LL << 53 || integer < -(1LL << 53)) {
            int is_above = PyObject_RichCompareBool(low, value, Py_LE);
            return is_above == 1 ? PyObject_RichCompareBool(value, high, Py_LE) : is_above;
        }
        number = (double)integer;
    }
    if (PyFloat_AS_DOUBLE(low) <= number && number <= PyFloat_AS_DOUBLE(high))
        return 1;
    return or_not_finite && !isfinite(number);
}

/* python_engine.py has the reference. */
static PyObject *
are_within(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t nargs)
{
    if (!is_well_called(nargs == 4 && PyFloat_CheckExact(args[1]) && PyFloat_CheckExact(args[2])
                        && PyBool_Check(args[3])))
        return NULL;
    PyObject *values = PySequence_Fast(args[0], "no sequence");
    if (values == NULL)
        return NULL;
    int answer = 1;
    Py_BEGIN_CRITICAL_SECTION(values);
    for (Py_ssize_t i = 0; answer == 1 && i < PySequence_Fast_GET_SIZE(values); i++)
        answer = is_within(PySequence_Fast_GET_ITEM(values, i), args[1], args[2],
                           args[3] == Py_True);
    Py_END_CRITICAL_SECTION();
    Py_DECREF(values);
    return answer < 0 ? NULL : PyBool_FromLong(answer);
}

static PyMethodDef module_methods[] = {
    {"are_within", (PyCFunction)(void (*)(void))are_within, METH_FASTCALL, NULL},
    {"join_column", (PyCFunction)(void (*)(void))join_column, METH_FASTCALL, NULL},
    {"enable_direct_calls", enable_direct_calls, METH_VARARGS, NULL},
    {"all_are", (PyCFunction)(void (*)(void))all_are, METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL},
};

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
    .m_size = sizeof(Engine),
    .m_methods = module_methods,
    .m_slots = module_slots,
    .m_traverse = module_traverse,
    .m_clear = module_clear,
    .m_free = module_free,
};

PyMODINIT_FUNC
PyInit_c_engine(void)
{
    return PyModuleDef_Init(&module);
}
