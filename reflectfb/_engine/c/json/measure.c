/* Two counts over plain data. No Python code runs and no container is allocated during either
 * walk, so the data cannot change. */
#include "json.h"

#define CHARACTERS_PER_VALUE 64
/* Data that nests deeper, as data that contains itself does, is left to the Python code. */
#define DEEPEST 200
#define UNDECIDED (-1.0)

typedef struct {
    double stored;
    PyObject *shared; /* The expanded size of each part that may occur again, by its address. */
} Tally;

static double expanded_size(Tally *tally, PyObject *part, int depth);

static bool add_inner(Tally *tally, PyObject *item, int depth, double *size) {
    if (PyLong_CheckExact(item) || PyFloat_CheckExact(item)) return true;
    double inner = expanded_size(tally, item, depth + 1);
    *size += inner;
    return inner != UNDECIDED;
}

static double first_visit(Tally *tally, PyObject *part, double size, int depth) {
    tally->stored += size;
    if (PyDict_CheckExact(part)) {
        PyObject *item;
        for (Py_ssize_t position = 0; PyDict_Next(part, &position, NULL, &item);) {
            if (!add_inner(tally, item, depth, &size)) return UNDECIDED;
        }
    } else if (PyList_CheckExact(part) || PyTuple_CheckExact(part)) {
        PyObject **items = PySequence_Fast_ITEMS(part);
        for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(part); i++) {
            if (!add_inner(tally, items[i], depth, &size)) return UNDECIDED;
        }
    }
    return size;
}

static double expanded_size(Tally *tally, PyObject *part, int depth) {
    Py_ssize_t own;
    if (PyUnicode_CheckExact(part)) {
        own = PyUnicode_GET_LENGTH(part) / CHARACTERS_PER_VALUE;
    } else if (PyDict_CheckExact(part)) {
        own = PyDict_GET_SIZE(part);
    } else if (PyList_CheckExact(part) || PyTuple_CheckExact(part)) {
        own = PySequence_Fast_GET_SIZE(part);
    } else if (PyBytes_CheckExact(part)) {
        own = PyBytes_GET_SIZE(part) / CHARACTERS_PER_VALUE;
    } else {
        return PyMapping_Check(part) ? UNDECIDED : 0;
    }
    if (own == 0) return 0;
    if (depth > DEEPEST) return UNDECIDED;
    /* A part with one reference has one parent, so it cannot occur again. */
    if (Py_REFCNT(part) == 1) return first_visit(tally, part, (double)own, depth);

    PyObject *address = PyLong_FromVoidPtr(part);
    if (!address) return UNDECIDED;
    PyObject *known = PyDict_GetItemWithError(tally->shared, address);
    double size = known ? PyFloat_AS_DOUBLE(known) : first_visit(tally, part, (double)own, depth);
    if (!known && size != UNDECIDED) {
        PyObject *number = PyFloat_FromDouble(size);
        if (!number || PyDict_SetItem(tally->shared, address, number) < 0) size = UNDECIDED;
        Py_XDECREF(number);
    }
    Py_DECREF(address);
    return size;
}

/* The sizes that _json/expansion.py compares, for data made of the exact built-in types. */
PyObject *measure(PyObject *Py_UNUSED(module), PyObject *data) {
    /* The data itself counts as one value. */
    Tally tally = {1, PyDict_New()};
    if (!tally.shared) return NULL;
    double size = expanded_size(&tally, data, 0);
    Py_DECREF(tally.shared);
    if (size == UNDECIDED) return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    return Py_BuildValue("(Ld)", (long long)tally.stored, 1 + size);
}

static int add_colons(PyObject *data, bool in_strings, Py_ssize_t *count) {
    if (in_strings && PyUnicode_CheckExact(data)) {
        Py_ssize_t end = PyUnicode_GET_LENGTH(data), at = -1;
        while ((at = PyUnicode_FindChar(data, ':', at + 1, end, 1)) >= 0) ++*count;
        return at == -1 ? 0 : -1;
    }
    bool is_dict = PyDict_CheckExact(data);
    if (!is_dict && !PyList_CheckExact(data)) return 0;
    if (Py_EnterRecursiveCall("")) return -1;
    int status = 0;
    PyObject *key, *item;
    for (Py_ssize_t at = 0; is_dict && status == 0 && PyDict_Next(data, &at, &key, &item);
         ++*count) {
        status = add_colons(key, in_strings, count) < 0 ? -1 : add_colons(item, in_strings, count);
    }
    for (Py_ssize_t i = 0; !is_dict && status == 0 && i < PyList_GET_SIZE(data); i++) {
        item = PyList_GET_ITEM(data, i);
        if (!PyLong_CheckExact(item)) status = add_colons(item, in_strings, count);
    }
    Py_LeaveRecursiveCall();
    return status;
}

PyObject *count_colons(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *data;
    int in_strings;
    Py_ssize_t count = 0;
    if (!PyArg_ParseTuple(arguments, "Op", &data, &in_strings)) return NULL;
    return add_colons(data, in_strings, &count) < 0 ? NULL : PyLong_FromSsize_t(count);
}
