/* The sizes that _json/expansion.py compares, for data made of the exact built-in types. */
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

INLINE bool is_small(PyObject *item) {
    return PyLong_CheckExact(item) || PyFloat_CheckExact(item) || PyBool_Check(item)
           || (PyUnicode_CheckExact(item) && PyUnicode_GET_LENGTH(item) < CHARACTERS_PER_VALUE);
}

/* The next item of a dict, a list or a tuple that adds to its size, or NULL. It must be locked. */
INLINE PyObject *next_inner(PyObject *part, Py_ssize_t *position) {
    PyObject *item;
    if (PyDict_CheckExact(part)) {
        while (PyDict_Next(part, position, NULL, &item)) {
            if (!is_small(item)) return Py_NewRef(item);
        }
    } else if (PyList_CheckExact(part) || PyTuple_CheckExact(part)) {
        for (Py_ssize_t i = *position, count = Py_SIZE(part); i < count; i++) {
            if (is_small(item = PySequence_Fast_GET_ITEM(part, i))) continue;
            *position = i + 1;
            return Py_NewRef(item);
        }
    }
    return NULL;
}

INLINE double first_visit(Tally *tally, PyObject *part, double size, int depth) {
    tally->stored += size;
    for (Py_ssize_t position = 0;;) {
        PyObject *item;
        LOCKED(part, item = next_inner(part, &position));
        if (!item) return size;
        double inner = expanded_size(tally, item, depth + 1);
        Py_DECREF(item);
        if (inner == UNDECIDED) return UNDECIDED;
        size += inner;
    }
}

static double expanded_size(Tally *tally, PyObject *part, int depth) {
    Py_ssize_t own;
    if (PyUnicode_CheckExact(part)) {
        own = PyUnicode_GET_LENGTH(part) / CHARACTERS_PER_VALUE;
    } else if (PyDict_CheckExact(part)) {
        own = PyDict_GET_SIZE(part);
    } else if (PyList_CheckExact(part) || PyTuple_CheckExact(part)) {
        own = length_of(part);
    } else if (PyBytes_CheckExact(part)) {
        own = PyBytes_GET_SIZE(part) / CHARACTERS_PER_VALUE;
    } else {
        return PyMapping_Check(part) ? UNDECIDED : 0;
    }
    if (own == 0) return 0;
    if (depth > DEEPEST) return UNDECIDED;
    /* The root cannot occur again, and nor can a part that only its parent and this walk hold. */
    if (!depth || Py_REFCNT(part) == 2) return first_visit(tally, part, (double)own, depth);

    if (!tally->shared && !(tally->shared = PyDict_New())) return UNDECIDED;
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

/* False with no exception set if the Python code must count. */
bool measure(PyObject *data, Sizes *sizes) {
    Tally tally = {0, NULL};
    double size = expanded_size(&tally, data, 0);
    Py_XDECREF(tally.shared);
    /* The data itself counts as one value. */
    *sizes = (Sizes){1 + tally.stored, 1 + size};
    return size != UNDECIDED;
}
