/* The iterator of `read_each`. A generator would add a fifth to the time of a small record. */
#include "logs.h"

#define MOST_KEYWORDS 8

typedef struct {
    PyObject_HEAD
    /* The arguments of `read_each`, which own the five objects below. */
    PyObject *given;
    PyObject *read, *cls, *data, *bounds, *failed;
    PyObject *keyword_names, *keyword_values;
    Py_ssize_t largest_copy;
    ATOMIC(Py_ssize_t) row;
} Each;

PyObject *read_each(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *keywords;
    Each *each = (Each *)PyType_GenericAlloc(&EachType, 0);
    if (!each) return NULL;
    each->given = Py_NewRef(arguments);
    bool is_ready = PyArg_ParseTuple(arguments, "OOO!OO!nO", &each->read, &each->cls, &PyDict_Type,
                                     &keywords, &each->data, &PyMemoryView_Type, &each->bounds,
                                     &each->largest_copy, &each->failed)
                    && (each->keyword_names = PySequence_Tuple(keywords))
                    && (each->keyword_values = PyDict_Values(keywords));
    if (is_ready && PyDict_GET_SIZE(keywords) <= MOST_KEYWORDS) return (PyObject *)each;
    Py_DECREF(each);
    return is_ready ? PyErr_Format(PyExc_TypeError, "too many keywords") : NULL;
}

INLINE PyObject *record_at(Each *each, Py_ssize_t start, Py_ssize_t end) {
    if (PyMemoryView_Check(each->data)) {
        const char *data = PyMemoryView_GET_BUFFER(each->data)->buf;
        return end - start <= each->largest_copy
                   ? PyBytes_FromStringAndSize(data + start, end - start)
                   : PySequence_GetSlice(each->data, start, end);
    }
    PyObject *size = PyLong_FromSsize_t(end - start);
    PyObject *record = size ? PyObject_CallOneArg(each->data, size) : NULL;
    Py_XDECREF(size);
    if (record == Py_None) Py_CLEAR(record);
    return record;
}

/* NULL with no exception ends the iteration. */
static PyObject *read_one(Each *each, Py_ssize_t start, Py_ssize_t end) {
    PyObject *record = record_at(each, start, end);
    if (!record) return NULL;
    PyObject *arguments[2 + MOST_KEYWORDS] = {each->cls, record};
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(each->keyword_values); i++)
        arguments[2 + i] = PyList_GET_ITEM(each->keyword_values, i);
    PyObject *value = PyObject_Vectorcall(each->read, arguments, 2, each->keyword_names);
    Py_DECREF(record);
    return value;
}

/* Hands the current exception to `failed`, which may raise it again. */
static COLD int pass_on_error(Each *each, Py_ssize_t row) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    PyObject *result = PyObject_CallFunction(each->failed, "On", error, row);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static PyObject *each_next(Each *each) {
    const Py_buffer *bounds = PyMemoryView_GET_BUFFER(each->bounds);
    const Pos *ends = bounds->buf;
    for (Py_ssize_t row; (row = each->row++) + 1 < bounds->len / (Py_ssize_t)sizeof(Pos);) {
        PyObject *value = read_one(each, (Py_ssize_t)ends[row], (Py_ssize_t)ends[row + 1]);
        if (value || !PyErr_Occurred() || pass_on_error(each, row) < 0) return value;
    }
    return NULL;
}

static int each_traverse(Each *each, visitproc visit, void *arg) {
    Py_VISIT(each->given);
    Py_VISIT(each->keyword_values);
    return 0;
}

static void each_dealloc(Each *each) {
    PyObject_GC_UnTrack(each);
    Py_XDECREF(each->given);
    Py_XDECREF(each->keyword_names);
    Py_XDECREF(each->keyword_values);
    PyObject_GC_Del(each);
}

PyTypeObject EachType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "reflectfb._engine._native_logs.Each",
    .tp_basicsize = sizeof(Each),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)each_next,
    .tp_traverse = (traverseproc)each_traverse,
    .tp_dealloc = (destructor)each_dealloc,
};
