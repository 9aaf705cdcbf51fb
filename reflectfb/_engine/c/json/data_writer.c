/* Plain data as JSON text. */
#include "writer.h"

#define NUMBERS_PER_PIECE (NUMBERS_PER_LINE * 1024)

/* This takes over `text`, which may be NULL after a failure. */
static char *put_as_it_is(Writer *writer, char *at, PyObject *text) {
    Py_ssize_t size;
    const char *bytes = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    if (bytes && !PyUnicode_IS_ASCII(text)) writer->is_ascii = false;
    at = bytes ? put(writer, at, bytes, size) : NULL;
    Py_XDECREF(text);
    return at;
}

/* Strings. */

/* Not zero if a byte needs an escape. In ASCII, adding one sets the high bit only of DEL. */
INLINE uint64_t copy_word(char *target, const uint8_t *source) {
    uint64_t word = load_word(source);
    memcpy(target, &word, WORD);
    return special_bytes(word) | ((word + EACH_BYTE(1)) & EACH_BYTE(0x80));
}

/* Writes an ASCII string whose escapes all have two characters. For others it gives NULL. */
static char *write_escaped(char *at, const uint8_t *next, const uint8_t *end) {
    static const char letters[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    for (*at++ = '"'; next < end; next++) {
        uint64_t marks = 0;
        for (; end - next > WORD && !(marks = copy_word(at, next)); next += WORD) at += WORD;
        int plain = marks ? first_set_byte(marks) : 0;
        at += plain;
        uint8_t character = *(next += plain);
        if (letters[character]) {
            *at++ = '\\';
            *at++ = letters[character];
        } else if (character < ' ' || character > '~') {
            return NULL;
        } else {
            *at++ = (char)character;
        }
    }
    *at = '"';
    return at + 1;
}

char *put_string(Writer *writer, char *at, PyObject *text) {
    Py_ssize_t size = PyUnicode_GET_LENGTH(text);
    if (!(at = make_room(writer, at, size))) return NULL;
    if (PyUnicode_IS_ASCII(text)) {
        const uint8_t *characters = PyUnicode_1BYTE_DATA(text);
        uint64_t needs_escapes = 0;
        if (size >= WORD) {
            for (Py_ssize_t i = 0; i < size - WORD && !needs_escapes; i += WORD)
                needs_escapes |= copy_word(at + 1 + i, characters + i);
            needs_escapes |= copy_word(at + 1 + size - WORD, characters + size - WORD);
        } else {
            uint64_t word = EACH_BYTE(' ');
            for (Py_ssize_t i = size; i--;) word = word << 8 | characters[i];
            needs_escapes = copy_word(at + 1, (uint8_t *)&word);
        }
        at[0] = at[size + 1] = '"';
        if (!needs_escapes) return at + size + 2;
        if (!(at = make_room(writer, at, 2 * size))) return NULL;
        char *end = write_escaped(at, characters, characters + size);
        if (end) return end;
    }
    return put_as_it_is(writer, at, PyObject_CallOneArg(writer->quote, text));
}

/* Numbers. */

char *write_long_digits(char *at, uint64_t number) {
    at = write_digits(at, number / TEN_TO_EIGHT);
    uint64_t digits = spread_digits((uint32_t)(number % TEN_TO_EIGHT)) | EACH_BYTE('0');
    return (char *)memcpy(at, &digits, WORD) + WORD;
}

static char *write_any_integer(Writer *writer, char *at, PyObject *integer) {
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(integer, &overflow);
    return overflow ? put_as_it_is(writer, at, PyLong_Type.tp_repr(integer))
                    : write_integer(at, number);
}

/* Writes a size from 1e-4 to below 1e15, or zero, as `repr` does. */
static char *write_decimal(char *at, double size, Decimal decimal) {
    uint64_t whole = (uint64_t)(int64_t)size, scale = 1;
    for (int i = 0; i < decimal.decimals; i++) scale *= 10;
    /* With a 1 before it, the fraction keeps its leading zeros. The point then replaces the 1. */
    char *point = write_digits(at, whole);
    at = write_digits(point, decimal.decimals > 0 ? decimal.digits - whole * scale + scale : 10);
    *point = '.';
    while (at[-1] == '0' && at > point + 2) at--;
    return at;
}

/* The spare room must be there. `is_float32` asks for the fewest digits of a float32. Where those
 * are hard to find, it gives NULL with no exception set. */
char *write_float(Writer *writer, char *at, double number, bool is_float32) {
    Decimal decimal;
    double size = fabs(number);
    bool is_found = is_float32 && size != 0;
    if (is_found && !(size = shortest_float32(size, &decimal))) return NULL;
    *at = '-';
    at += signbit(number) != 0;
    if (size == INFINITY) return PUT(writer, at, "1e999");
    if ((is_found && 1e-4 <= size && size < 1e15) || decimal_of(size, &decimal))
        return write_decimal(at, size, decimal);
    char *text = PyOS_double_to_string(size, 'r', 0, Py_DTSF_ADD_DOT_0, NULL);
    at = text ? put(writer, at, text, (Py_ssize_t)strlen(text)) : NULL;
    PyMem_Free(text);
    return at;
}

/* Lists. */

/* Whether a list's items share lines. Strings among numbers name floats that are not finite. */
static bool is_list_of_numbers(PyObject *list) {
    bool has_number = false, has_other = false;
    PyObject *item;
    for (Py_ssize_t i = 0; !has_other && (item = item_at(list, i)); i++) {
        bool is_number = PyLong_Check(item) || PyFloat_Check(item);
        has_number |= is_number;
        has_other = !is_number && !PyUnicode_Check(item) && item != Py_None;
        Py_DECREF(item);
    }
    return has_number && !has_other;
}

static char *write_bytes(Writer *writer, char *at, PyObject *bytes) {
    const unsigned char *numbers = (unsigned char *)PyBytes_AS_STRING(bytes);
    Py_ssize_t count = PyBytes_GET_SIZE(bytes);
    /* One line fits the spare room. */
    for (Py_ssize_t i = 0; i < count && (at = put_item_separator(writer, at, i, count)); at -= 2) {
        for (Py_ssize_t end = Py_MIN(i + NUMBERS_PER_LINE, count); i < end; i++) {
            /* Weights look random, so a branch on the number of digits would be mispredicted. */
            unsigned number = numbers[i];
            *at = (char)('0' + number / 100);
            at += number >= 100;
            *at = (char)('0' + number / 10 % 10);
            at += number >= 10;
            *at++ = (char)('0' + number % 10);
            at = (char *)memcpy(at, ", ", 2) + 2;
        }
    }
    return at;
}

/* Writes `items`, which start at index `first` of their list. */
static char *write_items(Writer *writer, char *at, PyObject *items, Py_ssize_t first,
                         Py_ssize_t numbers) {
    PyObject *item;
    for (Py_ssize_t i = 0; at && (item = item_at(items, i)); i++) {
        at = put_data(writer, put_item_separator(writer, at, first + i, numbers), item);
        Py_DECREF(item);
    }
    return at;
}

static char *write_in_pieces(Writer *writer, char *at, PyObject *numbers, Py_ssize_t count) {
    for (Py_ssize_t start = 0; at && start < count; start += NUMBERS_PER_PIECE) {
        PyObject *piece = PySequence_GetSlice(numbers, start, start + NUMBERS_PER_PIECE);
        if (piece) Py_SETREF(piece, PySequence_Fast(piece, "a slice must be a sequence"));
        at = piece ? write_items(writer, at, piece, start, count) : NULL;
        Py_XDECREF(piece);
    }
    return at;
}

static char *write_list(Writer *writer, char *at, PyObject *data) {
    Py_ssize_t count = PySequence_Size(data);
    if (count < 0 || !(at = open_bracket(writer, at, '['))) return NULL;
    bool is_list = PyList_Check(data) || PyTuple_Check(data);
    Py_ssize_t numbers = !is_list || is_list_of_numbers(data) ? count : 0;
    at = is_list               ? write_items(writer, at, data, 0, numbers)
         : PyBytes_Check(data) ? write_bytes(writer, at, data)
                               : write_in_pieces(writer, at, data, count);
    return close_bracket(writer, at, ']', count > (numbers ? NUMBERS_PER_LINE : 0));
}

/* Objects, and any data. */

char *put_key(Writer *writer, char *at, PyObject *key, bool is_first) {
    if (at && !PyUnicode_Check(key)) PyErr_SetString(PyExc_TypeError, "a key must be a string");
    if (!PyUnicode_Check(key)) return NULL;
    return PUT(writer, put_string(writer, put_separator(writer, at, is_first), key), ": ");
}

static char *write_dict(Writer *writer, char *at, PyObject *dict) {
    if (!(at = open_bracket(writer, at, '{'))) return NULL;
    PyObject *key, *item;
    bool is_first = true;
    for (Py_ssize_t position = 0; at && next_entry(dict, &position, &key, &item);
         is_first = false) {
        at = put_data(writer, put_key(writer, pause_if_due(writer, at), key, is_first), item);
        Py_DECREF(key);
        Py_DECREF(item);
    }
    return close_bracket(writer, at, '}', !is_first);
}

char *put_data(Writer *writer, char *at, PyObject *data) {
    if (!(at = make_room(writer, at, 0))) return NULL;
    if (data == Py_None) return PUT(writer, at, "null");
    if (data == Py_True) return PUT(writer, at, "true");
    if (data == Py_False) return PUT(writer, at, "false");
    if (PyLong_Check(data)) return write_any_integer(writer, at, data);
    if (PyUnicode_Check(data)) return put_string(writer, at, data);
    if (PyDict_Check(data)) return write_dict(writer, at, data);
    if (PyList_Check(data) || !PyFloat_Check(data)) return write_list(writer, at, data);
    return write_float(writer, at, PyFloat_AS_DOUBLE(data), false);
}
