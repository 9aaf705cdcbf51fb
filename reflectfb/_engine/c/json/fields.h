/* What the loops over tables, structs and unions share, for dicts and for text. */
#ifndef REFLECTFB_JSON_FIELDS_H
#define REFLECTFB_JSON_FIELDS_H

#include "words.h"

#define FIELDS_ON_STACK 16
#define LIKELY_FIELDS 8

/* The values of a record that is being read, by the index of their field. It owns them. */
typedef struct {
    const Fields *fields;
    PyObject **values, *few[FIELDS_ON_STACK];
    Py_ssize_t next; /* The field after the one that was read last. */
} Draft;

/* fields.c */
Py_ssize_t storage_of(PyObject *descriptor, PyObject *cls);
COLD const Fields *read_fields(Converter *self);
void free_fields(Fields *fields);
PyObject *attribute_by_name(const Converter *self, const Field *field, PyObject *instance);
PyObject *finish_draft(Draft *draft, const Converter *self, bool is_whole);
PyObject *new_union(const Converter *self, PyObject *member, PyObject *value);

/* plain_records.c */
Attempt unstructure_record, unstructure_union, structure_record, structure_union;
int is_dropped(const Field *field, PyObject *data);
int validate_record(const Converter *self, PyObject *record);
PyObject *known_member(const Converter *self, PyObject *tag);
PyObject *split_union(const Converter *self, PyObject *value, PyObject **tag, PyObject **held);
int read_entries(const Converter *self, Draft *draft, PyObject *data, int depth);

INLINE const Fields *fields_of(Converter *self) {
    const Fields *fields = self->fields;
    return fields ? fields : read_fields(self);
}

INLINE PyObject *get_attribute(const Converter *self, const Field *field, PyObject *instance) {
    PyObject *item = field->storage ? slot_value(instance, field->storage) : NULL;
    return item ? item : attribute_by_name(self, field, instance);
}

/* This needs no reference to a default, whose count all threads would share. */
INLINE bool holds_usual(const Field *field, PyObject *instance) {
    return field->storage && ATOMIC_STORAGE(instance, field->storage) == field->usual;
}

INLINE bool is_within_limit(const Converter *self, int depth) {
    return !self->is_table || depth < self->max_depth;
}

INLINE bool is_common_record(const Converter *self, PyObject *value, int depth) {
    return (PyObject *)Py_TYPE(value) == self->cls && is_within_limit(self, depth);
}

/* After a success the caller must call `finish_draft`. */
INLINE int start_draft(Draft *draft, Converter *self) {
    if (!(draft->fields = fields_of(self))) return -1;
    size_t count = (size_t)draft->fields->count;
    draft->next = 0;
    for (int i = 0; i < FIELDS_ON_STACK; i++) draft->few[i] = NULL;
    draft->values = count > FIELDS_ON_STACK ? PyMem_Calloc(count, sizeof(PyObject *)) : draft->few;
    return draft->values || PyErr_NoMemory() ? 0 : -1;
}

/* Keys mostly come in the order of the fields, so those from `next` to here are tried first. */
INLINE Py_ssize_t end_of_likely(const Draft *draft) {
    return Py_MIN(draft->next + LIKELY_FIELDS, draft->fields->count);
}

/* The index of the field that has this key or tag key; -1 if there is none, or after a failure. */
INLINE Py_ssize_t find_field(const Draft *draft, PyObject *key) {
    if (PyUnicode_CheckExact(key) && PyUnicode_IS_ASCII(key)) {
        Py_ssize_t size = PyUnicode_GET_LENGTH(key), end = end_of_likely(draft);
        for (Py_ssize_t i = draft->next; i < end; i++) {
            const Field *field = &draft->fields->items[i];
            if (field->name_size == size && are_same(field->name, PyUnicode_DATA(key), size))
                return i;
        }
    }
    PyObject *number = PyDict_GetItemWithError(draft->fields->index_by_key, key);
    return number ? PyLong_AsSsize_t(number) : -1;
}

#endif
