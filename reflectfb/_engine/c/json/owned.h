/* Takes values out of users' lists, dicts and objects, which may change at any time.
 *
 * A hook can change them, and without the GIL so can another thread. So each function here looks
 * and takes a reference in one step, and no loop keeps a length or a pointer into a container. */
#ifndef REFLECTFB_JSON_OWNED_H
#define REFLECTFB_JSON_OWNED_H

#include "../cpython.h"

#ifdef Py_GIL_DISABLED
#define LOCKED(object, statement)                                                                  \
    Py_BEGIN_CRITICAL_SECTION(object);                                                             \
    statement;                                                                                     \
    Py_END_CRITICAL_SECTION()
#else
#define LOCKED(object, statement) statement
#endif

/* An item of a list or a tuple, or NULL past its end. */
INLINE PyObject *item_at(PyObject *items, Py_ssize_t index) {
    PyObject *item;
    LOCKED(items, item = index < Py_SIZE(items) ? Py_NewRef(PySequence_Fast_GET_ITEM(items, index))
                                                : NULL);
    return item;
}

INLINE Py_ssize_t length_of(PyObject *items) {
    return PyList_Check(items) ? PyList_GET_SIZE(items) : PyTuple_GET_SIZE(items);
}

INLINE bool next_entry(PyObject *dict, Py_ssize_t *position, PyObject **key, PyObject **item) {
    bool is_found;
    LOCKED(dict, is_found =
                     PyDict_Next(dict, position, key, item) && Py_NewRef(*item) && Py_NewRef(*key));
    return is_found;
}

/* NULL if the key is absent, or after a failure. */
INLINE PyObject *value_under(PyObject *dict, PyObject *key) {
#ifdef Py_GIL_DISABLED
    PyObject *value;
    PyDict_GetItemRef(dict, key, &value);
    return value;
#else
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
#endif
}

/* NULL if the slot is unset. */
INLINE PyObject *slot_value(PyObject *instance, Py_ssize_t storage) {
    PyObject *value;
    LOCKED(instance, value = Py_XNewRef(STORAGE(instance, storage)));
    return value;
}

#endif
