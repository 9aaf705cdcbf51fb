/* Makes the quick checks of _runtime/hooks.py on a field that is kept in a slot. */
#ifndef REFLECTFB_CHECKS_H
#define REFLECTFB_CHECKS_H

#include "threads.h"

/* The items of a `hooks.Check`, and of a `checks.Test`. */
enum { CHECK_SLOT, CHECK_TEST, CHECK_LOW, CHECK_HIGH };
enum { TEST_ALLOWS_NONE, TEST_OF_LENGTH, TEST_FUNCTION, TEST_OPERANDS };

INLINE int64_t number_in(PyObject *check, int item) {
    int64_t number = 0;
    small_integer(PyTuple_GET_ITEM(check, item), &number);
    return number;
}

/* Whether the field is an int, or a string of a length, in the range that is known to pass. */
INLINE bool surely_passes(Py_ssize_t storage, PyObject *record, PyObject *check) {
    PyObject *value = peek_slot(record, storage), *test = PyTuple_GET_ITEM(check, CHECK_TEST);
    int64_t number;
    bool is_number = false;
    if (value && PyTuple_GET_ITEM(test, TEST_OF_LENGTH) != Py_True)
        is_number = PyLong_CheckExact(value) && small_integer(value, &number);
    else if (value && (is_number = is_ascii_text(value)))
        number = PyUnicode_GET_LENGTH(value);
    end_peek(value);
    return is_number && number_in(check, CHECK_LOW) <= number
           && number <= number_in(check, CHECK_HIGH);
}

/* Makes one `checks.Test`. 1 if the field passes, 0 if not, and -1 with an exception. */
INLINE int passes_test(Py_ssize_t storage, PyObject *record, PyObject *test) {
    PyObject *value = slot_value(record, storage);
    if (!value) return 0;
    if (value == Py_None) {
        Py_DECREF(value);
        return PyTuple_GET_ITEM(test, TEST_ALLOWS_NONE) == Py_True;
    }
    if (PyTuple_GET_ITEM(test, TEST_OF_LENGTH) == Py_True) {
        Py_ssize_t length = PyObject_Length(value);
        Py_SETREF(value, length < 0 ? NULL : PyLong_FromSsize_t(length));
        if (!value) return -1;
    }
    PyObject *operands = PyTuple_GET_ITEM(test, TEST_OPERANDS);
    PyObject *arguments[] = {value,
                             PyTuple_GET_SIZE(operands) ? PyTuple_GET_ITEM(operands, 0) : NULL};
    PyObject *result = PyObject_Vectorcall(PyTuple_GET_ITEM(test, TEST_FUNCTION), arguments,
                                           arguments[1] ? 2 : 1, NULL);
    int status = result == Py_True ? 1 : result ? PyObject_IsTrue(result) : -1;
    Py_XDECREF(result);
    Py_DECREF(value);
    return status;
}

#endif
