/* The loops of JSON and dicts. ../../python/json.py documents the functions of the module.
 *
 * The mapping itself is Python code, in reflectfb/_json. A Converter stands in front of one of its
 * functions, handles the common case, and passes every other value on. So no message is made here.
 * A function that fails sets an exception and returns NULL or -1, unless it says otherwise.
 *
 * Python code can run during any conversion and change the list or object that is being read, so
 * the loops own each value while they work on it, and check a list's length at every step. */
#ifndef REFLECTFB_JSON_H
#define REFLECTFB_JSON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* One field of a table or a struct: a `FieldConversion` of _json/direction.py.
 * What is None there is NULL here, except in `usual`. */
typedef struct {
    PyObject *attr, *key, *tag_key, *convert;
    Py_ssize_t storage; /* Where an instance keeps the attribute; 0 if not in a slot. */
    PyObject *usual;    /* The attribute's value when the key is absent. */
    PyObject *dropped;
    PyObject *stand_in;
    int may_be_null;
    PyObject *recent_key; /* Owned. The object that last stood for `key` in the data. */
} Field;

typedef struct Converter Converter;

/* Converts a value of the common case. For any other it returns NULL with no exception set. */
typedef PyObject *Attempt(Converter *self, PyObject *value, int depth);

struct Converter {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Attempt *attempt;
    PyObject *otherwise;

    /* The keyword arguments of `common_case`. `details` owns them. */
    PyObject *details;
    PyObject *cls, *known, *element, *failure, *finish, *describe, *unknown_key, *missing;
    PyObject *key, *tag_key;
    Py_ssize_t value_storage, tag_storage; /* From a union's `descriptors`. */
    long long low;
    unsigned long long high;
    Py_ssize_t length;
    int max_depth, is_table, untracked;

    /* Filled from `describe()` on first use. `described` owns what the fields point to. */
    PyObject *described, *index_by_key;
    Field *fields;
    Py_ssize_t field_count;
};

typedef struct Writer Writer;

/* module.c */
extern PyTypeObject ConverterType;
PyObject *convert_in_python(PyObject *function, PyObject *value, int depth);
void within_key(const Converter *self, PyObject *key);
void within_index(const Converter *self, Py_ssize_t index);

/* `function` is a Converter, or any other callable that takes a value and a depth. */
static inline PyObject *convert(PyObject *function, PyObject *value, int depth) {
    if (Py_IS_TYPE(function, &ConverterType)) {
        Converter *converter = (Converter *)function;
        PyObject *result = converter->attempt(converter, value, depth);
        if (result || PyErr_Occurred()) return result;
        function = converter->otherwise;
    }
    return convert_in_python(function, value, depth);
}

/* values.c */
Attempt convert_bool, convert_integer, convert_string, convert_known, convert_list, convert_bytes;
Attempt convert_negative_zero;
bool is_common_list(const Converter *self, PyObject *value);

/* floats.c */
Attempt convert_float64, convert_to_float32, convert_to_short_float32, convert_float_text;
bool short_decimal(double size, uint64_t *digits, int *decimals);

/* records.c */
Py_ssize_t storage_of(PyObject *descriptor, PyObject *cls);
Attempt unstructure_record, unstructure_union, structure_record, structure_union;
bool is_common_record(const Converter *self, PyObject *value, int depth);
int emit_fields(Converter *self, PyObject *value, int depth, PyObject *dict, Writer *writer);

/* writer.c */
PyObject *write_json(PyObject *module, PyObject *arguments);
int write_key(Writer *writer, PyObject *key);
int write_data(Writer *writer, PyObject *data);
int write_converted(Writer *writer, PyObject *function, PyObject *value, int depth);

/* measure.c */
PyObject *count_colons(PyObject *module, PyObject *arguments);
PyObject *measure(PyObject *module, PyObject *data);

#endif
