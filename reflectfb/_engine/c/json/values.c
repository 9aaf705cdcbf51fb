/* The common cases of scalars, strings and lists. Most are the same in both directions. */
#include "json.h"

#define ITEMS_BETWEEN_SIGNAL_CHECKS 65536

PyObject *convert_bool(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    return PyBool_Check(value) ? Py_NewRef(value) : NULL;
}

PyObject *convert_integer(Converter *self, PyObject *value, int Py_UNUSED(depth)) {
    int64_t number;
    if (is_common_integer(self, value, &number)) return Py_NewRef(value);
    if (!PyLong_CheckExact(value)) return NULL;
    unsigned long long large = PyLong_AsUnsignedLongLong(value);
    bool fits = !PyErr_Occurred() && large <= self->high;
    PyErr_Clear();
    return fits ? Py_NewRef(value) : NULL;
}

PyObject *convert_string(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    return PyUnicode_CheckExact(value) && !has_surrogate(value) ? Py_NewRef(value) : NULL;
}

PyObject *convert_known(Converter *self, PyObject *value, int Py_UNUSED(depth)) {
    if ((PyObject *)Py_TYPE(value) != self->cls) return NULL;
    return value_under(self->known, value);
}

PyObject *convert_list(Converter *self, PyObject *value, int depth) {
    if (!is_common_list(self, value)) return NULL;
    /* Converting a copy in place keeps the result a valid list at all times. */
    PyObject *result = PyList_CheckExact(value) ? PyList_GetSlice(value, 0, PY_SSIZE_T_MAX)
                                                : PySequence_List(value);
    Kind kind = kind_of(self->element);
    for (Py_ssize_t i = 0; result && i < PyList_GET_SIZE(result); i++) {
        if (stays_as_it_is(self->element, kind, PyList_GET_ITEM(result, i))) continue;
        PyObject *item = Py_NewRef(PyList_GET_ITEM(result, i));
        bool is_interrupted = (i + 1) % ITEMS_BETWEEN_SIGNAL_CHECKS == 0 && PyErr_CheckSignals();
        PyObject *converted = is_interrupted ? NULL : convert(self->element, item, depth);
        if (!converted) within_index(self, i);
        if (converted == item) {
            Py_DECREF(converted);
        } else if (!converted || PyList_SetItem(result, i, converted) < 0) {
            Py_CLEAR(result);
        }
        Py_DECREF(item);
    }
    if (result && self->finish) Py_SETREF(result, PyObject_CallOneArg(self->finish, result));
    return result;
}

/* A list of ints from 0 to 255, as bytes. No Python code runs here, so the list stays locked. */
static PyObject *as_bytes(const Converter *self, PyObject *value) {
    if (!is_common_list(self, value)) return NULL;
    Py_ssize_t count = PySequence_Fast_GET_SIZE(value);
    PyObject **items = PySequence_Fast_ITEMS(value);
    PyObject *result = PyBytes_FromStringAndSize(NULL, count);
    if (!result) return NULL;
    unsigned char *bytes = (unsigned char *)PyBytes_AS_STRING(result);
    for (Py_ssize_t i = 0; i < count; i++) {
        int overflow;
        long number =
            PyLong_CheckExact(items[i]) ? PyLong_AsLongAndOverflow(items[i], &overflow) : -1;
        if (number < 0 || number > UINT8_MAX) {
            Py_DECREF(result);
            return NULL;
        }
        bytes[i] = (unsigned char)number;
    }
    return result;
}

PyObject *convert_bytes(Converter *self, PyObject *value, int Py_UNUSED(depth)) {
    PyObject *result;
    LOCKED(value, result = as_bytes(self, value));
    if (result && self->finish) Py_SETREF(result, PyObject_CallOneArg(self->finish, result));
    return result;
}
