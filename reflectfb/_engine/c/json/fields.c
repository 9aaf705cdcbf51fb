/* A record's table of fields, and building an instance from their values. */
#include "fields.h"

#include <structmember.h>

/* The offset of the slot that `descriptor` reads in instances of `cls`, or 0 if there is none. */
Py_ssize_t storage_of(PyObject *descriptor, PyObject *cls) {
    if (!Py_IS_TYPE(descriptor, &PyMemberDescr_Type) || !cls || !PyType_Check(cls)) return 0;
    PyMemberDef *member = ((PyMemberDescrObject *)descriptor)->d_member;
    bool is_inherited = PyType_IsSubtype((PyTypeObject *)cls, PyDescr_TYPE(descriptor));
    return is_inherited && member->type == T_OBJECT_EX ? member->offset : 0;
}

static int or_null(PyObject *object, void *target) {
    *(PyObject **)target = object == Py_None ? NULL : object;
    return 1;
}

static bool read_field(PyObject *source, PyObject *cls, Field *field) {
    PyObject *descriptor;
    if (!PyArg_ParseTuple(source, "UOUO&OOO&O&p", &field->attr, &descriptor, &field->key, or_null,
                          &field->tag_key, &field->convert, &field->usual, or_null, &field->dropped,
                          or_null, &field->make_default, &field->may_be_null)
        || !(field->name = PyUnicode_AsUTF8AndSize(field->key, &field->name_size)))
        return false;
    field->kind = kind_of(field->convert);
    field->storage = storage_of(descriptor, cls);
    /* A key is an identifier, so one in ASCII needs no escapes. */
    int size = snprintf(field->label, SHORT_LABEL, "\"%s\": ", field->name);
    field->label_size = size < SHORT_LABEL && PyUnicode_IS_ASCII(field->key) ? size : 0;
    return !field->tag_key
           || (field->tag_name = PyUnicode_AsUTF8AndSize(field->tag_key, &field->tag_name_size));
}

/* False if another thread got here first. */
static bool publish(Converter *self, Fields *fields) {
    bool is_first;
    LOCKED(self, is_first = !self->fields && (self->fields = fields));
    return is_first;
}

static bool add_keys(PyObject *index_by_key, const Field *field, Py_ssize_t index) {
    PyObject *number = PyLong_FromSsize_t(index);
    bool is_added =
        number && PyDict_SetItem(index_by_key, field->key, number) == 0
        && (!field->tag_key || PyDict_SetItem(index_by_key, field->tag_key, number) == 0);
    Py_XDECREF(number);
    return is_added;
}

void free_fields(Fields *fields) {
    Py_DECREF(fields->described);
    Py_XDECREF(fields->index_by_key);
    PyMem_Free(fields);
}

/* The fields are read on first use, because a table may lead back to itself. */
const Fields *read_fields(Converter *self) {
    PyObject *described = PyObject_CallNoArgs(self->describe);
    if (described) Py_SETREF(described, PySequence_Tuple(described));
    if (!described) return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(described);
    Fields *fields = PyMem_Calloc(1, sizeof(Fields) + (size_t)count * sizeof(Field));
    if (!fields) {
        Py_DECREF(described);
        return (Fields *)PyErr_NoMemory();
    }
    fields->described = described;
    fields->index_by_key = PyDict_New();
    fields->all_in_slots = !((PyTypeObject *)self->cls)->tp_dictoffset;
    fields->count = count;
    bool is_read = fields->index_by_key != NULL;
    for (Py_ssize_t i = 0; is_read && i < count; i++) {
        Field *field = &fields->items[i];
        is_read = read_field(PyTuple_GET_ITEM(described, i), self->cls, field)
                  && add_keys(fields->index_by_key, field, i);
        fields->all_in_slots &= field->storage != 0;
    }
    if (is_read && publish(self, fields)) return fields;
    free_fields(fields);
    return is_read ? fields_of(self) : NULL;
}

PyObject *attribute_by_name(const Converter *self, const Field *field, PyObject *instance) {
    PyObject *item = PyObject_GetAttr(instance, field->attr);
    if (item || !PyErr_ExceptionMatches(PyExc_AttributeError)) return item;
    PyErr_Clear();
    return Py_NewRef(self->missing);
}

static PyObject *new_instance(const Converter *self, bool all_in_slots) {
    PyTypeObject *cls = (PyTypeObject *)self->cls;
    if (all_in_slots) return cls->tp_alloc(cls, 0);
    PyObject *nothing = PyTuple_New(0);
    PyObject *instance = nothing ? PyBaseObject_Type.tp_new(cls, nothing, NULL) : NULL;
    Py_XDECREF(nothing);
    return instance;
}

INLINE bool fill_absent(Draft *draft, const Converter *self) {
    for (Py_ssize_t i = 0; i < draft->fields->count; i++) {
        const Field *field = &draft->fields->items[i];
        if (draft->values[i]) continue;
        draft->values[i] = field->make_default ? PyObject_CallNoArgs(field->make_default)
                                               : Py_NewRef(field->usual);
        if (!draft->values[i]) {
            within_key(self, field->key);
            return false;
        }
    }
    return true;
}

/* Frees the draft. If all of the data has been read, as `is_whole` says, it gives the instance. */
PyObject *finish_draft(Draft *draft, const Converter *self, bool is_whole) {
    const Fields *fields = draft->fields;
    PyObject *instance =
        is_whole && fill_absent(draft, self) ? new_instance(self, fields->all_in_slots) : NULL;
    for (Py_ssize_t i = 0, count = fields->count; i < count; i++) {
        const Field *field = &fields->items[i];
        PyObject *value = draft->values[i];
        if (instance && field->storage) {
            STORAGE(instance, field->storage) = value;
            continue;
        }
        if (instance && PyObject_GenericSetAttr(instance, field->attr, value) < 0)
            Py_CLEAR(instance);
        Py_XDECREF(value);
    }
    if (draft->values != draft->few) PyMem_Free(draft->values);
    if (instance && self->untracked && PyObject_IS_GC(instance)) PyObject_GC_UnTrack(instance);
    if (instance && self->finish) Py_SETREF(instance, PyObject_CallOneArg(self->finish, instance));
    return instance;
}

/* Takes over `value`, which may be NULL if reading it has failed. */
PyObject *new_union(const Converter *self, PyObject *member, PyObject *value) {
    if (!value) within_key(self, self->key);
    PyObject *instance = value ? new_instance(self, false) : NULL;
    if (instance) {
        STORAGE(instance, self->value_storage) = Py_NewRef(value);
        STORAGE(instance, self->tag_storage) = Py_NewRef(PyTuple_GET_ITEM(member, 0));
    }
    Py_XDECREF(value);
    return instance;
}
