/* Dicts with string keys, sets of strings or integers, and inner lists, to plain data and from it.
 *
 * The results and the errors are those of _json/python_types.py. An entry and an inner list are
 * stored in tables, which count towards the depth. */
#include "json.h"

/* Whether each item has exactly this class, and is no string that the `errors` option may change.
 */
static bool are_plain(PyObject *list, PyTypeObject *cls) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(list); i++) {
        PyObject *item = PyList_GET_ITEM(list, i);
        if (!Py_IS_TYPE(item, cls) || (cls == &PyUnicode_Type && has_surrogate(item))) return false;
    }
    return true;
}

PyObject *convert_map(Converter *self, PyObject *value, int depth) {
    if (!PyDict_CheckExact(value) || depth >= self->max_depth) return NULL;
    /* Hooks and other threads cannot change a copy. */
    PyObject *copy = PyDict_Copy(value), *keys = copy ? PyDict_Keys(copy) : NULL;
    bool is_common = keys && are_plain(keys, &PyUnicode_Type)
                     && (self->kind == KIND_DATA_TO_MAP || PyList_Sort(keys) == 0);
    PyObject *result = is_common ? PyDict_New() : NULL, *key;
    for (Py_ssize_t i = 0; result && (key = item_at(keys, i)); i++) {
        PyObject *item = PyObject_GetItem(copy, key);
        if (item) Py_SETREF(item, convert(self->element, item, depth + 1));
        if (!item) within_key(self, key);
        if (!item || PyDict_SetItem(result, key, item) < 0) Py_CLEAR(result);
        Py_XDECREF(item);
        Py_DECREF(key);
    }
    Py_XDECREF(keys);
    Py_XDECREF(copy);
    return result;
}

/* For a set, `element` converts the whole list. In writing, `cls` is the class of the items. */
PyObject *unstructure_set(Converter *self, PyObject *value, int depth) {
    PyObject *items = PyAnySet_CheckExact(value) ? PySequence_List(value) : NULL;
    bool is_common =
        items && are_plain(items, (PyTypeObject *)self->cls) && PyList_Sort(items) == 0;
    PyObject *data = is_common ? convert(self->element, items, depth) : NULL;
    Py_XDECREF(items);
    return data;
}

/* Takes over `items`, which may be NULL. `finish` reports an item that is repeated. */
PyObject *finish_set(const Converter *self, PyObject *items) {
    if (!items) return NULL;
    PyObject *set =
        self->cls == (PyObject *)&PySet_Type ? PySet_New(items) : PyFrozenSet_New(items);
    if (set && PySet_GET_SIZE(set) != PyObject_Length(items))
        Py_SETREF(set, PyObject_CallOneArg(self->finish, items));
    Py_DECREF(items);
    return set;
}

PyObject *structure_set(Converter *self, PyObject *data, int depth) {
    return PyList_CheckExact(data) ? finish_set(self, convert(self->element, data, depth)) : NULL;
}

PyObject *convert_inner_list(Converter *self, PyObject *value, int depth) {
    return is_common_inner_list(self, value, depth) ? convert(self->element, value, depth + 1)
                                                    : NULL;
}
