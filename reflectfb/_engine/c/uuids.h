/* A `UUID` to its high and low halves and back, for buffers and for JSON.
 *
 * A file that includes this calls `load_uuid_names` first. A failure may leave an exception set. */
#ifndef REFLECTFB_UUIDS_H
#define REFLECTFB_UUIDS_H

#include "threads.h"

static LazyObject int_name, is_safe_name, half_bits;

static inline int load_uuid_names(void) {
    if (!int_name) int_name = PyUnicode_InternFromString("int");
    if (!is_safe_name) is_safe_name = PyUnicode_InternFromString("is_safe");
    if (!half_bits) half_bits = PyLong_FromLong(64);
    return int_name && is_safe_name && half_bits ? 0 : -1;
}

static inline bool pack_uuid(PyObject *value, void *target) {
    PyObject *whole = PyObject_GetAttr(value, int_name);
    PyObject *high = whole && PyLong_CheckExact(whole) ? PyNumber_Rshift(whole, half_bits) : NULL;
    if (high) {
        uint64_t halves[] = {PyLong_AsUnsignedLongLong(high), PyLong_AsUnsignedLongLongMask(whole)};
        memcpy(target, halves, sizeof halves);
    }
    Py_XDECREF(whole);
    Py_XDECREF(high);
    return high && !PyErr_Occurred();
}

static inline PyObject *read_128_bits(const void *at) {
    uint64_t halves[2];
    memcpy(halves, at, sizeof halves);
    PyObject *high = PyLong_FromUnsignedLongLong(halves[0]);
    PyObject *low = PyLong_FromUnsignedLongLong(halves[1]);
    PyObject *shifted = high && low ? PyNumber_Lshift(high, half_bits) : NULL;
    PyObject *whole = shifted ? PyNumber_Or(shifted, low) : NULL;
    Py_XDECREF(high);
    Py_XDECREF(low);
    Py_XDECREF(shifted);
    return whole;
}

/* Makes the instance as unpickling does. `is_safe` is the default, which the nil UUID has. */
static inline PyObject *read_uuid(PyObject *nil, const void *at) {
    PyObject *whole = read_128_bits(at);
    PyObject *is_safe = whole ? PyObject_GetAttr(nil, is_safe_name) : NULL;
    PyObject *value = is_safe ? PyType_GenericAlloc(Py_TYPE(nil), 0) : NULL;
    bool is_set = value && PyObject_GenericSetAttr(value, int_name, whole) == 0
                  && PyObject_GenericSetAttr(value, is_safe_name, is_safe) == 0;
    if (!is_set) Py_CLEAR(value);
    Py_XDECREF(whole);
    Py_XDECREF(is_safe);
    return value;
}

#endif
