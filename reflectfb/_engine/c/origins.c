/* The parts of origins.h that are not worth inlining. */
#include "origins.h"

Py_ssize_t source_storage[SOURCE_ATTRIBUTES];

int origins_load(void) {
    static const char *const names[SOURCE_ATTRIBUTES] = {
        "data",       "root",      "position",    "prefix_size", "options",
        "surrounded", "lost_tail", "is_document", "containers",
    };
    for (int i = 0; i < SOURCE_ATTRIBUTES; i++) {
        if (!(source_storage[i] = named_storage(shared.source_type, names[i]))) return -1;
    }
    return 0;
}

PyObject *listed_origin(PyObject *instance) {
    PyObject *key = PyLong_FromVoidPtr(instance);
    PyObject *entry = key ? value_under(shared.listed_origins, key) : NULL;
    if (!entry) PyErr_Clear();
    bool is_entry = entry && PyTuple_CheckExact(entry) && PyTuple_GET_SIZE(entry);
    PyObject *origin = is_entry ? peek_held(PyTuple_GET_ITEM(entry, 0)) : NULL;
    Py_XDECREF(entry);
    Py_XDECREF(key);
    return origin;
}

/* Whether `Source.containers` has another position for this value. It cannot fail. */
bool was_read_elsewhere(PyObject *source, PyObject *container, Pos position) {
    bool is_source = Py_IS_TYPE(source, (PyTypeObject *)shared.source_type);
    PyObject *known = is_source ? SOURCE(source, CONTAINERS) : NULL;
    if (!known || !PyDict_CheckExact(known)) return false;
    PyObject *key = PyLong_FromVoidPtr(container);
    PyObject *entry = key ? value_under(known, key) : NULL;
    if (!entry) PyErr_Clear();
    bool is_entry = entry && PyTuple_CheckExact(entry) && PyTuple_GET_SIZE(entry) == 2;
    bool differs = !key || (is_entry && as_position(PyTuple_GET_ITEM(entry, 1)) != position);
    Py_XDECREF(entry);
    Py_XDECREF(key);
    return differs;
}
