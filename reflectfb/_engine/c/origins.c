/* The parts of origins.h that are not worth inlining. */
#include "origins.h"

Py_ssize_t source_storage[SOURCE_ATTRIBUTES];

int origins_load(void) {
    static const char *const names[SOURCE_ATTRIBUTES] = {
        "data",    "root",       "position",  "prefix_size",
        "options", "surrounded", "lost_tail", "is_document",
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
