/* Tables, structs and unions, to dicts and from them. The loops follow `_entries` in
 * _json/unstructure.py and `RecordReader` in _json/records.py, step for step. */
#include "../checks.h"
#include "fields.h"

/* A union's `known` maps a tag to a member that the Python code has met: the tag as the other side
 * spells it, and the function that converts the value. This gives NULL for any other tag. */
PyObject *known_member(const Converter *self, PyObject *tag) {
    bool is_common = tag && PyUnicode_CheckExact(tag) && self->tag_storage && self->value_storage;
    return is_common ? value_under(self->known, tag) : NULL;
}

/* Objects to plain data. */

/* 1 if `data` is the plain form of the field's default, where -0.0 is not 0.0. */
int is_dropped(const Field *field, PyObject *data) {
    PyObject *dropped = field->dropped;
    int64_t one, two;
    if (!dropped || PyBool_Check(data)) return data == dropped;
    if (PyLong_CheckExact(data) && PyLong_CheckExact(dropped) && small_integer(dropped, &two))
        return small_integer(data, &one) && one == two;
    if (PyFloat_CheckExact(data) && PyFloat_CheckExact(dropped)) {
        double number = PyFloat_AS_DOUBLE(data), other = PyFloat_AS_DOUBLE(dropped);
        return number == other && !signbit(number) == !signbit(other);
    }
    return PyObject_RichCompareBool(data, dropped, Py_EQ);
}

static bool passes_all(const Fields *fields, PyObject *record, PyObject *checks) {
    if (checks == Py_None) return false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(checks); i++) {
        PyObject *check = PyTuple_GET_ITEM(checks, i);
        Py_ssize_t storage = fields->items[number_in(check, CHECK_SLOT)].storage;
        if (!storage) return false;
        if (surely_passes(storage, record, check)) continue;
        if (passes_test(storage, record, PyTuple_GET_ITEM(check, CHECK_TEST)) <= 0) return false;
    }
    return true;
}

/* In writing, `finish` is a pair: what runs the class's validators, and their quick checks. */
int validate_record(const Converter *self, PyObject *record) {
    if (passes_all(self->fields, record, PyTuple_GET_ITEM(self->finish, 1))) return 0;
    /* The validators meet the same error again, and report it with its place. */
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return -1;
    PyErr_Clear();
    PyObject *result = PyObject_CallOneArg(PyTuple_GET_ITEM(self->finish, 0), record);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static int add_union(const Field *field, PyObject *pair, PyObject *dict) {
    PyObject *tag, *held;
    if (!PyArg_UnpackTuple(pair, "union", 2, 2, &tag, &held)) return -1;
    if (PyDict_SetItem(dict, field->tag_key, tag) < 0) return -1;
    return held == Py_None ? 0 : PyDict_SetItem(dict, field->key, held);
}

static int add_field(const Converter *self, const Field *field, PyObject *item, int depth,
                     PyObject *dict) {
    PyObject *data = convert(field->convert, item, depth);
    int status = !data            ? -1
                 : field->tag_key ? add_union(field, data, dict)
                                  : is_dropped(field, data);
    if (status == 0 && !field->tag_key) status = PyDict_SetItem(dict, field->key, data);
    if (status < 0) within_key(self, field->attr);
    Py_XDECREF(data);
    return status;
}

PyObject *unstructure_record(Converter *self, PyObject *value, int depth) {
    const Fields *fields = is_common_record(self, value, depth) ? fields_of(self) : NULL;
    if (!fields || !enter_level(depth)) return NULL;
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < fields->count; i++) {
        const Field *field = &fields->items[i];
        if (holds_usual(field, value)) continue;
        PyObject *item = get_attribute(self, field, value);
        if (!item
            || (item != field->usual
                && add_field(self, field, item, depth + self->is_table, dict) < 0))
            Py_CLEAR(dict);
        Py_XDECREF(item);
    }
    if (dict && UNLIKELY(self->finish) && validate_record(self, value) < 0) Py_CLEAR(dict);
    leave_level(depth);
    return dict;
}

/* The known member that a union holds, or NULL. The caller frees `tag` and `held` in any case. */
PyObject *split_union(const Converter *self, PyObject *value, PyObject **tag, PyObject **held) {
    bool is_union = (PyObject *)Py_TYPE(value) == self->cls;
    *tag = is_union && self->tag_storage ? slot_value(value, self->tag_storage) : NULL;
    *held = is_union && self->value_storage ? slot_value(value, self->value_storage) : NULL;
    return *held && *held != Py_None ? known_member(self, *tag) : NULL;
}

PyObject *unstructure_union(Converter *self, PyObject *value, int depth) {
    PyObject *tag, *held, *result = NULL, *member = split_union(self, value, &tag, &held);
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

INLINE int read_entry(const Converter *self, Draft *draft, PyObject *data, PyObject *key,
                      PyObject *item, int depth) {
    Py_ssize_t index = find_field(draft, key);
    if (index < 0) {
        if (PyErr_Occurred()) return -1;
        if (!self->unknown_key) return 0;
        PyObject *result = PyObject_CallOneArg(self->unknown_key, key);
        Py_XDECREF(result);
        return result ? 0 : -1;
    }
    draft->next = index + 1;
    const Field *field = &draft->fields->items[index];
    if (draft->values[index] || (item == Py_None && field->may_be_null)) return 0;
    /* A union reads both of its keys, and knows which to blame. */
    draft->values[index] = convert(field->convert, field->tag_key ? data : item, depth);
    if (!draft->values[index] && !field->tag_key) within_key(self, key);
    return draft->values[index] ? 0 : -1;
}

/* Converts the entries of a dict, but for those of fields that have a value already. */
int read_entries(const Converter *self, Draft *draft, PyObject *data, int depth) {
    int status = 0;
    PyObject *key, *item;
    for (Py_ssize_t position = 0; status == 0 && next_entry(data, &position, &key, &item);) {
        status = read_entry(self, draft, data, key, item, depth);
        Py_DECREF(key);
        Py_DECREF(item);
    }
    return status;
}

PyObject *structure_record(Converter *self, PyObject *data, int depth) {
    if (!PyDict_CheckExact(data) || !is_within_limit(self, depth) || !enter_level(depth))
        return NULL;
    Draft draft;
    PyObject *instance = NULL;
    if (start_draft(&draft, self) == 0) {
        bool is_whole = read_entries(self, &draft, data, depth + self->is_table) == 0;
        instance = finish_draft(&draft, self, is_whole);
    }
    leave_level(depth);
    return instance;
}

/* `data` is that of the table which holds the union. */
PyObject *structure_union(Converter *self, PyObject *data, int depth) {
    if (!PyDict_CheckExact(data)) return NULL;
    PyObject *tag = value_under(data, self->tag_key);
    PyObject *held = tag ? value_under(data, self->key) : NULL;
    PyObject *member = held && held != Py_None ? known_member(self, tag) : NULL;
    PyObject *instance =
        member ? new_union(self, member, convert(PyTuple_GET_ITEM(member, 1), held, depth)) : NULL;
    Py_XDECREF(member);
    Py_XDECREF(held);
    Py_XDECREF(tag);
    return instance;
}
