/* The loops of JSON and dicts. ../../python/json.py documents the functions of the module.
 *
 * The mapping itself is Python code, in reflectfb/_json. A Converter stands in front of one of its
 * functions, handles the common case, and passes every other value on. So no message is made here.
 * A function that fails sets an exception and returns NULL or -1, unless it says otherwise.
 *
 * Nothing here relies on the GIL. Each call keeps its state on its own stack, a Converter changes
 * only once, when it gets its fields, and users' objects are read through threads.h. */
#ifndef REFLECTFB_JSON_H
#define REFLECTFB_JSON_H

#include "../threads.h"

#include <float.h>
#include <math.h>

/* The common cases. Up to KIND_KNOWN, trying one runs no code of a user's. */
typedef enum {
    KIND_BOOL,
    KIND_INTEGER,
    KIND_FLOAT64,
    KIND_FLOAT32,
    KIND_SHORT_FLOAT32,
    KIND_STRING,
    KIND_DATE_TO_TEXT,
    KIND_TEXT_TO_DATE,
    KIND_DATETIME_TO_TEXT,
    KIND_TEXT_TO_DATETIME,
    KIND_UUID_TO_TEXT,
    KIND_TEXT_TO_UUID,
    KIND_DECIMAL_TO_TEXT,
    KIND_TEXT_TO_DECIMAL,
    KIND_KNOWN,
    KIND_LIST,
    KIND_BYTES,
    KIND_INNER_LIST,
    KIND_MAP_TO_DATA,
    KIND_DATA_TO_MAP,
    KIND_SET_TO_DATA,
    KIND_DATA_TO_SET,
    KIND_RECORD_TO_DATA,
    KIND_UNION_TO_DATA,
    KIND_DATA_TO_RECORD,
    KIND_DATA_TO_UNION,
    KIND_NONE, /* Of a function that is not a Converter. */
} Kind;

#define SHORT_LABEL 32

/* One field of a table or a struct: a `FieldConversion` of _json/direction.py.
 * What is None there is NULL here, except in `usual`. */
typedef struct {
    PyObject *attr, *key, *tag_key, *convert, *usual, *dropped, *make_default;
    Kind kind;          /* Of `convert`. */
    Py_ssize_t storage; /* Where an instance keeps the attribute; 0 if not in a slot. */
    int may_be_null;
    const char *name, *tag_name; /* The two keys in UTF-8. */
    Py_ssize_t name_size, tag_name_size;
    char label[SHORT_LABEL]; /* `"key": `, if the key is ASCII and that fits. */
    Py_ssize_t label_size;   /* Else 0. */
} Field;

typedef struct {
    PyObject *described; /* Owns what the fields point to. */
    PyObject *index_by_key;
    bool all_in_slots;
    Py_ssize_t count;
    Field items[];
} Fields;

typedef struct Converter Converter;

/* Converts a value of the common case. For any other it returns NULL with no exception set. */
typedef PyObject *Attempt(Converter *self, PyObject *value, int depth);

struct Converter {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    Kind kind;
    Attempt *attempt;
    PyObject *otherwise;

    /* The keyword arguments of `common_case`. `details` owns them. */
    PyObject *details;
    PyObject *cls, *known, *element, *failure, *finish, *describe, *unknown_key, *missing;
    PyObject *key, *tag_key, *zero;
    Py_ssize_t value_storage, tag_storage; /* From a union's `descriptors`. */
    long long low;
    unsigned long long high;
    Py_ssize_t length;
    int max_depth, is_table, untracked;

    ATOMIC(Fields *) fields; /* NULL until `fields_of` has called `describe`. */
};

/* A long text lets other threads and Ctrl-C in this often. */
#define BYTES_BETWEEN_PAUSES (4 << 20)

/* module.c */
extern PyTypeObject ConverterType;
PyObject *convert_in_python(PyObject *function, PyObject *value, int depth);
COLD void within_key(const Converter *self, PyObject *key);
COLD void within_index(const Converter *self, Py_ssize_t index);
COLD int let_others_run(void);

INLINE Kind kind_of(PyObject *function) {
    return Py_IS_TYPE(function, &ConverterType) ? ((Converter *)function)->kind : KIND_NONE;
}

/* Whether the value is an int that fits both an int64 and the converter's range. */
INLINE bool is_common_integer(const Converter *self, PyObject *value, int64_t *number) {
    if (!PyLong_CheckExact(value)) return false;
    if (!small_integer(value, number)) {
        int overflow;
        *number = PyLong_AsLongLongAndOverflow(value, &overflow);
        if (overflow) return false;
    }
    return *number < 0 ? *number >= self->low : (uint64_t)*number <= self->high;
}

/* Whether the commonest test shows that converting the value would only give it back. */
INLINE bool stays_as_it_is(PyObject *function, Kind kind, PyObject *value) {
    int64_t number;
    if (kind == KIND_INTEGER) return is_common_integer((Converter *)function, value, &number);
    if (kind == KIND_STRING) return PyUnicode_CheckExact(value) && PyUnicode_IS_ASCII(value);
    if (kind == KIND_FLOAT64)
        return PyFloat_CheckExact(value) && isfinite(PyFloat_AS_DOUBLE(value));
    return kind == KIND_BOOL && PyBool_Check(value);
}

/* `function` is a Converter, or any other callable that takes a value and a depth. */
INLINE PyObject *convert(PyObject *function, PyObject *value, int depth) {
    if (Py_IS_TYPE(function, &ConverterType)) {
        Converter *converter = (Converter *)function;
        if (stays_as_it_is(function, converter->kind, value)) return Py_NewRef(value);
        PyObject *result = converter->attempt(converter, value, depth);
        if (result || PyErr_Occurred()) return result;
        function = converter->otherwise;
    }
    return convert_in_python(function, value, depth);
}

/* Python's guard of the stack takes time, and the first levels fit any stack. */
#define LEVELS_THAT_ALWAYS_FIT 8

INLINE bool enter_level(int level) {
    return level < LEVELS_THAT_ALWAYS_FIT || Py_EnterRecursiveCall("") == 0;
}

INLINE void leave_level(int level) {
    if (level >= LEVELS_THAT_ALWAYS_FIT) Py_LeaveRecursiveCall();
}

/* values.c */
Attempt convert_bool, convert_integer, convert_string, convert_known, convert_list, convert_bytes;

INLINE bool is_common_list(const Converter *self, PyObject *value) {
    return (PyList_CheckExact(value) || PyTuple_CheckExact(value))
           && (!self->length || length_of(value) == self->length);
}

/* It has no branch, so compilers can test many characters at once. */
INLINE bool is_surrogate(Py_UCS4 character) { return character >> 11 == 0xD800 >> 11; }

/* A string with no surrogate is valid UTF-8, so the `errors` option cannot change it. */
INLINE bool has_surrogate(PyObject *text) {
    int kind = PyUnicode_KIND(text);
    if (kind == PyUnicode_1BYTE_KIND) return false;
    const void *characters = PyUnicode_DATA(text);
    uint8_t is_found = 0;
    for (Py_ssize_t i = 0, count = PyUnicode_GET_LENGTH(text); i < count; i++)
        is_found |= is_surrogate(PyUnicode_READ(kind, characters, i));
    return is_found;
}

/* containers.c */
Attempt convert_map, unstructure_set, structure_set, convert_inner_list;
PyObject *finish_set(const Converter *self, PyObject *items);

INLINE bool is_common_inner_list(const Converter *self, PyObject *value, int depth) {
    return PyList_CheckExact(value) && depth < self->max_depth;
}

/* texts.c */
Attempt date_to_text, datetime_to_text, uuid_to_text, decimal_to_text;
Attempt text_to_date, text_to_datetime, text_to_uuid, text_to_decimal;
int load_text_type(Kind kind);

/* floats.c */
typedef struct {
    uint64_t digits;
    int decimals; /* How many of the digits come after the point. It may be negative. */
} Decimal;

Attempt convert_float64, convert_to_float32, convert_to_short_float32;
bool decimal_value(Decimal decimal, double *size);
bool decimal_of(double size, Decimal *decimal);
double shortest_float32(double size, Decimal *decimal);
bool rounds_alike(double size);

INLINE double nearest_float32(double number) {
    volatile float rounded = (float)number;
    return rounded;
}

/* measure.c */
typedef struct {
    double stored, expanded;
} Sizes;
bool measure(PyObject *data, Sizes *sizes);

/* reader.c, object_writer.c and shortcuts.c */
PyObject *read_json(PyObject *source, PyObject *function, PyObject *read_number);
PyObject *write_json(PyObject *value, PyObject *function, PyObject *write, PyObject *indent,
                     PyObject *quote);
PyObject *shortcut(PyObject *module, PyObject *arguments);

#endif
