/* Plain data as JSON text, in the same form as `write_json` in ../../python/json.py gives it.
 *
 * Tables, structs and their vectors go straight from objects to text, with no dicts in between. */
#include "json.h"

#include <math.h>

#define CAPACITY 65536
#define LONGEST_NUMBER 24 /* Of those that `put_decimal` writes. */
#define NUMBERS_PER_LINE 16
#define NUMBERS_PER_PIECE (NUMBERS_PER_LINE * 1024)
#define ONE_LINE (-1)

struct Writer {
    PyObject *write, *quote;
    Py_ssize_t indent, level;
    bool is_first; /* Whether the innermost open bracket has no item yet. */
    char *start, *next, *end;
};

static int pass_on(Writer *writer, PyObject *text) {
    PyObject *result = PyObject_CallOneArg(writer->write, text);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static int flush(Writer *writer) {
    PyObject *text = PyUnicode_DecodeUTF8(writer->start, writer->next - writer->start, NULL);
    int status = text ? pass_on(writer, text) : -1;
    Py_XDECREF(text);
    writer->next = writer->start;
    return status;
}

/* Makes room for `size` bytes, which must be at most CAPACITY. */
static inline int reserve(Writer *writer, Py_ssize_t size) {
    return writer->end - writer->next < size ? flush(writer) : 0;
}

static inline int put(Writer *writer, const char *text, Py_ssize_t size) {
    if (reserve(writer, size) < 0) return -1;
    memcpy(writer->next, text, (size_t)size);
    writer->next += size;
    return 0;
}

#define PUT(writer, literal) put(writer, literal, sizeof literal - 1)

/* This takes over `text`, which may be NULL after a failure. */
static int put_str(Writer *writer, PyObject *text) {
    Py_ssize_t size;
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    int status = -1;
    if (bytes && size <= CAPACITY) status = put(writer, bytes, size);
    if (bytes && size > CAPACITY && flush(writer) == 0) status = pass_on(writer, text);
    Py_XDECREF(text);
    return status;
}

static int put_newline(Writer *writer) {
    static const char spaces[] = "                                ";
    const Py_ssize_t most = sizeof spaces - 1;
    if (PUT(writer, "\n") < 0) return -1;
    for (Py_ssize_t left = writer->level * writer->indent; left > 0; left -= most) {
        /* A copy of a fixed size is quicker. What it writes in excess is overwritten. */
        if (put(writer, spaces, most) < 0) return -1;
        if (left < most) writer->next -= most - left;
    }
    return 0;
}

static int open_bracket(Writer *writer, const char *bracket) {
    writer->level++;
    writer->is_first = true;
    return put(writer, bracket, 1);
}

static int start_item(Writer *writer) {
    bool is_first = writer->is_first;
    writer->is_first = false;
    if (writer->indent == ONE_LINE) return is_first ? 0 : PUT(writer, ", ");
    return !is_first && PUT(writer, ",") < 0 ? -1 : put_newline(writer);
}

static int close_bracket(Writer *writer, const char *bracket) {
    bool needs_line = !writer->is_first && writer->indent != ONE_LINE;
    writer->level--;
    writer->is_first = false;
    return needs_line && put_newline(writer) < 0 ? -1 : put(writer, bracket, 1);
}

/* Scalars. */

static int write_string(Writer *writer, PyObject *text) {
    Py_ssize_t size = PyUnicode_GET_LENGTH(text);
    if (PyUnicode_IS_ASCII(text) && size + 2 <= CAPACITY) {
        if (reserve(writer, size + 2) < 0) return -1;
        const unsigned char *characters = PyUnicode_1BYTE_DATA(text);
        char *target = writer->next;
        unsigned char needs_escapes = 0;
        for (Py_ssize_t i = 0; i < size; i++) {
            unsigned char c = characters[i];
            needs_escapes |= (c < ' ') | (c > '~') | (c == '"') | (c == '\\');
            target[i + 1] = (char)c;
        }
        if (!needs_escapes) {
            target[0] = target[size + 1] = '"';
            writer->next += size + 2;
            return 0;
        }
    }
    return put_str(writer, PyObject_CallOneArg(writer->quote, text));
}

/* Writes `digits`, with a point before the last `decimals` of them if that is not 0. */
static inline int put_decimal(Writer *writer, bool is_negative, uint64_t digits, int decimals) {
    if (reserve(writer, LONGEST_NUMBER) < 0) return -1;
    int length = 1;
    for (uint64_t rest = digits; rest >= 10; rest /= 10) length++;
    if (length <= decimals) length = decimals + 1;
    if (is_negative) *writer->next++ = '-';
    char *target = writer->next += length + (decimals > 0);
    for (int place = 1; place <= length; place++, digits /= 10) {
        *--target = (char)('0' + digits % 10);
        if (place == decimals) *--target = '.';
    }
    return 0;
}

static int write_integer(Writer *writer, PyObject *integer) {
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(integer, &overflow);
    if (overflow) return put_str(writer, PyLong_Type.tp_repr(integer));
    uint64_t size = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    return put_decimal(writer, number < 0, size, 0);
}

static int write_float(Writer *writer, PyObject *value) {
    double number = PyFloat_AS_DOUBLE(value);
    uint64_t digits;
    int decimals;
    if (isinf(number)) return number < 0 ? PUT(writer, "-1e999") : PUT(writer, "1e999");
    if (!short_decimal(fabs(number), &digits, &decimals))
        return put_str(writer, PyFloat_Type.tp_repr(value));
    for (; decimals >= 4 && digits % 10000 == 0; decimals -= 4) digits /= 10000;
    for (; decimals >= 1 && digits % 10 == 0; decimals -= 1) digits /= 10;
    if (put_decimal(writer, signbit(number), digits, decimals) < 0) return -1;
    return decimals ? 0 : PUT(writer, ".0");
}

/* Lists. */

/* Whether a list's items share lines. Strings among numbers name floats that are not finite. */
static bool is_list_of_numbers(PyObject *list) {
    bool has_number = false;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(list); i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(list, i);
        if (PyLong_Check(item) || PyFloat_Check(item)) {
            has_number = true;
        } else if (!PyUnicode_Check(item) && item != Py_None) {
            return false;
        }
    }
    return has_number;
}

/* Writes what goes before the number at `index`, in a list of `count`. */
static inline int start_number(Writer *writer, Py_ssize_t index, Py_ssize_t count) {
    if (index % NUMBERS_PER_LINE) return PUT(writer, ", ");
    return count > NUMBERS_PER_LINE ? start_item(writer) : 0;
}

static int write_bytes(Writer *writer, PyObject *bytes) {
    const unsigned char *numbers = (unsigned char *)PyBytes_AS_STRING(bytes);
    Py_ssize_t count = PyBytes_GET_SIZE(bytes);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (start_number(writer, i, count) < 0 || reserve(writer, 3) < 0) return -1;
        /* Weights look random, so a branch on the number of digits would be mispredicted. */
        unsigned number = numbers[i];
        char *target = writer->next;
        *target = (char)('0' + number / 100);
        target += number >= 100;
        *target = (char)('0' + number / 10 % 10);
        target += number >= 10;
        *target = (char)('0' + number % 10);
        writer->next = target + 1;
    }
    return 0;
}

/* Writes the items of a list. `count` is 0, or the length of the list of numbers that it is in. */
static int write_items(Writer *writer, PyObject *list, Py_ssize_t count) {
    int status = 0;
    for (Py_ssize_t i = 0; status == 0 && i < PySequence_Fast_GET_SIZE(list); i++) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(list, i));
        status = count ? start_number(writer, i, count) : start_item(writer);
        if (status == 0) status = write_data(writer, item);
        Py_DECREF(item);
    }
    return status;
}

static int write_in_pieces(Writer *writer, PyObject *numbers) {
    Py_ssize_t count = PySequence_Size(numbers);
    int status = count < 0 ? -1 : 0;
    for (Py_ssize_t start = 0; status == 0 && start < count; start += NUMBERS_PER_PIECE) {
        PyObject *piece = PySequence_GetSlice(numbers, start, start + NUMBERS_PER_PIECE);
        if (piece) Py_SETREF(piece, PySequence_Fast(piece, "a slice must be a sequence"));
        status = piece ? write_items(writer, piece, count) : -1;
        Py_XDECREF(piece);
    }
    return status;
}

static int write_elements(Writer *writer, PyObject *data) {
    if (PyBytes_Check(data)) return write_bytes(writer, data);
    if (!PyList_Check(data) && !PyTuple_Check(data)) return write_in_pieces(writer, data);
    return write_items(writer, data, is_list_of_numbers(data) ? PySequence_Fast_GET_SIZE(data) : 0);
}

/* Objects, and any data. */

int write_key(Writer *writer, PyObject *key) {
    if (!PyUnicode_Check(key)) {
        PyErr_SetString(PyExc_TypeError, "a key must be a string");
        return -1;
    }
    return start_item(writer) < 0 || write_string(writer, key) < 0 ? -1 : PUT(writer, ": ");
}

static int write_entries(Writer *writer, PyObject *dict) {
    int status = 0;
    PyObject *key, *item;
    for (Py_ssize_t position = 0; status == 0 && PyDict_Next(dict, &position, &key, &item);) {
        Py_INCREF(key);
        Py_INCREF(item);
        status = write_key(writer, key) < 0 ? -1 : write_data(writer, item);
        Py_DECREF(key);
        Py_DECREF(item);
    }
    return status;
}

int write_data(Writer *writer, PyObject *data) {
    if (data == Py_None) return PUT(writer, "null");
    if (PyBool_Check(data)) return data == Py_True ? PUT(writer, "true") : PUT(writer, "false");
    if (PyLong_Check(data)) return write_integer(writer, data);
    if (PyUnicode_Check(data)) return write_string(writer, data);
    bool is_dict = PyDict_Check(data);
    if (!is_dict && !PyList_Check(data) && PyFloat_Check(data)) return write_float(writer, data);
    if (open_bracket(writer, is_dict ? "{" : "[") < 0 || Py_EnterRecursiveCall("")) return -1;
    int status = is_dict ? write_entries(writer, data) : write_elements(writer, data);
    Py_LeaveRecursiveCall();
    return status < 0 ? -1 : close_bracket(writer, is_dict ? "}" : "]");
}

static Converter *converter_with(Attempt *attempt, PyObject *function) {
    bool matches =
        Py_IS_TYPE(function, &ConverterType) && ((Converter *)function)->attempt == attempt;
    return matches ? (Converter *)function : NULL;
}

static int write_records(Writer *writer, Converter *list, PyObject *items, int depth) {
    int status = open_bracket(writer, "[");
    for (Py_ssize_t i = 0; status == 0 && i < PySequence_Fast_GET_SIZE(items); i++) {
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(items, i));
        status = start_item(writer) < 0 ? -1 : write_converted(writer, list->element, item, depth);
        if (status < 0) within_index(list, i);
        Py_DECREF(item);
    }
    return status < 0 ? -1 : close_bracket(writer, "]");
}

/* Whether converting this list of integers would only copy it. */
static bool is_already_plain(Converter *list, PyObject *items) {
    Converter *integer = converter_with(convert_integer, list->element);
    for (Py_ssize_t i = 0; integer && i < PySequence_Fast_GET_SIZE(items); i++) {
        PyObject *same = convert_integer(integer, PySequence_Fast_GET_ITEM(items, i), 0);
        if (!same) return false;
        Py_DECREF(same);
    }
    return integer != NULL;
}

/* `write_data(writer, function(value, depth))` */
int write_converted(Writer *writer, PyObject *function, PyObject *value, int depth) {
    Converter *record = converter_with(unstructure_record, function);
    if (record && is_common_record(record, value, depth)) {
        if (open_bracket(writer, "{") < 0) return -1;
        return emit_fields(record, value, depth, NULL, writer) < 0 ? -1
                                                                   : close_bracket(writer, "}");
    }
    Converter *list = converter_with(convert_list, function);
    if (list && is_common_list(list, value)) {
        if (converter_with(unstructure_record, list->element))
            return write_records(writer, list, value, depth);
        if (is_already_plain(list, value)) return write_data(writer, value);
    }
    PyObject *data = convert(function, value, depth);
    int status = data ? write_data(writer, data) : -1;
    Py_XDECREF(data);
    return status;
}

PyObject *write_json(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Writer writer = {0};
    PyObject *value, *function, *indent;
    if (!PyArg_ParseTuple(arguments, "OOOOO", &value, &function, &writer.write, &indent,
                          &writer.quote))
        return NULL;
    int spaces = ONE_LINE;
    if (indent != Py_None && !PyArg_Parse(indent, "i", &spaces)) return NULL;
    writer.indent = indent == Py_None ? ONE_LINE : Py_MAX(spaces, 0);
    writer.start = writer.next = PyMem_Malloc(CAPACITY);
    if (!writer.start) return PyErr_NoMemory();
    writer.end = writer.start + CAPACITY;
    int status = write_converted(&writer, function, value, 0) < 0 ? -1 : flush(&writer);
    PyMem_Free(writer.start);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}
