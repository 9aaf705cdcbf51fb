/* The texts of a `Decimal` that no context can change or refuse, for buffers and for JSON. */
#ifndef REFLECTFB_DECIMALS_H
#define REFLECTFB_DECIMALS_H

#include "cpython.h"

/* `Decimal` takes a text of this length on every platform. */
#define LONGEST_PLAIN_DECIMAL 1000

/* Whether the text is digits, with at most a minus before them and one point. */
static inline bool is_plain_decimal(PyObject *text) {
    if (!is_ascii_text(text) || PyUnicode_GET_LENGTH(text) > LONGEST_PLAIN_DECIMAL) return false;
    const char *at = PyUnicode_DATA(text), *end = at + PyUnicode_GET_LENGTH(text);
    if (*at == '-') at++;
    if (!Py_ISDIGIT(*at)) return false;
    while (Py_ISDIGIT(*at)) at++;
    if (*at == '.') at++;
    while (Py_ISDIGIT(*at)) at++;
    return at == end;
}

/* NULL, perhaps with an exception, unless the value has exactly this class and a plain text. */
static inline PyObject *spell_decimal(PyTypeObject *cls, PyObject *value) {
    PyObject *text = Py_IS_TYPE(value, cls) ? PyObject_Str(value) : NULL;
    /* The thread's context decides the case of an exponent's letter. */
    if (text && !is_plain_decimal(text)) Py_CLEAR(text);
    return text;
}

#endif
