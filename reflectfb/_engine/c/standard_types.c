/* Converts `datetime`, `date` and `UUID` without entering Python code.
 *
 * Only values that have the exact type and are in range are taken. For all others these functions
 * return 0 or NULL with no exception set, and the adapter's own functions run. */
#include "region.h"
#include "uuids.h"

#include <datetime.h>

#define MICROSECONDS_PER_SECOND 1000000LL
#define MICROSECONDS_PER_DAY (86400 * MICROSECONDS_PER_SECOND)
/* The years 1 to 9999, in days from 1970. */
#define FIRST_DAY (-719162)
#define LAST_DAY 2932896
/* Dates are counted from March of the year 0, so that a leap day is the last day of its year. */
#define DAYS_BEFORE_1970 719468
#define DAYS_PER_400_YEARS 146097
#define DAYS_PER_4_YEARS 1461
#define DAYS_PER_5_MONTHS 153

int standard_types_load(Form form) {
    if (form == FORM_DATETIME || form == FORM_DATE) {
        PyDateTime_CAPI *api = PyCapsule_Import(PyDateTime_CAPSULE_NAME, 0);
        LOCKED(&NodeType, if (!PyDateTimeAPI) PyDateTimeAPI = api);
        return api ? 0 : -1;
    }
    return form == FORM_UUID ? load_uuid_names() : 0;
}

static bool pack_datetime(PyObject *value, PyObject *epoch, uint8_t *target) {
    /* This applies the time zone, and fails if there is none. */
    PyObject *delta = PyNumber_Subtract(value, epoch);
    if (!delta) return false;
    int64_t days = PyDateTime_DELTA_GET_DAYS(delta);
    int64_t count = days * MICROSECONDS_PER_DAY
                    + PyDateTime_DELTA_GET_SECONDS(delta) * MICROSECONDS_PER_SECOND
                    + PyDateTime_DELTA_GET_MICROSECONDS(delta);
    Py_DECREF(delta);
    memcpy(target, &count, sizeof count);
    return FIRST_DAY <= days && days <= LAST_DAY;
}

static PyObject *read_datetime(PyObject *epoch, const uint8_t *at) {
    int64_t count = (int64_t)load_u64(at), rest = count % MICROSECONDS_PER_DAY;
    PyObject *delta =
        PyDelta_FromDSU((int)(count / MICROSECONDS_PER_DAY), (int)(rest / MICROSECONDS_PER_SECOND),
                        (int)(rest % MICROSECONDS_PER_SECOND));
    PyObject *value = delta ? PyNumber_Add(epoch, delta) : NULL;
    Py_XDECREF(delta);
    return value;
}

static bool pack_date(PyObject *value, uint8_t *target) {
    unsigned month = PyDateTime_GET_MONTH(value), year = PyDateTime_GET_YEAR(value) - (month < 3);
    unsigned before_year = year * 365 + year / 4 - year / 100 + year / 400;
    unsigned before_month = (DAYS_PER_5_MONTHS * ((month + 9) % 12) + 2) / 5;
    int32_t days =
        (int32_t)(before_year + before_month) + PyDateTime_GET_DAY(value) - 1 - DAYS_BEFORE_1970;
    memcpy(target, &days, sizeof days);
    return true;
}

static PyObject *read_date(const uint8_t *at) {
    int32_t days = (int32_t)load_u32(at);
    if (days < FIRST_DAY || days > LAST_DAY) return NULL;
    /* In quarters of a day, centuries and years have whole lengths. */
    unsigned quarters = 4 * (unsigned)(days + DAYS_BEFORE_1970) + 3;
    unsigned in_century = quarters % DAYS_PER_400_YEARS | 3;
    unsigned year = quarters / DAYS_PER_400_YEARS * 100 + in_century / DAYS_PER_4_YEARS;
    unsigned fifths = 5 * (in_century % DAYS_PER_4_YEARS / 4) + 2;
    unsigned month = (fifths / DAYS_PER_5_MONTHS + 2) % 12 + 1;
    return PyDate_FromDate((int)(year + (month < 3)), (int)month,
                           (int)(fifths % DAYS_PER_5_MONTHS / 5 + 1));
}

/* 1 if the value is packed, 0 if it is left to the adapter, and -1 after an interrupt. */
int pack_standard(const Node *node, PyObject *value, uint8_t *target) {
    if (!Py_IS_TYPE(value, Py_TYPE(node->zero))) return 0;
    bool is_packed = node->form == FORM_DATETIME ? pack_datetime(value, node->zero, target)
                     : node->form == FORM_DATE   ? pack_date(value, target)
                                                 : pack_uuid(value, target);
    return is_packed ? 1 : forget_error();
}

PyObject *read_standard(const Node *node, const uint8_t *at) {
    PyObject *value = node->form == FORM_DATETIME ? read_datetime(node->zero, at)
                      : node->form == FORM_DATE   ? read_date(at)
                                                  : read_uuid(node->zero, at);
    if (!value) PyErr_Clear();
    return value;
}
