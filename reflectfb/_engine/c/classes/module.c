/* Calls a class and compares its instances without running the methods that attrs wrote.
 *
 * Those methods stay in the class, and remain the definition of what happens. The functions here
 * serve only the calls that succeed in the usual way, and pass every other call on to them, so
 * errors keep their text. They also step aside once the class is changed, as a mock changes it. */
#include "../engine.h"
#include <stddef.h>
#include <structmember.h>

/* A `fast_methods.Parameter`. It borrows its objects from `FastMethods.described`. */
typedef struct {
    PyObject *name, *fallback, *factory;
    Py_ssize_t storage;
    bool compared;
} Parameter;

/* A `fast_methods.Description`, kept in the class under `attribute_name`. */
typedef struct {
    PyObject_VAR_HEAD PyObject *described, *handles, *expected, *indexes, *tags, *nothing;
    Py_ssize_t positional;
    ATOMIC(unsigned int) checked_version;
    Parameter parameters[1];
} FastMethods;

static PyTypeObject FastMethodsType;
static PyObject *attribute_name;
/* CPython's own slot, which calls `__eq__` and the like. */
static ATOMIC(richcmpfunc) compare_by_methods;

static COLD bool is_unchanged(PyTypeObject *cls, FastMethods *methods) {
    PyObject *name, *expected;
    for (Py_ssize_t at = 0; PyDict_Next(methods->expected, &at, &name, &expected);) {
        PyObject *found = PyObject_GetAttr((PyObject *)cls, name);
        Py_XDECREF(found);
        if (!found) PyErr_Clear();
        if (found != expected) return false;
    }
    return true;
}

static PER_THREAD RecentClass recent[RECENT_CLASSES];

static COLD PyObject *look_up_methods(PyTypeObject *cls) {
    unsigned int version = version_of(cls);
    PyObject *found = value_under(cls->tp_dict, attribute_name), *handle = NULL;
    FastMethods *methods = found && Py_IS_TYPE(found, &FastMethodsType) ? (void *)found : NULL;
    if (methods
        && ((version && version == methods->checked_version) || is_unchanged(cls, methods))) {
        methods->checked_version = version;
        handle = note_handle(recent, version, handle_on(found, methods->handles));
    }
    Py_XDECREF(found);
    return handle;
}

/* A new handle on its FastMethods, or NULL without an exception if the class has been changed. */
INLINE PyObject *methods_of(PyTypeObject *cls) {
    PyObject *handle = recall_handle(recent, cls);
    return UNLIKELY(!handle) ? look_up_methods(cls) : handle;
}

static COLD PyObject *call_by_methods(PyObject *cls, PyObject *const *arguments, Py_ssize_t count,
                                      PyObject *names) {
    PyObject *positional = PyTuple_New(count), *keywords = positional ? PyDict_New() : NULL;
    for (Py_ssize_t i = 0; keywords && i < count; i++)
        PyTuple_SET_ITEM(positional, i, Py_NewRef(arguments[i]));
    for (Py_ssize_t i = 0; keywords && names && i < PyTuple_GET_SIZE(names); i++) {
        if (PyDict_SetItem(keywords, PyTuple_GET_ITEM(names, i), arguments[count + i]) < 0)
            Py_CLEAR(keywords);
    }
    PyObject *result = keywords ? Py_TYPE(cls)->tp_call(cls, positional, keywords) : NULL;
    Py_XDECREF(positional);
    Py_XDECREF(keywords);
    return result;
}

/* Keywords usually come in the order of the fields, so `guess` is tried first. -1 if unknown. */
INLINE Py_ssize_t index_of(const FastMethods *methods, PyObject *name, Py_ssize_t guess) {
    if (guess < Py_SIZE(methods) && methods->parameters[guess].name == name) return guess;
    PyObject *index = PyUnicode_CheckExact(name) ? PyDict_GetItem(methods->indexes, name) : NULL;
    return index ? PyLong_AsSsize_t(index) : -1;
}

/* False if an argument is unknown, repeated, or attrs' own mark for one that is left out. */
INLINE bool store_arguments(const FastMethods *methods, PyObject *instance,
                            PyObject *const *arguments, Py_ssize_t count, PyObject *names) {
    if (count > methods->positional) return false;
    Py_ssize_t total = count + (names ? PyTuple_GET_SIZE(names) : 0), index = -1;
    for (Py_ssize_t i = 0; i < total; i++) {
        index = i < count ? i : index_of(methods, PyTuple_GET_ITEM(names, i - count), index + 1);
        if (index < 0 || arguments[i] == methods->nothing) return false;
        PyObject **stored = &STORAGE(instance, methods->parameters[index].storage);
        if (*stored) return false;
        *stored = Py_NewRef(arguments[i]);
    }
    for (Py_ssize_t i = 0; total < Py_SIZE(methods) && i < Py_SIZE(methods); i++) {
        const Parameter *parameter = &methods->parameters[i];
        bool is_required = parameter->fallback == methods->nothing && parameter->factory == Py_None;
        if (is_required && !STORAGE(instance, parameter->storage)) return false;
    }
    return true;
}

INLINE int store_defaults(const FastMethods *methods, PyObject *instance) {
    for (Py_ssize_t i = 0; i < Py_SIZE(methods); i++) {
        const Parameter *parameter = &methods->parameters[i];
        if (STORAGE(instance, parameter->storage)) continue;
        PyObject *value = parameter->factory == Py_None ? Py_NewRef(parameter->fallback)
                                                        : PyObject_CallNoArgs(parameter->factory);
        if (!value) return -1;
        Py_XSETREF(STORAGE(instance, parameter->storage), value);
    }
    return 0;
}

/* A union takes a value and perhaps a tag. `Union.__init__` notes in `tags` what it made of each
 * class of value and of each stated tag, so only a call like an earlier one is served here. */
INLINE bool store_member(const FastMethods *methods, PyObject *instance, PyObject *const *arguments,
                         Py_ssize_t count, PyObject *names) {
    Py_ssize_t total = count + (names ? PyTuple_GET_SIZE(names) : 0);
    if (!count || total > 2) return false;
    if (total > count && PyTuple_GET_ITEM(names, 0) != methods->parameters[1].name) return false;
    PyObject *tag = value_under(methods->tags, (PyObject *)Py_TYPE(arguments[0]));
    if (tag && total == 2)
        Py_SETREF(tag, PyUnicode_CheckExact(arguments[1]) ? value_under(methods->tags, arguments[1])
                                                          : NULL);
    if (!tag) PyErr_Clear();
    if (tag == Py_None) Py_CLEAR(tag);
    if (!tag) return false;
    STORAGE(instance, methods->parameters[0].storage) = Py_NewRef(arguments[0]);
    STORAGE(instance, methods->parameters[1].storage) = tag;
    return true;
}

static PyObject *construct(PyObject *callable, PyObject *const *arguments, size_t flagged_count,
                           PyObject *names) {
    PyTypeObject *cls = (PyTypeObject *)callable;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    /* An instance may be dropped half built, which a `__del__` would see. */
    bool is_special = cls->tp_finalize || PyType_HasFeature(cls, Py_TPFLAGS_IS_ABSTRACT);
    PyObject *handle = is_special ? NULL : methods_of(cls);
    if (!handle) return call_by_methods(callable, arguments, count, names);
    const FastMethods *methods = handled(handle);
    PyObject *instance = cls->tp_alloc(cls, 0);
    if (instance) {
        bool is_stored = methods->tags == Py_None
                             ? store_arguments(methods, instance, arguments, count, names)
                             : store_member(methods, instance, arguments, count, names);
        if (!is_stored) {
            Py_DECREF(instance);
            instance = call_by_methods(callable, arguments, count, names);
        } else if (methods->tags == Py_None && store_defaults(methods, instance) < 0) {
            Py_CLEAR(instance);
        }
    }
    Py_DECREF(handle);
    return instance;
}

/* Whether two values are known to be equal without a call. A NaN is not equal to itself. */
INLINE bool is_surely_equal(PyObject *ours, PyObject *theirs) {
    PyTypeObject *cls = Py_TYPE(ours);
    if (cls != Py_TYPE(theirs)) return false;
    if (cls == &PyFloat_Type) return PyFloat_AS_DOUBLE(ours) == PyFloat_AS_DOUBLE(theirs);
    /* This takes in bools and the members of integer enums. */
    richcmpfunc compare = cls->tp_richcompare;
    if (compare != PyLong_Type.tp_richcompare && cls != &PyUnicode_Type) return ours == Py_None;
    if (ours == theirs) return true;
    PyObject *result = compare(ours, theirs, Py_EQ);
    Py_XDECREF(result);
    return result == Py_True;
}

/* As in attrs' `a.x == b.x and a.y == b.y`, the result is the first false one, or the last. */
static PyObject *compare_fields(const FastMethods *methods, PyObject *self, PyObject *other) {
    PyObject *result = Py_NewRef(Py_True);
    for (Py_ssize_t i = 0; i < Py_SIZE(methods); i++) {
        const Parameter *parameter = &methods->parameters[i];
        if (!parameter->compared) continue;
        if (result != Py_True) {
            int is_true = PyObject_IsTrue(result);
            if (!is_true) break;
            Py_SETREF(result, is_true < 0 ? NULL : Py_NewRef(Py_True));
            if (!result) break;
        }
        PyObject *ours = peek_slot(self, parameter->storage);
        PyObject *theirs = peek_slot(other, parameter->storage);
        bool is_unset = !ours || !theirs;
        if (UNLIKELY(is_unset) || is_surely_equal(ours, theirs)) {
            end_peek(ours);
            end_peek(theirs);
            if (!is_unset) continue;
            Py_DECREF(result);
            return compare_by_methods(self, other, Py_EQ);
        }
        keep_peeked(ours);
        keep_peeked(theirs);
        Py_SETREF(result, PyObject_RichCompare(ours, theirs, Py_EQ));
        Py_DECREF(ours);
        Py_DECREF(theirs);
        if (!result) break;
    }
    return result;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    bool is_served = operation == Py_EQ && Py_IS_TYPE(other, Py_TYPE(self));
    PyObject *handle = is_served ? methods_of(Py_TYPE(self)) : NULL;
    if (!handle) return compare_by_methods(self, other, operation);
    PyObject *result = compare_fields(handled(handle), self, other);
    Py_DECREF(handle);
    return result;
}

/* From 3.13 on, CPython runs a simple `__init__` itself and never asks `construct`, unless the
 * class has an allocator of its own. */
static PyObject *allocate(PyTypeObject *cls, Py_ssize_t count) {
    return PyType_GenericAlloc(cls, count);
}

static int read_parameter(PyObject *tuple, PyTypeObject *cls, Parameter *parameter) {
    PyObject *descriptor;
    int compared;
    if (!PyArg_ParseTuple(tuple, "UO!OOp", &parameter->name, &PyMemberDescr_Type, &descriptor,
                          &parameter->fallback, &parameter->factory, &compared))
        return -1;
    const PyMemberDef *member = ((PyMemberDescrObject *)descriptor)->d_member;
    if (member->type != T_OBJECT_EX || !PyType_IsSubtype(cls, PyDescr_TYPE(descriptor))) {
        PyErr_SetString(PyExc_TypeError, "the attribute is not in a slot of this class");
        return -1;
    }
    parameter->storage = member->offset;
    parameter->compared = compared;
    return 0;
}

static PyObject *install(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyTypeObject *cls;
    PyObject *described, *parameters;
    int constructs, compares;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyType_Type, &cls, &PyTuple_Type, &described))
        return NULL;
    Py_ssize_t count = (parameters = PyTuple_GetItem(described, 0)) ? PyTuple_Size(parameters) : -1;
    FastMethods *methods =
        count < 0 ? NULL : (FastMethods *)PyType_GenericAlloc(&FastMethodsType, count);
    if (!methods) return NULL;
    methods->described = Py_NewRef(described);
    bool is_read =
        (methods->handles = PyDict_New())
        && PyArg_ParseTuple(described, "OO!nO!OOpp", &parameters, &PyDict_Type, &methods->indexes,
                            &methods->positional, &PyDict_Type, &methods->expected, &methods->tags,
                            &methods->nothing, &constructs, &compares);
    for (Py_ssize_t i = 0; is_read && i < count; i++)
        is_read =
            read_parameter(PyTuple_GET_ITEM(parameters, i), cls, &methods->parameters[i]) == 0;
    int status =
        is_read ? PyObject_SetAttr((PyObject *)cls, attribute_name, (PyObject *)methods) : -1;
    Py_DECREF(methods);
    if (status < 0) return NULL;
    /* A subclass inherits none of these slots, and CPython resets the last if `__eq__` is assigned.
     */
    if (constructs) cls->tp_vectorcall = construct;
    if (constructs && cls->tp_alloc == PyType_GenericAlloc) cls->tp_alloc = allocate;
    if (compares && cls->tp_richcompare != compare) {
        compare_by_methods = cls->tp_richcompare;
        cls->tp_richcompare = compare;
    }
    Py_RETURN_NONE;
}

static int methods_traverse(FastMethods *methods, visitproc visit, void *arg) {
    Py_VISIT(methods->described);
    Py_VISIT(methods->handles);
    return 0;
}

static void methods_dealloc(FastMethods *methods) {
    PyObject_GC_UnTrack(methods);
    Py_XDECREF(methods->described);
    Py_XDECREF(methods->handles);
    PyObject_GC_Del(methods);
}

/* A class that cloudpickle copies gets None here, and so uses attrs' methods. */
static PyObject *methods_reduce(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(ignored)) {
    return Py_BuildValue("O()", Py_TYPE(Py_None));
}

static PyMethodDef pickling[] = {{"__reduce__", methods_reduce, METH_NOARGS, NULL}, {0}};

static PyTypeObject FastMethodsType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "reflectfb._engine._native_classes.FastMethods",
    .tp_basicsize = offsetof(FastMethods, parameters),
    .tp_itemsize = sizeof(Parameter),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_traverse = (traverseproc)methods_traverse,
    .tp_dealloc = (destructor)methods_dealloc,
    .tp_methods = pickling,
};

static PyObject *keep_for_all_threads(PyObject *Py_UNUSED(module), PyObject *object) {
    return Py_NewRef(for_all_threads(object));
}

static PyMethodDef functions[] = {
    {"install", install, METH_VARARGS, NULL},
    {"for_all_threads", keep_for_all_threads, METH_O, NULL},
    {0},
};

static int execute(PyObject *Py_UNUSED(module)) {
    memset(recent, 0, sizeof recent);
    attribute_name = PyUnicode_InternFromString("__reflectfb_methods__");
    return attribute_name ? PyType_Ready(&FastMethodsType) : -1;
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "reflectfb._engine._native_classes",
    .m_methods = functions,
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, execute}, NEEDS_NO_GIL, {0}},
};

PyMODINIT_FUNC PyInit__native_classes(void) { return PyModuleDef_Init(&definition); }
