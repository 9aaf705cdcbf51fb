/* Writes objects as JSON text, led by the converters, with no plain data in between.
 *
 * The text is that of the plain data which the converter would give. A value that is not the common
 * case is converted first, and written by data_writer.c. */
#include "fields.h"
#include "writer.h"

#define TEXT_ON_STACK 2048
#define PIECE_SIZE 65536
#define WIDEST_INDENT INT16_MAX

static char *write_other(Writer *writer, char *at, PyObject *function, PyObject *value, int depth);

INLINE bool is_finite_float(Kind kind, PyObject *value) {
    return (kind == KIND_FLOAT64 || kind == KIND_SHORT_FLOAT32) && PyFloat_CheckExact(value)
           && fabs(PyFloat_AS_DOUBLE(value)) <= (kind == KIND_FLOAT64 ? DBL_MAX : FLT_MAX);
}

INLINE double stored_float(Kind kind, PyObject *value) {
    double number = PyFloat_AS_DOUBLE(value);
    return kind == KIND_FLOAT64 ? number : nearest_float32(number);
}

/* Writes `function(value, depth)`. The spare room must be there, unless `at` is NULL. */
INLINE char *put_value(Writer *writer, char *at, PyObject *function, Kind kind, PyObject *value,
                       int depth) {
    int64_t number;
    if (!at) return NULL;
    if (kind == KIND_INTEGER && is_common_integer((Converter *)function, value, &number))
        return write_integer(at, number);
    if (kind == KIND_STRING && stays_as_it_is(function, kind, value))
        return put_string(writer, at, value);
    if (kind == KIND_BOOL && PyBool_Check(value))
        return value == Py_True ? PUT(writer, at, "true") : PUT(writer, at, "false");
    if (is_finite_float(kind, value)) {
        char *end = write_float(writer, at, stored_float(kind, value), kind != KIND_FLOAT64);
        if (end || PyErr_Occurred()) return end;
    }
    return write_other(writer, at, function, value, depth);
}

/* Records. */

INLINE char *put_label(Writer *writer, char *at, const Field *field, bool *is_first) {
    bool was_first = *is_first;
    *is_first = false;
    if (UNLIKELY(!field->label_size)) return put_key(writer, at, field->key, was_first);
    at = put_separator(writer, at, was_first);
    return at ? (char *)memcpy(at, field->label, SHORT_LABEL) + field->label_size : NULL;
}

static char *write_union(Writer *writer, char *at, const Field *field, PyObject *item, int depth,
                         bool *is_first) {
    const Converter *self = (Converter *)field->convert;
    PyObject *tag = NULL, *held = NULL, *name, *data;
    PyObject *member =
        field->kind == KIND_UNION_TO_DATA ? split_union(self, item, &tag, &held) : NULL;
    /* Either pair starts with the tag as it is written. */
    PyObject *pair = member || PyErr_Occurred() ? member : convert(field->convert, item, depth);
    if (!pair || !PyArg_UnpackTuple(pair, "union", 2, 2, &name, &data)) {
        at = NULL;
    } else {
        at = put_data(writer, put_key(writer, at, field->tag_key, *is_first), name);
        *is_first = false;
        if (data != Py_None) at = put_label(writer, at, field, is_first);
        if (data != Py_None && !member) at = put_data(writer, at, data);
        if (at && member && !(at = write_other(writer, at, data, held, depth)))
            within_key(self, tag);
    }
    Py_XDECREF(pair);
    Py_XDECREF(held);
    Py_XDECREF(tag);
    return at;
}

/* Whether the value surely differs from the default, as far as that shows without converting. */
INLINE bool is_surely_kept(const Field *field, PyObject *item) {
    PyObject *dropped = field->dropped;
    int64_t number, usual;
    if (!dropped) return true;
    if (field->kind == KIND_INTEGER)
        return PyLong_CheckExact(item) && small_integer(dropped, &usual)
               && (!small_integer(item, &number) || number != usual);
    if (field->kind == KIND_BOOL) return PyBool_Check(item) && item != dropped;
    return is_finite_float(field->kind, item) && PyFloat_CheckExact(dropped)
           && stored_float(field->kind, item) != stored_float(field->kind, dropped);
}

INLINE char *write_field(Writer *writer, char *at, const Field *field, PyObject *item, int depth,
                         bool *is_first) {
    if (UNLIKELY(field->tag_key)) return write_union(writer, at, field, item, depth, is_first);
    if (is_surely_kept(field, item)) {
        at = put_label(writer, at, field, is_first);
        return put_value(writer, at, field->convert, field->kind, item, depth);
    }
    PyObject *data = convert(field->convert, item, depth);
    int status = data ? is_dropped(field, data) : -1;
    if (status == 0) at = put_data(writer, put_label(writer, at, field, is_first), data);
    Py_XDECREF(data);
    return status < 0 ? NULL : at;
}

static char *write_record(Writer *writer, char *at, Converter *self, PyObject *value, int depth) {
    const Fields *fields = fields_of(self);
    if (!fields || !(at = open_bracket(writer, pause_if_due(writer, at), '{'))) return NULL;
    bool is_first = true;
    for (const Field *field = fields->items, *end = field + fields->count; at && field < end;
         field++) {
        if (holds_usual(field, value)) continue;
        PyObject *item = get_attribute(self, field, value);
        if (!item) {
            at = NULL;
        } else if (item != field->usual
                   && !(at = write_field(writer, at, field, item, depth, &is_first))) {
            within_key(self, field->attr);
        }
        Py_XDECREF(item);
    }
    if (at && UNLIKELY(self->finish) && validate_record(self, value) < 0) at = NULL;
    return close_bracket(writer, at, '}', !is_first);
}

/* Lists. */

/* 1 if the items will share lines, 0 if not, and -1 if only their plain data can tell. */
static int are_numbers(Kind kind, PyObject *items) {
    if (kind == KIND_INTEGER || kind == KIND_BOOL) return 1;
    if (kind == KIND_RECORD_TO_DATA || kind == KIND_STRING || kind == KIND_INNER_LIST) return 0;
    PyObject *first = item_at(items, 0);
    bool is_number = first && is_finite_float(kind, first);
    Py_XDECREF(first);
    return is_number ? 1 : -1;
}

static char *write_vector(Writer *writer, char *at, const Converter *self, PyObject *items,
                          bool share_lines, int depth) {
    if (!(at = open_bracket(writer, at, '['))) return NULL;
    PyObject *element = self->element, *item;
    Kind kind = kind_of(element);
    Py_ssize_t numbers = share_lines ? length_of(items) : 0, count = 0;
    for (; at && (item = item_at(items, count)); count++) {
        at = put_item_separator(writer, at, count, numbers);
        if (!(at = put_value(writer, at, element, kind, item, depth))) within_index(self, count);
        Py_DECREF(item);
    }
    return close_bracket(writer, at, ']', count > (numbers ? NUMBERS_PER_LINE : 0));
}

static char *write_other(Writer *writer, char *at, PyObject *function, PyObject *value, int depth) {
    Converter *self = (Converter *)function;
    Kind kind = kind_of(function);
    if (kind == KIND_RECORD_TO_DATA && is_common_record(self, value, depth))
        return write_record(writer, at, self, value, depth + self->is_table);
    if (kind == KIND_INNER_LIST && is_common_inner_list(self, value, depth))
        return write_other(writer, at, self->element, value, depth + 1);
    if (kind == KIND_LIST && is_common_list(self, value)) {
        int share_lines = are_numbers(kind_of(self->element), value);
        if (share_lines >= 0) return write_vector(writer, at, self, value, share_lines, depth);
    }
    PyObject *data = convert(function, value, depth);
    at = data ? put_data(writer, at, data) : NULL;
    Py_XDECREF(data);
    return at;
}

/* With `write` NULL, it gives the whole text. */
PyObject *write_json(PyObject *value, PyObject *function, PyObject *write, PyObject *indent,
                     PyObject *quote) {
    long spaces = indent == Py_None ? 0 : PyLong_AsLong(indent);
    if (spaces == -1 && PyErr_Occurred()) return NULL;
    if (spaces > WIDEST_INDENT)
        return PyErr_Format(PyExc_ValueError, "indent must be at most %d", WIDEST_INDENT);
    char memory[TEXT_ON_STACK];
    Writer writer = {
        .start = memory,
        .end = memory + TEXT_ON_STACK,
        .next_pause = write ? PIECE_SIZE : BYTES_BETWEEN_PAUSES,
        .write = write,
        .quote = quote,
        .indent = indent == Py_None ? ONE_LINE : Py_MAX(spaces, 0),
        .is_ascii = true,
    };
    return finish_text(&writer, write_other(&writer, memory, function, value, 0));
}
