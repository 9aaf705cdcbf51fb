/* Dates, instants, UUIDs and decimals as text, in the one spelling that we write.
 *
 * `zero` is a value of the type. Any other class or spelling is left to _json/python_types.py. */
#include "../decimals.h"
#include "../uuids.h"
#include "json.h"

#include <datetime.h>

/* In a pattern, a run of # is one number, with exactly that many digits. */
#define DATE "####-##-##"
#define SECONDS DATE "T##:##:##Z"
#define MICROSECONDS DATE "T##:##:##.######Z"
#define UUID "########-####-####-####-############"

enum { YEAR, MONTH, DAY, HOUR, MINUTE, SECOND, MICROSECOND, MOST_NUMBERS };

int load_text_type(Kind kind) {
    if (kind == KIND_UUID_TO_TEXT || kind == KIND_TEXT_TO_UUID) return load_uuid_names();
    if (kind < KIND_DATE_TO_TEXT || kind > KIND_TEXT_TO_DATETIME) return 0;
    PyDateTime_CAPI *api = PyCapsule_Import(PyDateTime_CAPSULE_NAME, 0);
    LOCKED(&ConverterType, if (!PyDateTimeAPI) PyDateTimeAPI = api);
    return api ? 0 : -1;
}

/* `last` points to the pattern's last number. */
INLINE PyObject *spell(const char *pattern, unsigned base, const uint64_t *last) {
    size_t length = strlen(pattern);
    PyObject *text = PyUnicode_New((Py_ssize_t)length, 127);
    if (!text) return NULL;
    char *target = PyUnicode_DATA(text);
    uint64_t rest = *last;
    for (size_t i = length; i--;) {
        if (pattern[i] == '#') {
            target[i] = "0123456789abcdef"[rest % base];
            rest /= base;
        } else {
            target[i] = pattern[i];
            if (pattern[i + 1]) rest = *--last;
        }
    }
    return text;
}

/* Whether the value is a str in this pattern. `numbers` must start as zeros. */
INLINE bool parse(PyObject *value, const char *pattern, unsigned base, uint64_t *numbers) {
    if (!is_ascii_text(value) || (size_t)PyUnicode_GET_LENGTH(value) != strlen(pattern))
        return false;
    for (const char *at = PyUnicode_DATA(value); *pattern; pattern++, at++) {
        if (*pattern == '#') {
            unsigned digit = *at >= 'a' ? *at - 'a' + 10u : *at <= '9' ? *at - (unsigned)'0' : base;
            if (digit >= base) return false;
            *numbers = *numbers * base + digit;
        } else if (*at == *pattern) {
            numbers++;
        } else {
            return false;
        }
    }
    return true;
}

/* Python says what is wrong with a value, such as a day that its month lacks. */
static PyObject *or_decline(PyObject *result) {
    if (!result && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
    return result;
}

PyObject *date_to_text(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    if (!PyDate_CheckExact(value)) return NULL;
    uint64_t parts[] = {PyDateTime_GET_YEAR(value), PyDateTime_GET_MONTH(value),
                        PyDateTime_GET_DAY(value)};
    return spell(DATE, 10, &parts[DAY]);
}

PyObject *text_to_date(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    uint64_t parts[MOST_NUMBERS] = {0};
    if (!parse(value, DATE, 10, parts)) return NULL;
    return or_decline(PyDate_FromDate((int)parts[YEAR], (int)parts[MONTH], (int)parts[DAY]));
}

PyObject *datetime_to_text(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    if (!PyDateTime_CheckExact(value)
        || PyDateTime_DATE_GET_TZINFO(value) != PyDateTime_TimeZone_UTC)
        return NULL;
    uint64_t parts[] = {PyDateTime_GET_YEAR(value),
                        PyDateTime_GET_MONTH(value),
                        PyDateTime_GET_DAY(value),
                        PyDateTime_DATE_GET_HOUR(value),
                        PyDateTime_DATE_GET_MINUTE(value),
                        PyDateTime_DATE_GET_SECOND(value),
                        PyDateTime_DATE_GET_MICROSECOND(value)};
    return parts[MICROSECOND] ? spell(MICROSECONDS, 10, &parts[MICROSECOND])
                              : spell(SECONDS, 10, &parts[SECOND]);
}

PyObject *text_to_datetime(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    uint64_t parts[MOST_NUMBERS] = {0};
    /* The lengths differ, so at most one pattern gets as far as the numbers. */
    if (!parse(value, MICROSECONDS, 10, parts) && !parse(value, SECONDS, 10, parts)) return NULL;
    return or_decline(PyDateTimeAPI->DateTime_FromDateAndTime(
        (int)parts[YEAR], (int)parts[MONTH], (int)parts[DAY], (int)parts[HOUR], (int)parts[MINUTE],
        (int)parts[SECOND], (int)parts[MICROSECOND], PyDateTime_TimeZone_UTC,
        PyDateTimeAPI->DateTimeType));
}

PyObject *uuid_to_text(Converter *self, PyObject *value, int Py_UNUSED(depth)) {
    uint64_t halves[2];
    if (!Py_IS_TYPE(value, Py_TYPE(self->zero)) || !pack_uuid(value, halves))
        return or_decline(NULL);
    /* `spell` takes only the low digits of each. */
    uint64_t groups[] = {halves[0] >> 32, halves[0] >> 16, halves[0], halves[1] >> 48, halves[1]};
    return spell(UUID, 16, &groups[4]);
}

PyObject *text_to_uuid(Converter *self, PyObject *value, int Py_UNUSED(depth)) {
    uint64_t groups[MOST_NUMBERS] = {0};
    if (!parse(value, UUID, 16, groups)) return NULL;
    uint64_t halves[] = {groups[0] << 32 | groups[1] << 16 | groups[2],
                         groups[3] << 48 | groups[4]};
    return read_uuid(self->zero, halves);
}

PyObject *decimal_to_text(Converter *self, PyObject *value, int Py_UNUSED(depth)) {
    return spell_decimal(Py_TYPE(self->zero), value);
}

PyObject *text_to_decimal(Converter *self, PyObject *value, int Py_UNUSED(depth)) {
    return is_plain_decimal(value) ? PyObject_CallOneArg((PyObject *)Py_TYPE(self->zero), value)
                                   : NULL;
}
