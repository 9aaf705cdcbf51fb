/* Converts `datetime` and `UUID` without entering Python code.
 *
 * Only values that have the exact type and are in range are taken. For all others these functions
 * return 0 or NULL with no exception set, and the adapter's own functions run. */
#include "region.h"

#include <datetime.h>

#define MICROSECONDS_PER_SECOND 1000000LL
#define MICROSECONDS_PER_DAY (86400 * MICROSECONDS_PER_SECOND)
/* The years 1 to 9999, in days from 1970. */
#define FIRST_DAY (-719162)
#define LAST_DAY 2932896

static PyObject *int_name, *is_safe_name, *half_bits;

int standard_types_load(Form form) {
    if (form == FORM_DATETIME) {
        PyDateTime_IMPORT;
        return PyDateTimeAPI ? 0 : -1;
    }
    Py_XSETREF(int_name, PyUnicode_InternFromString("int"));
    Py_XSETREF(is_safe_name, PyUnicode_InternFromString("is_safe"));
    Py_XSETREF(half_bits, PyLong_FromLong(64));
    return int_name && is_safe_name && half_bits ? 0 : -1;
}

static bool pack_datetime(PyObject *value, PyObject *epoch, uint8_t *target) {
    /* This applies the time zone, and fails if there is none. */
    PyObject *delta = PyNumber_Subtract(value, epoch);
    if (!delta) return false;
    int64_t days = PyDateTime_DELTA_GET_DAYS(delta);
    int64_t count = days * MICROSECONDS_PER_DAY
                    + PyDateTime_DELTA_GET_SECONDS(delta) * MICROSECONDS_PER_SECOND
                    + PyDateTime_DELTA_GET_MICROSECONDS(delta);
    Py_DECREF(delta);
    memcpy(target, &count, sizeof count);
    return FIRST_DAY <= days && days <= LAST_DAY;
}

static PyObject *read_datetime(PyObject *epoch, const uint8_t *at) {
    int64_t count = (int64_t)load_u64(at), rest = count % MICROSECONDS_PER_DAY;
    PyObject *delta =
        PyDelta_FromDSU((int)(count / MICROSECONDS_PER_DAY), (int)(rest / MICROSECONDS_PER_SECOND),
                        (int)(rest % MICROSECONDS_PER_SECOND));
    PyObject *value = delta ? PyNumber_Add(epoch, delta) : NULL;
    Py_XDECREF(delta);
    return value;
}

static bool pack_uuid(PyObject *value, uint8_t *target) {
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

static PyObject *read_128_bits(const uint8_t *at) {
    PyObject *high = PyLong_FromUnsignedLongLong(load_u64(at));
    PyObject *low = PyLong_FromUnsignedLongLong(load_u64(at + sizeof(uint64_t)));
    PyObject *shifted = high && low ? PyNumber_Lshift(high, half_bits) : NULL;
    PyObject *whole = shifted ? PyNumber_Or(shifted, low) : NULL;
    Py_XDECREF(high);
    Py_XDECREF(low);
    Py_XDECREF(shifted);
    return whole;
}

/* Makes the instance as unpickling does. `is_safe` is the default, which the nil UUID has. */
static PyObject *read_uuid(PyObject *nil, const uint8_t *at) {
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

/* 1 if the value is packed, 0 if it is left to the adapter, and -1 after an interrupt. */
int pack_standard(const Node *node, PyObject *value, uint8_t *target) {
    if (!Py_IS_TYPE(value, Py_TYPE(node->zero))) return 0;
    bool is_packed = node->form == FORM_DATETIME ? pack_datetime(value, node->zero, target)
                                                 : pack_uuid(value, target);
    return is_packed ? 1 : forget_error();
}

PyObject *read_standard(const Node *node, const uint8_t *at) {
    PyObject *value = (node->form == FORM_DATETIME ? read_datetime : read_uuid)(node->zero, at);
    if (!value) PyErr_Clear();
    return value;
}
