/* Reads the origins of instances, and their sources: see _runtime/origins.py and sources.py.
 *
 * Python code can store anything in those slots, so every type is checked. A source is frozen, so
 * its attributes last as long as it does. */
#ifndef REFLECTFB_ORIGINS_H
#define REFLECTFB_ORIGINS_H

#include "engine.h"

/* The attributes of a `Source`, in the order of `source_storage`. */
enum {
    SOURCE_DATA,
    SOURCE_ROOT,
    SOURCE_POSITION,
    SOURCE_PREFIX_SIZE,
    SOURCE_OPTIONS,
    SOURCE_SURROUNDED,
    SOURCE_LOST_TAIL,
    SOURCE_IS_DOCUMENT,
    SOURCE_CONTAINERS,
    SOURCE_ATTRIBUTES
};
#define SOURCE(source, attribute) STORAGE(source, source_storage[SOURCE_##attribute])

/* origins.c */
extern Py_ssize_t source_storage[SOURCE_ATTRIBUTES];
int origins_load(void);
PyObject *listed_origin(PyObject *instance);
bool was_read_elsewhere(PyObject *source, PyObject *container, Pos position);

/* -1 for anything but a position. */
INLINE Pos as_position(PyObject *number) {
    int64_t small;
    int overflow;
    if (!number || !PyLong_CheckExact(number)) return -1;
    return small_integer(number, &small) ? small : PyLong_AsLongLongAndOverflow(number, &overflow);
}

/* `origins.stored_origin` of an instance of the node's class: a peek, or NULL. It cannot fail. */
INLINE PyObject *stored_origin(const Node *node, PyObject *instance) {
    if (node->origin_storage) return peek_slot(instance, node->origin_storage);
    return PyDict_GET_SIZE(shared.listed_origins) ? listed_origin(instance) : NULL;
}

/* The source that an origin names, borrowed, or NULL if it is none or the mark of `drop_unknown`.
 */
INLINE PyObject *source_in(PyObject *origin, Pos *position) {
    if (origin && Py_IS_TYPE(origin, (PyTypeObject *)shared.source_type)) {
        *position = as_position(SOURCE(origin, POSITION));
        return origin;
    }
    if (!origin || !PyTuple_CheckExact(origin) || PyTuple_GET_SIZE(origin) != 3) return NULL;
    PyObject *source = PyTuple_GET_ITEM(origin, 0);
    *position = as_position(PyTuple_GET_ITEM(origin, 1));
    return Py_IS_TYPE(source, (PyTypeObject *)shared.source_type) ? source : NULL;
}

#endif
