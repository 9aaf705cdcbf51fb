/* Strings, numbers and constants as plain data, and the check that a whole text is strict JSON. */
#include "tokens.h"

#define LARGEST_EXPONENT 9999
#define UNICODE_ESCAPE_SIZE 6
#define STRING_ON_STACK 512

int pause_reading(Text *text) {
    text->next_pause = text->at - text->start + BYTES_BETWEEN_PAUSES;
    return let_others_run() == 0 ? 1 : -1;
}

/* Numbers. */

/* Reads what follows a number's whole part. */
bool scan_fraction(Text *text, Number *number) {
    const uint8_t *at = text->at, *first;
    Py_ssize_t whole = at - number->start - number->is_negative, decimals = 0;
    if (*at == '.') {
        at = add_digits(first = at + 1, &number->decimal.digits);
        if (!(decimals = at - first)) return false;
    }
    number->is_integer = false;
    number->is_exact = whole + decimals <= EXACT_DIGITS;
    if ((*at | ' ') == 'e') {
        bool is_small = at[1] == '-';
        int exponent = 0;
        for (first = at += is_small || at[1] == '+' ? 2 : 1; is_digit(*at); at++)
            exponent = Py_MIN(exponent * 10 + (*at - '0'), LARGEST_EXPONENT);
        if (at == first) return false;
        decimals += is_small ? exponent : -exponent;
    }
    number->decimal.decimals = (int)decimals;
    text->at = at;
    return true;
}

/* The double nearest to the number, without its sign. */
bool size_of(const Number *number, double *size) {
    if (number->is_exact && decimal_value(number->decimal, size)) return true;
    char *end;
    *size = PyOS_string_to_double((const char *)number->start + number->is_negative, &end, NULL);
    return *size >= 0;
}

static PyObject *unusual_number(const Text *text, const uint8_t *start) {
    return PyObject_CallFunction(text->read_number, "s#", start, text->at - start);
}

/* The number that has just been scanned. */
PyObject *number_data(Text *text, const Number *number) {
    double size;
    PyObject *data = integer_within(number, LLONG_MIN, ULLONG_MAX);
    if (data || PyErr_Occurred()) return data;
    if (!number->is_integer) {
        if (!size_of(number, &size)) return NULL;
        if (rounds_alike(size)) return PyFloat_FromDouble(number->is_negative ? -size : size);
    }
    return unusual_number(text, number->start);
}

/* Strings. */

/* The code unit of a `\uXXXX` at `at`, or -1. */
static long unicode_escape(const uint8_t *at) {
    long unit = at[0] == '\\' && at[1] == 'u' ? 0 : -1;
    for (int i = 2; unit >= 0 && i < UNICODE_ESCAPE_SIZE; i++) {
        uint8_t letter = (uint8_t)((at[i] | ' ') - 'a');
        unit = is_digit(at[i]) ? unit * 16 + at[i] - '0'
               : letter < 6    ? unit * 16 + letter + 10
                               : -1;
    }
    return unit;
}

/* The character that the escape at `*at` stands for, or -1. It moves past the escape. */
INLINE long take_escape(const uint8_t **at) {
    static const char characters[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                         ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (characters[(*at)[1]]) return characters[(*at += 2)[-1]];
    long unit = unicode_escape(*at);
    if (unit < 0) return -1;
    *at += UNICODE_ESCAPE_SIZE;
    long second = Py_UNICODE_IS_HIGH_SURROGATE((Py_UCS4)unit) ? unicode_escape(*at) : -1;
    if (second < 0 || !Py_UNICODE_IS_LOW_SURROGATE((Py_UCS4)second)) return unit;
    *at += UNICODE_ESCAPE_SIZE;
    return (long)Py_UNICODE_JOIN_SURROGATES((Py_UCS4)unit, (Py_UCS4)second);
}

enum { HAS_ESCAPES = 1, IS_NOT_ASCII = 2 };

/* Moves past a string. It gives -1, or those of the two flags that apply. */
INLINE int scan_string(Text *text) {
    const uint8_t *at = text->at + 1;
    uint64_t seen = 0;
    for (int flags = 0;; flags = HAS_ESCAPES) {
        for (; text->end - at >= WORD; at += WORD) {
            uint64_t word = load_word(at), marks = special_bytes(word);
            seen |= word & (marks ^ (marks - 1));
            if (!marks) continue;
            at += first_set_byte(marks);
            break;
        }
        while (!is_special(*at)) seen |= *at++;
        if (*at == '"') {
            text->at = at + 1;
            return flags | (seen & EACH_BYTE(0x80) ? IS_NOT_ASCII : 0);
        }
        if (*at != '\\' || take_escape(&at) < 0) return -1;
    }
}

static uint8_t *put_utf8(uint8_t *target, long character) {
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *target++ = (uint8_t)((following ? 0xFF80 >> following : 0) | character >> 6 * following);
    while (following--) *target++ = (uint8_t)(0x80 | (character >> 6 * following & 0x3F));
    return target;
}

static PyObject *unescaped(const uint8_t *first, const uint8_t *end) {
    uint8_t few[STRING_ON_STACK];
    uint8_t *start = end - first > STRING_ON_STACK ? PyMem_Malloc((size_t)(end - first)) : few;
    uint8_t *target = start;
    if (!start) return PyErr_NoMemory();
    bool has_half_pair = false;
    for (const uint8_t *at = first; at < end;) {
        const uint8_t *escape = *at == '\\' ? at : memchr(at, '\\', (size_t)(end - at));
        size_t size = (size_t)((escape ? escape : end) - at);
        target = (uint8_t *)memcpy(target, at, size) + size;
        if ((at += size) == end) break;
        long character = take_escape(&at);
        has_half_pair |= Py_UNICODE_IS_SURROGATE((Py_UCS4)character);
        target = put_utf8(target, character);
    }
    /* An escape may give half of a surrogate pair, but the text's own bytes must be valid. */
    PyObject *string =
        has_half_pair ? PyUnicode_DecodeUTF8((char *)first, end - first, NULL) : NULL;
    if (string || !has_half_pair)
        Py_XSETREF(string, PyUnicode_DecodeUTF8((char *)start, target - start,
                                                string ? "surrogatepass" : NULL));
    if (start != few) PyMem_Free(start);
    return string;
}

/* With a constant `kind`, compilers do many characters at once. False if one is a surrogate. */
INLINE bool narrow(int kind, const void *characters, Py_ssize_t count, uint8_t *target) {
    uint8_t is_found = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_UCS4 character = PyUnicode_READ(kind, characters, i);
        target[i] = (uint8_t)Py_MIN(character, 0x80);
        is_found |= is_surrogate(character);
    }
    return !is_found;
}

/* Bytes with one for each character of a str, and 0x80 for any that is not ASCII. That is quicker
 * than UTF-8, and strings can then be sliced from the str. NULL also for a str with a surrogate. */
PyObject *narrowed(PyObject *wide) {
    Py_ssize_t count = PyUnicode_GET_LENGTH(wide);
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, count);
    if (!bytes) return NULL;
    uint8_t *target = (uint8_t *)PyBytes_AS_STRING(bytes);
    const void *characters = PyUnicode_DATA(wide);
    int kind = PyUnicode_KIND(wide);
    bool is_valid =
        kind == PyUnicode_1BYTE_KIND   ? narrow(PyUnicode_1BYTE_KIND, characters, count, target)
        : kind == PyUnicode_2BYTE_KIND ? narrow(PyUnicode_2BYTE_KIND, characters, count, target)
                                       : narrow(PyUnicode_4BYTE_KIND, characters, count, target);
    if (!is_valid) Py_CLEAR(bytes);
    return bytes;
}

/* The string that lies from `first` to `end` in a narrowed text. */
static PyObject *read_wide(const Text *text, const uint8_t *first, const uint8_t *end,
                           bool has_escapes) {
    PyObject *string = PyUnicode_Substring(text->wide, first - text->start, end - text->start);
    if (!string || !has_escapes) return string;
    /* An escape is longer than its character, so the copy can be rewritten in place. */
    Py_UCS4 *characters = PyUnicode_AsUCS4Copy(string), *target = characters;
    Py_DECREF(string);
    if (!characters) return NULL;
    for (const uint8_t *at = first; at < end;) {
        const uint8_t *escape = memchr(at, '\\', (size_t)(end - at));
        size_t count = (size_t)((escape ? escape : end) - at);
        memmove(target, characters + (at - first), count * sizeof(Py_UCS4));
        target += count;
        if ((at += count) < end) *target++ = (Py_UCS4)take_escape(&at);
    }
    string = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, characters, target - characters);
    PyMem_Free(characters);
    return string;
}

PyObject *read_string(Text *text) {
    const uint8_t *start = text->at + 1;
    int flags = *text->at == '"' ? scan_string(text) : -1;
    if (flags < 0) return NULL;
    Py_ssize_t size = text->at - 1 - start;
    if (flags & IS_NOT_ASCII && text->wide)
        return read_wide(text, start, start + size, flags & HAS_ESCAPES);
    if (flags & HAS_ESCAPES) return unescaped(start, start + size);
    if (flags || size == 1) return PyUnicode_DecodeUTF8((const char *)start, size, NULL);
    PyObject *string = PyUnicode_New(size, 127);
    if (string) memcpy(PyUnicode_1BYTE_DATA(string), start, (size_t)size);
    return string;
}

/* Constants, and whole texts. */

bool may_have_surrogates(Text *text) {
    if (text->has_surrogates >= 0) return text->has_surrogates;
    const uint8_t *at = text->start;
    while ((at = memchr(at, '\\', (size_t)(text->end - at)))
           && (at[1] != 'u' || (at[2] | ' ') != 'd'))
        at++;
    return (text->has_surrogates = at != NULL);
}

#define TAKE_WORD(text, word)                                                                      \
    (text->end - text->at >= (Py_ssize_t)strlen(word) && !memcmp(text->at, word, strlen(word))     \
     && (text->at += strlen(word)))

/* A borrowed True, False or None. */
PyObject *read_constant(Text *text) {
    return TAKE_WORD(text, "true")    ? Py_True
           : TAKE_WORD(text, "false") ? Py_False
           : TAKE_WORD(text, "null")  ? Py_None
                                      : NULL;
}

/* These are not strict JSON, but `json.dumps` writes them. */
static bool take_non_finite(Text *text) {
    return TAKE_WORD(text, "NaN") || TAKE_WORD(text, "Infinity") || TAKE_WORD(text, "-Infinity");
}

PyObject *non_finite_data(Text *text) {
    const uint8_t *start = text->at;
    return take_non_finite(text) ? unusual_number(text, start) : NULL;
}

static bool skip_value(Text *text) {
    Number number;
    uint8_t first = peek(text), closer = first == '{' ? '}' : ']';
    if (first == '"') return scan_string(text) >= 0;
    if (starts_number(text)) return scan_number(text, &number);
    if (first != '{' && first != '[') return read_constant(text) || take_non_finite(text);
    if (!enter_level(text->level)) return false;
    text->level++;
    int more = has_first(text, closer);
    while (more > 0) {
        bool has_key = first == '[' || (peek(text) == '"' && skip_value(text) && take(text, ':'));
        more = has_key && skip_value(text) ? has_more(text, closer) : -1;
    }
    leave_level(--text->level);
    return more == 0;
}

/* Whether the whole text is strict JSON. It builds nothing, and leaves the position as it is. */
bool check_syntax(Text *text) {
    if (text->is_checked) return true;
    Text whole = {text->start, text->start, text->end, BYTES_BETWEEN_PAUSES, NULL, 0,
                  false,       -1,          NULL};
    return text->is_checked = skip_value(&whole) && !peek(&whole) && whole.at == whole.end;
}
