/* Comparing instances with the bytes that they were read from, and patching those bytes. */
#ifndef REFLECTFB_COMPARE_H
#define REFLECTFB_COMPARE_H

#include "origins.h"
#include "output.h"
#include "region.h"

/* A `compare.Comparison`. */
typedef struct {
    PyObject *source;
    PyObject *equal_source; /* The last other source that had the same bytes; held, or NULL. */
    Pos written;
    uint8_t *explained;
    bool is_converted;
} Comparison;

/* compare.c */
PyObject *compare_root(Comparison *comparison, Region *region, const Place *place,
                       PyObject *instance);
int forget_bad_value(void);

/* compare_inline.c */
PyObject *packed_value(Node *node, PyObject *value);
PyObject *packed_elements(Node *vector, PyObject *value, Payload *payload);
int inline_differs(Node *node, const uint8_t *packed, const uint8_t *stored, Pos size,
                   uint8_t *target);

/* new_fields.c. `changes` is what the comparison of `old` gave. NULL with no exception declines. */
PyObject *with_new_fields(const Region *old, const Place *root, Pos prefix_size, PyObject *record,
                          PyObject *changes);

/* patch.c. `region` is open on `data`. */
PyObject *patch_root(Region *region, PyObject *data, const Place *place, PyObject *instance,
                     PyObject *source, const WriteOptions *options, bool may_grow);

/* The slot that a key of a table's changes names. Users' code can reach that dict, so NULL is
 * possible. */
INLINE const Slot *changed_slot(const Node *node, PyObject *key) {
    Pos index = as_position(key);
    return index < 0 || index >= node->slots_end - node->slots ? NULL : &node->slots[index];
}

/* A list or a tuple of a vector's elements, which are not inline. */
INLINE PyObject *elements_of(Node *vector, PyObject *value) {
    bool is_exact = PyList_CheckExact(value) || PyTuple_CheckExact(value);
    PyObject *items = is_exact ? steady(value) : coerce(vector, value);
    if (items && !is_exact) Py_SETREF(items, PySequence_Tuple(items));
    return items;
}

/* A new reference. Users' code may have shortened the list meanwhile. */
INLINE PyObject *element_at(PyObject *items, Pos index) {
    return Py_NewRef(index < Py_SIZE(items) ? PySequence_Fast_ITEMS(items)[index] : shared.missing);
}

/* A new reference. `record` is an instance of the class that the slot belongs to. */
INLINE PyObject *field_of(PyObject *record, const Slot *slot) {
    PyObject *value = slot->storage ? slot_value(record, slot->storage) : NULL;
    return value ? value : attribute(record, slot);
}

#endif
