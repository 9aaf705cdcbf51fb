/* The module: `protocol.Engine`, in C. */
#include "cursors.h"
#include "output.h"
#include "fast_calls.h"

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *plan, *value, *settings, *identifier;
    Pos prefix_size;
    WriteOptions options;
    if (!PyArg_ParseTuple(arguments, "OOOSL", &plan, &value, &settings, &identifier, &prefix_size))
        return NULL;
    Node *node = write_options_from(settings, &options) < 0 ? NULL : node_of(plan);
    return node ? encode_root(node, value, &options, identifier, prefix_size) : NULL;
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *tuple) {
    PyObject *source;
    Place place;
    ReadOptions options;
    return place_from(tuple, &place, &source, &options) < 0
               ? NULL
               : decode_place(source, &place, &options);
}

static PyObject *verify(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuple, *unknown, *source;
    Place place;
    ReadOptions options;
    if (!PyArg_ParseTuple(arguments, "OO", &tuple, &unknown)) return NULL;
    Pos alignment;
    Pos end = place_from(tuple, &place, &source, &options) < 0
                  ? -1
                  : verify_place(source, &place, &options, unknown, &alignment);
    return end < 0 ? NULL : Py_BuildValue("(LL)", end, alignment);
}

static PyObject *view(PyObject *Py_UNUSED(module), PyObject *tuple) {
    PyObject *source;
    Place place;
    ReadOptions options;
    return place_from(tuple, &place, &source, &options) < 0 ? NULL
                                                            : view_place(source, &place, &options);
}

static PyObject *set_view_classes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *record, *vector;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyType_Type, &record, &PyType_Type, &vector))
        return NULL;
    Py_XSETREF(record_view_class, (PyTypeObject *)Py_NewRef(record));
    Py_XSETREF(vector_view_class, (PyTypeObject *)Py_NewRef(vector));
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"encode", encode, METH_VARARGS, NULL},
    {"decode", decode, METH_O, NULL},
    {"verify", verify, METH_VARARGS, NULL},
    {"view", view, METH_O, NULL},
    {"set_view_classes", set_view_classes, METH_VARARGS, NULL},
    {"fast_call", fast_call_new, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "reflectfb._engine._native",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module =
        shared_load() < 0 || fast_calls_load() < 0 ? NULL : PyModule_Create(&definition);
    PyTypeObject *types[] = {&NodeType, &RecordCursorType, &VectorCursorType, &CursorIteratorType,
                             &FastCallType};
    for (size_t i = 0; module && i < Py_ARRAY_LENGTH(types); i++) {
        if (PyModule_AddType(module, types[i]) < 0) Py_CLEAR(module);
    }
    if (module && PyModule_AddStringConstant(module, "NAME", "c") < 0) Py_CLEAR(module);
    return module;
}
