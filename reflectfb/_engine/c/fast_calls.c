/* Stand-ins for the public `encode`, `decode`, `verify` and `view`.
 *
 * Entering a Python function costs as much as a small message does. A fast call serves calls
 * without options whose class has been used before, and passes all others to that function. */
#include "fast_calls.h"

#include "cursors.h"
#include "output.h"

#include <stddef.h>

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *function, *attributes;
} FastCall;

static ReadOptions default_read_options;
static WriteOptions default_write_options;
static PyObject *root_plan_name, *root_node_name;
static Py_ssize_t report_end, report_unknown;

static Py_ssize_t report_storage(const char *name) {
    PyTypeObject *cls = (PyTypeObject *)shared.report_type;
    Py_ssize_t storage = storage_of(PyDict_GetItemString(cls->tp_dict, name), cls);
    if (!storage) PyErr_Format(PyExc_ImportError, "Report has no slot %s", name);
    return storage;
}

int fast_calls_load(void) {
    bool loaded = read_options_from(shared.default_read_options, &default_read_options) == 0
                  && write_options_from(shared.default_write_options, &default_write_options) == 0
                  && (report_end = report_storage("end"))
                  && (report_unknown = report_storage("unknown"))
                  && (root_plan_name = PyUnicode_InternFromString("__reflectfb_root__"))
                  && (root_node_name = PyUnicode_InternFromString("__reflectfb_node__"));
    return loaded ? 0 : -1;
}

static COLD PyObject *remember_root_node(PyTypeObject *cls) {
    PyObject *plan = PyDict_GetItem(cls->tp_dict, root_plan_name);
    Node *node = plan ? node_of(plan) : NULL;
    if (node && node_prepare(node) == 0 && node->cls == cls
        && PyObject_SetAttr((PyObject *)cls, root_node_name, (PyObject *)node) == 0) {
        return (PyObject *)node;
    }
    /* The function meets the same problem, and reports it. */
    PyErr_Clear();
    return NULL;
}

/* A new reference to the node of a class that has been a root before, or NULL. */
INLINE Node *root_node(PyObject *object) {
    PyTypeObject *cls = (PyTypeObject *)object;
    if (!PyType_Check(object) || !PyType_HasFeature(cls, Py_TPFLAGS_HEAPTYPE)) return NULL;
    /* This goes through the interpreter's cache. It may find the node of a base class. */
    PyObject *node = _PyType_Lookup(cls, root_node_name);
    if (UNLIKELY(!node || !Py_IS_TYPE(node, &NodeType) || ((Node *)node)->cls != cls))
        node = remember_root_node(cls);
    return (Node *)Py_XNewRef(node);
}

/* Where the root table lies if the header is sound, and else 0. */
INLINE Pos sound_root(const Node *node, PyObject *source) {
    bool is_bytes = PyBytes_CheckExact(source);
    if (!is_bytes && !PyByteArray_CheckExact(source)) return 0;
    const uint8_t *data =
        (uint8_t *)(is_bytes ? PyBytes_AS_STRING(source) : PyByteArray_AS_STRING(source));
    Pos size = Py_SIZE(source), offset = size < SMALLEST_BUFFER ? 0 : load_u32(data);
    if (!offset || offset >= size || offset > LARGEST_OFFSET) return 0;
    bool is_marked =
        !PyBytes_GET_SIZE(node->identifier)
        || memcmp(data + OFFSET_SIZE, PyBytes_AS_STRING(node->identifier), IDENTIFIER_SIZE) == 0;
    return is_marked ? offset : 0;
}

static PyObject *call_encode(PyObject *self, PyObject *const *arguments, size_t count,
                             PyObject *keywords) {
    Node *node = PyVectorcall_NARGS(count) == 1 && !keywords
                     ? root_node((PyObject *)Py_TYPE(arguments[0]))
                     : NULL;
    if (!node) return PyObject_Vectorcall(((FastCall *)self)->function, arguments, count, keywords);
    PyObject *result = encode_root(node, arguments[0], &default_write_options, node->identifier, 0);
    Py_DECREF(node);
    return result;
}

typedef PyObject *(*ReadPlace)(PyObject *source, const Place *place, const ReadOptions *options);

INLINE PyObject *call_read(ReadPlace read, PyObject *self, PyObject *const *arguments, size_t count,
                           PyObject *keywords) {
    Node *node =
        read && PyVectorcall_NARGS(count) == 2 && !keywords ? root_node(arguments[0]) : NULL;
    Place root = {
        .node = node, .end = LLONG_MAX, .position = node ? sound_root(node, arguments[1]) : 0};
    PyObject *result =
        root.position ? read(arguments[1], &root, &default_read_options) : Py_NotImplemented;
    Py_XDECREF(node);
    return result != Py_NotImplemented
               ? result
               : PyObject_Vectorcall(((FastCall *)self)->function, arguments, count, keywords);
}

/* The report on a buffer that has no unknown field and no tail; for others a borrowed
 * NotImplemented. */
static PyObject *empty_report(PyObject *source, const Place *root, const ReadOptions *options) {
    if (!PyBytes_CheckExact(source)) return Py_NotImplemented;
    Pos alignment, end = verify_place(source, root, options, NULL, &alignment);
    if (end < 0 && !PyErr_ExceptionMatches(PyExc_NotImplementedError)) return NULL;
    if (end < 0) PyErr_Clear();
    const uint8_t *data = (const uint8_t *)PyBytes_AS_STRING(source);
    if (end < 0 || !is_padding(data, end, Py_SIZE(source))) return Py_NotImplemented;
    PyObject *report = PyType_GenericAlloc((PyTypeObject *)shared.report_type, 0);
    if (report
        && !((STORAGE(report, report_end) = PyLong_FromSsize_t(Py_SIZE(source)))
             && (STORAGE(report, report_unknown) = PyList_New(0)))) {
        Py_CLEAR(report);
    }
    return report;
}

static PyObject *call_verify(PyObject *self, PyObject *const *arguments, size_t count,
                             PyObject *keywords) {
    return call_read(empty_report, self, arguments, count, keywords);
}

static PyObject *call_decode(PyObject *self, PyObject *const *arguments, size_t count,
                             PyObject *keywords) {
    return call_read(decode_place, self, arguments, count, keywords);
}

static PyObject *call_view(PyObject *self, PyObject *const *arguments, size_t count,
                           PyObject *keywords) {
    return call_read(record_view_class ? view_place : NULL, self, arguments, count, keywords);
}

PyObject *fast_call_new(PyObject *Py_UNUSED(module), PyObject *function) {
    PyObject *name = PyObject_GetAttrString(function, "__name__");
    FastCall *fast_call = name ? (FastCall *)PyType_GenericAlloc(&FastCallType, 0) : NULL;
    if (fast_call) {
        fast_call->function = Py_NewRef(function);
        fast_call->call = PyUnicode_CompareWithASCIIString(name, "encode") == 0   ? call_encode
                          : PyUnicode_CompareWithASCIIString(name, "decode") == 0 ? call_decode
                          : PyUnicode_CompareWithASCIIString(name, "verify") == 0 ? call_verify
                                                                                  : call_view;
    }
    Py_XDECREF(name);
    return (PyObject *)fast_call;
}

static int fast_call_traverse(FastCall *fast_call, visitproc visit, void *arg) {
    Py_VISIT(fast_call->function);
    Py_VISIT(fast_call->attributes);
    return 0;
}

static void fast_call_dealloc(FastCall *fast_call) {
    PyObject_GC_UnTrack(fast_call);
    Py_XDECREF(fast_call->function);
    Py_XDECREF(fast_call->attributes);
    PyObject_GC_Del(fast_call);
}

/* It prints, pickles and binds as its function does, which also makes `help` treat it as one. */
static PyObject *fast_call_repr(FastCall *fast_call) { return PyObject_Repr(fast_call->function); }

static PyObject *fast_call_reduce(PyObject *fast_call, PyObject *Py_UNUSED(ignored)) {
    return PyObject_GetAttrString(fast_call, "__name__");
}

static PyObject *fast_call_bind(PyObject *fast_call, PyObject *instance,
                                PyObject *Py_UNUSED(owner)) {
    return instance && instance != Py_None ? PyMethod_New(fast_call, instance)
                                           : Py_NewRef(fast_call);
}

PyTypeObject FastCallType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "reflectfb._engine._native.FastCall",
    .tp_basicsize = sizeof(FastCall),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL
                | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(FastCall, call),
    .tp_dictoffset = offsetof(FastCall, attributes),
    .tp_call = PyVectorcall_Call,
    .tp_traverse = (traverseproc)fast_call_traverse,
    .tp_dealloc = (destructor)fast_call_dealloc,
    .tp_repr = (reprfunc)fast_call_repr,
    .tp_descr_get = fast_call_bind,
    .tp_methods = (PyMethodDef[]){{"__reduce__", fast_call_reduce, METH_NOARGS, NULL}, {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "__dict__", .get = PyObject_GenericGetDict}, {0}},
};
