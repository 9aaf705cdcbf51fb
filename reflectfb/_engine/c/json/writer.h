/* Lays out JSON text, in the same form as `write_json` in ../../python/json.py.
 *
 * Each function takes the position `at`, and returns the one after what it has written, or NULL
 * after a failure. That keeps the position in a register. Those that start with `put` pass a NULL
 * on, so that a run of them needs one check. */
#ifndef REFLECTFB_JSON_WRITER_H
#define REFLECTFB_JSON_WRITER_H

#include "words.h"

#define ONE_LINE (-1)
#define NUMBERS_PER_LINE 16
/* `make_room` gives this much more than it is asked for. That holds a number or a separator and a
 * label, and lets a copy of a fixed size, which is quicker, write past the end of its text. */
#define SPARE_ROOM 96

typedef struct {
    char *start, *end;
    PyObject *grown;       /* The str whose memory holds the text, once the stack's does not. */
    Py_ssize_t next_pause; /* The size at which the text is passed on, or other threads run. */
    PyObject *write;       /* NULL to keep the whole text. */
    PyObject *quote;
    Py_ssize_t indent, margin;
    int level;
    bool is_ascii;
} Writer;

/* text_buffer.c */
COLD char *grow(Writer *writer, char *at, Py_ssize_t size);
COLD char *pause_writing(Writer *writer, char *at);
PyObject *finish_text(Writer *writer, char *at);

/* data_writer.c */
char *put_string(Writer *writer, char *at, PyObject *text);
char *write_long_digits(char *at, uint64_t number);
char *write_float(Writer *writer, char *at, double number, bool is_float32);
char *put_key(Writer *writer, char *at, PyObject *key, bool is_first);
char *put_data(Writer *writer, char *at, PyObject *data);

INLINE char *make_room(Writer *writer, char *at, Py_ssize_t size) {
    return UNLIKELY(at && writer->end - at - SPARE_ROOM < size) ? grow(writer, at, size) : at;
}

INLINE char *put(Writer *writer, char *at, const char *text, Py_ssize_t size) {
    return (at = make_room(writer, at, size)) ? (char *)memcpy(at, text, (size_t)size) + size
                                              : NULL;
}

#define PUT(writer, at, literal) put(writer, at, literal, sizeof literal - 1)

/* The room for the margin must be there. */
INLINE char *start_line(char *at, Py_ssize_t margin) {
    *at++ = '\n';
    memset(at, ' ', 32);
    if (UNLIKELY(margin > 32)) memset(at, ' ', (size_t)margin);
    return at + margin;
}

/* What goes before an item that has a line of its own. It leaves room for a label and a number. */
INLINE char *put_separator(Writer *writer, char *at, bool is_first) {
    Py_ssize_t margin = writer->margin, indent = writer->indent;
    if (!(at = make_room(writer, at, margin))) return NULL;
    memcpy(at, ", ", 2);
    return indent == ONE_LINE ? at + 2 * !is_first : start_line(at + !is_first, margin);
}

/* Long texts pause at each record and each line of a list. */
INLINE char *pause_if_due(Writer *writer, char *at) {
    return UNLIKELY(at && at - writer->start > writer->next_pause) ? pause_writing(writer, at) : at;
}

/* What goes before item `index` of a list. `numbers` is its length if its items share lines. */
INLINE char *put_item_separator(Writer *writer, char *at, Py_ssize_t index, Py_ssize_t numbers) {
    if (numbers && index % NUMBERS_PER_LINE) return PUT(writer, at, ", ");
    if (numbers && numbers <= NUMBERS_PER_LINE && !index) return make_room(writer, at, 0);
    return put_separator(writer, pause_if_due(writer, at), !index);
}

/* After a success the caller must call `close_bracket`, even with NULL. */
INLINE char *open_bracket(Writer *writer, char *at, char bracket) {
    if (!(at = put(writer, at, &bracket, 1)) || !enter_level(writer->level)) return NULL;
    writer->level++;
    writer->margin += Py_MAX(writer->indent, 0);
    return at;
}

INLINE char *close_bracket(Writer *writer, char *at, char bracket, bool has_lines) {
    leave_level(--writer->level);
    Py_ssize_t margin = writer->margin -= Py_MAX(writer->indent, 0);
    if (!(at = make_room(writer, at, margin))) return NULL;
    if (has_lines && writer->indent != ONE_LINE) at = start_line(at, margin);
    *at = bracket;
    return at + 1;
}

#define TEN_TO_EIGHT 100000000

/* The eight digits of a number below that, one in each byte. It halves all groups at once. */
INLINE uint64_t spread_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FULL;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000FULL;
    return tens | (twos - tens * 10) << 8;
}

/* The spare room must be there, for this and for `write_integer`. */
INLINE char *write_digits(char *at, uint64_t number) {
    if (number >= TEN_TO_EIGHT) return write_long_digits(at, number);
    uint64_t digits = spread_digits((uint32_t)number);
    int zeros = first_set_byte(digits | 1ULL << 56);
    digits = (digits | EACH_BYTE('0')) >> 8 * zeros;
    memcpy(at, &digits, WORD);
    return at + WORD - zeros;
}

INLINE char *write_integer(char *at, int64_t number) {
    *at = '-';
    return write_digits(at + (number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

#endif
