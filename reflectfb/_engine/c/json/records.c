/* Tables, structs and unions, in both directions. The loops follow `_entries` in
 * _json/unstructure.py and `RecordReader` in _json/records.py, step for step. */
#include "json.h"

#include <math.h>
#include <structmember.h>

#define FIELDS_TRIED_FIRST 8
#define FIELDS_ON_STACK 8
#define STORAGE(instance, offset) (*(PyObject **)((char *)(instance) + (offset)))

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

static int read_field(PyObject *source, PyObject *cls, Field *field, Py_ssize_t index,
                      PyObject *index_by_key) {
    PyObject *descriptor;
    if (!PyArg_ParseTuple(source, "UOUO&OOO&O&p", &field->attr, &descriptor, &field->key, or_null,
                          &field->tag_key, &field->convert, &field->usual, or_null, &field->dropped,
                          or_null, &field->stand_in, &field->may_be_null))
        return -1;
    field->recent_key = NULL;
    field->storage = storage_of(descriptor, cls);
    PyObject *number = PyLong_FromSsize_t(index);
    bool is_added =
        number && PyDict_SetItem(index_by_key, field->key, number) == 0
        && (!field->tag_key || PyDict_SetItem(index_by_key, field->tag_key, number) == 0);
    Py_XDECREF(number);
    return is_added ? 0 : -1;
}

/* The fields are read on first use, because a table may lead back to itself. */
static int read_fields(Converter *self) {
    PyObject *described = PyObject_CallNoArgs(self->describe);
    if (described) Py_SETREF(described, PySequence_Tuple(described));
    if (!described) return -1;
    Py_ssize_t count = PyTuple_GET_SIZE(described);
    PyObject *index_by_key = PyDict_New();
    Field *fields = PyMem_New(Field, (size_t)count);
    if (!fields) PyErr_NoMemory();
    int status = index_by_key && fields ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < count; i++) {
        status = read_field(PyTuple_GET_ITEM(described, i), self->cls, &fields[i], i, index_by_key);
    }
    /* Another thread may have got here first, and be using what it stored. */
    if (status < 0 || self->described) {
        Py_DECREF(described);
        Py_XDECREF(index_by_key);
        PyMem_Free(fields);
        return status;
    }
    self->described = described;
    self->index_by_key = index_by_key;
    self->fields = fields;
    self->field_count = count;
    return 0;
}

/* After a success the caller must call `Py_LeaveRecursiveCall`. */
static int enter_record(Converter *self) {
    if (!self->described && read_fields(self) < 0) return -1;
    return Py_EnterRecursiveCall("") ? -1 : 0;
}

static bool is_within_limit(const Converter *self, int depth) {
    return !self->is_table || depth < self->max_depth;
}

/* Objects to plain data. */

bool is_common_record(const Converter *self, PyObject *value, int depth) {
    return (PyObject *)Py_TYPE(value) == self->cls && is_within_limit(self, depth);
}

static PyObject *get_attribute(const Converter *self, const Field *field, PyObject *instance) {
    if (field->storage) {
        PyObject *stored = STORAGE(instance, field->storage);
        return Py_NewRef(stored ? stored : self->missing);
    }
    PyObject *item = PyObject_GetAttr(instance, field->attr);
    if (item || !PyErr_ExceptionMatches(PyExc_AttributeError)) return item;
    PyErr_Clear();
    return Py_NewRef(self->missing);
}

/* 1 if `data` is the plain form of the field's default, where -0.0 is not 0.0. */
static int is_dropped(const Field *field, PyObject *data) {
    if (!field->dropped) return 0;
    if (PyFloat_CheckExact(data) && PyFloat_CheckExact(field->dropped)) {
        double number = PyFloat_AS_DOUBLE(data), other = PyFloat_AS_DOUBLE(field->dropped);
        return number == other && !signbit(number) == !signbit(other);
    }
    if (PyBool_Check(data)) return data == field->dropped;
    return PyObject_RichCompareBool(data, field->dropped, Py_EQ);
}

static int emit(PyObject *key, PyObject *data, PyObject *dict, Writer *writer) {
    if (dict) return PyDict_SetItem(dict, key, data);
    return write_key(writer, key) < 0 ? -1 : write_data(writer, data);
}

static int emit_union(const Field *field, PyObject *pair, PyObject *dict, Writer *writer) {
    PyObject *tag, *held;
    if (!PyArg_UnpackTuple(pair, "union", 2, 2, &tag, &held)) return -1;
    if (emit(field->tag_key, tag, dict, writer) < 0) return -1;
    return held == Py_None ? 0 : emit(field->key, held, dict, writer);
}

static int emit_field(const Field *field, PyObject *item, int depth, PyObject *dict,
                      Writer *writer) {
    if (writer && !field->tag_key && !field->dropped) {
        if (write_key(writer, field->key) < 0) return -1;
        return write_converted(writer, field->convert, item, depth);
    }
    PyObject *data = convert(field->convert, item, depth);
    if (!data) return -1;
    int status = field->tag_key ? emit_union(field, data, dict, writer) : is_dropped(field, data);
    if (status == 0 && !field->tag_key) status = emit(field->key, data, dict, writer);
    Py_DECREF(data);
    return status < 0 ? -1 : 0;
}

/* Adds the fields to `dict`, or if that is NULL, writes them as text. */
int emit_fields(Converter *self, PyObject *value, int depth, PyObject *dict, Writer *writer) {
    if (enter_record(self) < 0) return -1;
    int status = 0;
    for (Py_ssize_t i = 0; status == 0 && i < self->field_count; i++) {
        const Field *field = &self->fields[i];
        PyObject *item = get_attribute(self, field, value);
        if (!item) {
            status = -1;
        } else if (item != field->usual) {
            status = emit_field(field, item, depth + self->is_table, dict, writer);
            if (status < 0) within_key(self, field->attr);
        }
        Py_XDECREF(item);
    }
    Py_LeaveRecursiveCall();
    return status;
}

PyObject *unstructure_record(Converter *self, PyObject *value, int depth) {
    if (!is_common_record(self, value, depth)) return NULL;
    PyObject *dict = PyDict_New();
    if (dict && emit_fields(self, value, depth, dict, NULL) < 0) Py_CLEAR(dict);
    return dict;
}

/* A union's `known` maps a tag to a member that the Python code has met: the tag as the other side
 * spells it, and the function that converts the value. */
static PyObject *known_member(const Converter *self, PyObject *tag, PyObject *held) {
    bool is_common = tag && held && held != Py_None && PyUnicode_CheckExact(tag);
    return is_common ? Py_XNewRef(PyDict_GetItemWithError(self->known, tag)) : NULL;
}

PyObject *unstructure_union(Converter *self, PyObject *value, int depth) {
    if ((PyObject *)Py_TYPE(value) != self->cls) return NULL;
    if (!self->tag_storage || !self->value_storage) return NULL;
    PyObject *tag = Py_XNewRef(STORAGE(value, self->tag_storage));
    PyObject *held = Py_XNewRef(STORAGE(value, self->value_storage));
    PyObject *member = known_member(self, tag, held), *result = NULL;
    if (member) {
        PyObject *data = convert(PyTuple_GET_ITEM(member, 1), held, depth);
        if (!data) within_key(self, tag);
        result = data ? PyTuple_Pack(2, PyTuple_GET_ITEM(member, 0), data) : NULL;
        Py_XDECREF(data);
    }
    Py_XDECREF(member);
    Py_XDECREF(held);
    Py_XDECREF(tag);
    return result;
}

/* Plain data to objects. */

/* `object.__new__(cls)` */
static PyObject *new_instance(const Converter *self) {
    PyObject *nothing = PyTuple_New(0);
    PyObject *instance =
        nothing ? PyBaseObject_Type.tp_new((PyTypeObject *)self->cls, nothing, NULL) : NULL;
    Py_XDECREF(nothing);
    return instance;
}

/* The index of the field with this key; -1 if there is none, or after a failure.
 *
 * A parser uses one object for all equal keys, and keys mostly come in the order of the fields. So
 * the next few fields, from `start` on, are first tried by the address of the key. */
static Py_ssize_t index_of(Converter *self, PyObject *key, Py_ssize_t start) {
    for (Py_ssize_t i = start; i < self->field_count && i < start + FIELDS_TRIED_FIRST; i++) {
        if (self->fields[i].recent_key == key) return i;
    }
    PyObject *number = PyDict_GetItemWithError(self->index_by_key, key);
    if (!number) return -1;
    Py_ssize_t index = PyLong_AsSsize_t(number);
    if (PyUnicode_CheckExact(key)) Py_XSETREF(self->fields[index].recent_key, Py_NewRef(key));
    return index;
}

/* Converts one entry of `data` into its place in `values`, and moves `next` past its field. */
static int read_entry(Converter *self, PyObject *data, PyObject *key, PyObject *item, int depth,
                      PyObject **values, Py_ssize_t *next) {
    Py_ssize_t index = index_of(self, key, *next);
    if (index < 0) {
        PyObject *result = PyErr_Occurred() ? NULL : PyObject_CallOneArg(self->unknown_key, key);
        Py_XDECREF(result);
        return result ? 0 : -1;
    }
    *next = index + 1;
    const Field *field = &self->fields[index];
    if (values[index] || (item == Py_None && field->may_be_null)) return 0;
    /* A union reads both of its keys, and knows which to blame. */
    values[index] = convert(field->convert, field->tag_key ? data : item, depth);
    if (!values[index] && !field->tag_key) within_key(self, key);
    return values[index] ? 0 : -1;
}

static PyObject *build(Converter *self, PyObject **values) {
    for (Py_ssize_t i = 0; i < self->field_count; i++) {
        const Field *field = &self->fields[i];
        if (values[i]) continue;
        values[i] =
            field->stand_in ? PyObject_CallNoArgs(field->stand_in) : Py_NewRef(field->usual);
        if (!values[i]) {
            within_key(self, field->key);
            return NULL;
        }
    }
    PyObject *instance = new_instance(self);
    for (Py_ssize_t i = 0; instance && i < self->field_count; i++) {
        const Field *field = &self->fields[i];
        if (field->storage) {
            Py_XSETREF(STORAGE(instance, field->storage), Py_NewRef(values[i]));
        } else if (PyObject_GenericSetAttr(instance, field->attr, values[i]) < 0) {
            Py_CLEAR(instance);
        }
    }
    if (instance && self->untracked && PyObject_IS_GC(instance)) PyObject_GC_UnTrack(instance);
    if (instance && self->finish) Py_SETREF(instance, PyObject_CallOneArg(self->finish, instance));
    return instance;
}

PyObject *structure_record(Converter *self, PyObject *data, int depth) {
    if (!PyDict_CheckExact(data) || !is_within_limit(self, depth)) return NULL;
    if (enter_record(self) < 0) return NULL;
    PyObject *few[FIELDS_ON_STACK] = {0}, **values = few;
    if (self->field_count > FIELDS_ON_STACK)
        values = PyMem_Calloc((size_t)self->field_count, sizeof *values);
    if (!values) PyErr_NoMemory();
    int status = values ? 0 : -1;
    PyObject *key, *item;
    Py_ssize_t next = 0;
    for (Py_ssize_t position = 0; status == 0 && PyDict_Next(data, &position, &key, &item);) {
        Py_INCREF(key);
        Py_INCREF(item);
        status = read_entry(self, data, key, item, depth + self->is_table, values, &next);
        Py_DECREF(key);
        Py_DECREF(item);
    }
    PyObject *instance = status == 0 ? build(self, values) : NULL;
    for (Py_ssize_t i = 0; values && i < self->field_count; i++) Py_XDECREF(values[i]);
    if (values != few) PyMem_Free(values);
    Py_LeaveRecursiveCall();
    return instance;
}

/* `data` is that of the table which holds the union. */
PyObject *structure_union(Converter *self, PyObject *data, int depth) {
    if (!PyDict_CheckExact(data) || !self->tag_storage || !self->value_storage) return NULL;
    PyObject *tag = Py_XNewRef(PyDict_GetItemWithError(data, self->tag_key));
    PyObject *held = tag ? Py_XNewRef(PyDict_GetItemWithError(data, self->key)) : NULL;
    PyObject *member = known_member(self, tag, held), *instance = NULL;
    if (member) {
        PyObject *value = convert(PyTuple_GET_ITEM(member, 1), held, depth);
        if (!value) within_key(self, self->key);
        instance = value ? new_instance(self) : NULL;
        if (instance) {
            STORAGE(instance, self->value_storage) = Py_NewRef(value);
            STORAGE(instance, self->tag_storage) = Py_NewRef(PyTuple_GET_ITEM(member, 0));
        }
        Py_XDECREF(value);
    }
    Py_XDECREF(member);
    Py_XDECREF(held);
    Py_XDECREF(tag);
    return instance;
}
