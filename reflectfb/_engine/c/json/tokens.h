/* The tokens of strict JSON, in UTF-8 or as `narrowed` gives it.
 *
 * Where the text is anything else, a function gives NULL or false with no exception set. The text
 * cannot change and ends in a NUL, which no token holds, so only loads of words check the end. */
#ifndef REFLECTFB_JSON_TOKENS_H
#define REFLECTFB_JSON_TOKENS_H

#include "words.h"

typedef struct {
    const uint8_t *at, *start, *end;
    Py_ssize_t next_pause; /* The position after which other threads get their next turn. */
    PyObject *read_number; /* Gives the plain data of an unusual number's text. */
    int level;             /* How many brackets are open. */
    bool is_checked;       /* Whether `check_syntax` has passed. */
    int has_surrogates;    /* Whether an escape gives one, paired or not; -1 until it is needed. */
    PyObject *wide;        /* The str that the text was narrowed from, or NULL. */
} Text;

typedef struct {
    const uint8_t *start;
    Decimal decimal;
    bool is_negative, is_integer, is_exact; /* `decimal` is of use only if it is exact. */
} Number;

/* tokens.c */
COLD int pause_reading(Text *text);
bool scan_fraction(Text *text, Number *number);
bool size_of(const Number *number, double *size);
PyObject *number_data(Text *text, const Number *number);
PyObject *narrowed(PyObject *wide);
PyObject *read_string(Text *text);
PyObject *read_constant(Text *text);
PyObject *non_finite_data(Text *text);
bool check_syntax(Text *text);
bool may_have_surrogates(Text *text);

/* Moves to the next token, and gives its first byte. */
INLINE uint8_t peek(Text *text) {
    const uint8_t *at = text->at;
    if (*at == ' ') at++;
    while (*at <= ' ' && (*at == '\n' || *at == ' ' || *at == '\r' || *at == '\t')) {
        for (at++; text->end - at >= WORD; at += WORD) {
            uint64_t others = load_word(at) ^ EACH_BYTE(' ');
            if (!others) continue;
            at += first_set_byte(others);
            break;
        }
    }
    return *(text->at = at);
}

INLINE bool take(Text *text, uint8_t sign) {
    if (*text->at != sign && peek(text) != sign) return false;
    text->at++;
    return true;
}

/* After an item: 1 if another follows, 0 after the closing bracket, and else -1. */
INLINE int has_more(Text *text, uint8_t closer) {
    if (!take(text, ',')) return take(text, closer) ? 0 : -1;
    return UNLIKELY(text->at - text->start > text->next_pause) ? pause_reading(text) : 1;
}

/* Passes an opening bracket, and answers as `has_more` does. */
INLINE int has_first(Text *text, uint8_t closer) {
    text->at++;
    return !take(text, closer);
}

/* Takes the string at the position if it is this one, with no escapes. */
INLINE bool take_name(Text *text, const char *name, Py_ssize_t size) {
    const uint8_t *at = text->at + 1;
    if (text->end - at <= size || at[size] != '"' || !are_same((const char *)at, name, size))
        return false;
    text->at = at + size + 1;
    return true;
}

INLINE bool is_digit(uint8_t byte) { return (uint8_t)(byte - '0') < 10; }

INLINE bool starts_number(const Text *text) { return is_digit(text->at[*text->at == '-']); }

INLINE const uint8_t *add_digits(const uint8_t *at, uint64_t *digits) {
    uint64_t sum = *digits;
    for (; is_digit(*at); at++) sum = sum * 10 + (*at - '0');
    *digits = sum;
    return at;
}

#define EXACT_DIGITS 19

/* `starts_number` must be true. */
INLINE bool scan_number(Text *text, Number *number) {
    const uint8_t *first = text->at + (*text->at == '-');
    *number = (Number){text->at, {0, 0}, first != text->at, true, true};
    const uint8_t *at = add_digits(first, &number->decimal.digits);
    if (*first == '0' && at > first + 1) return false;
    text->at = at;
    if (*at == '.' || (*at | ' ') == 'e') return scan_fraction(text, number);
    if (UNLIKELY(at - first > EXACT_DIGITS))
        number->is_exact = at - first == 20 && memcmp(first, "18446744073709551615", 20) <= 0;
    return true;
}

/* The number as an int, if it is one from `low` to `high`. -0 is not, as a float keeps its sign. */
INLINE PyObject *integer_within(const Number *number, long long low, unsigned long long high) {
    uint64_t size = number->decimal.digits;
    if (!number->is_integer || !number->is_exact) return NULL;
    if (number->is_negative)
        return size - 1 < 0 - (uint64_t)low ? PyLong_FromLongLong(-(long long)(size - 1) - 1)
                                            : NULL;
    if (size > high) return NULL;
    return size <= LONG_MAX ? PyLong_FromLong((long)size) : PyLong_FromUnsignedLongLong(size);
}

#endif
