/* Finite floats of everyday size. _json/floats.py has the rules, and handles all other floats.
 *
 * A decimal is found here with no text in between. An integer of up to 15 digits and a power of ten
 * up to 1e22 are both exact as doubles, so their product or quotient is the double nearest to that
 * decimal, which is what parsing its text would give. */
#include "json.h"

/* The x87 computes with more bits than a double has, and so rounds twice. */
#define ROUNDS_ONCE (FLT_EVAL_METHOD != 2)

#define SMALLEST_EXPONENT (-14)
#define LARGEST_EXACT_INTEGER (1LL << 53)
#define LARGEST_EXACT_POWER 22
#define BITS_PAST_FLOAT32 (DBL_MANT_DIG - FLT_MANT_DIG)
#define FRACTION_MASK ((1ULL << (DBL_MANT_DIG - 1)) - 1)

static const double POWERS_OF_TEN[] = {
    1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2,
    1e-1,  1e0,   1e1,   1e2,   1e3,   1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12,  1e13,  1e14,  1e15,  1e16,  1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static double ten_to(int exponent) { return POWERS_OF_TEN[exponent - SMALLEST_EXPONENT]; }

static uint64_t bits_of(double number) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static int binary_exponent(double size) {
    return (int)(bits_of(size) >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 1);
}

/* The power of ten of the first digit, for a size from 1e-14 to below 1e15. */
static int exponent_of(double size) {
    /* 1233 / 4096 is log10(2). Adding 16 keeps the quotient positive, so that it rounds down. */
    int exponent = (binary_exponent(size) * 1233 + 16 * 4096) / 4096 - 16;
    return exponent + (size >= ten_to(exponent + 1));
}

static double shifted(double size, int places) {
    /* `volatile` keeps a compiler from fusing this with a later subtraction. */
    volatile double result = places < 0 ? size / ten_to(-places) : size * ten_to(places);
    return result;
}

/* The double nearest to a decimal, unless that takes more than one exact step. */
bool decimal_value(Decimal decimal, double *size) {
    if (!ROUNDS_ONCE || decimal.digits > LARGEST_EXACT_INTEGER
        || abs(decimal.decimals) > LARGEST_EXACT_POWER)
        return false;
    *size = shifted((double)(int64_t)decimal.digits, -decimal.decimals);
    return true;
}

/* The decimal of 16 or 17 digits that `repr` gives a size with no shorter one, if it is easy to
 * tell. The size is scaled to an integer with a binary fraction, so nothing is rounded. */
static bool long_decimal(double size, int decimals, Decimal *decimal) {
#ifdef __SIZEOF_INT128__
    uint64_t fraction = bits_of(size) & FRACTION_MASK, gap = 1;
    for (int i = 0; i < decimals; i++) gap *= 5;
    for (int last = decimals + 1; fraction && size >= 1e-3 && decimals <= last;
         decimals++, gap *= 5) {
        int shift = DBL_MANT_DIG - 1 - binary_exponent(size) - decimals;
        unsigned __int128 scaled = (unsigned __int128)(fraction + FRACTION_MASK + 1) * gap;
        uint64_t one = 1ULL << shift, rest = (uint64_t)scaled & (one - 1);
        if (2 * rest == one) break;
        *decimal = (Decimal){(uint64_t)(scaled >> shift) + (2 * rest > one), decimals};
        /* `gap` is the distance to the next double, on the same scale. */
        if (2 * Py_MIN(rest, one - rest) < gap) return true;
    }
#else
    (void)size, (void)decimals, (void)decimal;
#endif
    return false;
}

/* The digits of `repr(size)`, perhaps with more zeros at the end, if it has no exponent. */
bool decimal_of(double size, Decimal *decimal) {
    if (!ROUNDS_ONCE || !(size == 0 || (1e-4 <= size && size < 1e15))) return false;
    int decimals = size == 0 ? 0 : DBL_DIG - 1 - exponent_of(size);
    int64_t nearest = (int64_t)(shifted(size, decimals) + 0.5);
    if (shifted((double)nearest, -decimals) != size)
        return long_decimal(size, decimals + 1, decimal);
    for (; decimals >= 4 && nearest % 10000 == 0; decimals -= 4) nearest /= 10000;
    *decimal = (Decimal){(uint64_t)nearest, decimals};
    return true;
}

/* `shortest_float` of _lexing, for the size of a float32. It gives 0 where it cannot decide. */
double shortest_float32(double size, Decimal *decimal) {
    if (!ROUNDS_ONCE || !(1e-14 <= size && size < 1e15)) return 0;
    uint64_t power_bits = bits_of(size) & ~FRACTION_MASK;
    double power_of_two;
    memcpy(&power_of_two, &power_bits, sizeof power_of_two);
    double reach = power_of_two / (1 << FLT_MANT_DIG);
    int exponent = exponent_of(size);
    for (int length = 6; length <= 9; length++) {
        int decimals = length - 1 - exponent;
        double scaled = shifted(size, decimals);
        int64_t digits = (int64_t)scaled;
        double rest = scaled - (double)digits;
        /* This spares the division below where a length is clearly too short. */
        if (Py_MIN(rest, 1 - rest) > 1.001 * reach * ten_to(decimals)) continue;
        /* Outside this range the shift is rounded, and a tie may be the result of that. */
        if (rest == 0.5 && (decimals < -8 || decimals > 12)) return 0;
        digits += rest > 0.5 || (rest == 0.5 && digits % 2);
        double candidate = shifted((double)digits, -decimals), distance = fabs(candidate - size);
        if (distance == reach || (distance > 0 && size == power_of_two)) return 0;
        *decimal = (Decimal){(uint64_t)digits, decimals};
        if (distance < reach) return candidate;
    }
    return 0;
}

/* Whether the value is a float, or an int that a double holds exactly, up to `largest` in size. */
static bool read_number(PyObject *value, double largest, double *number) {
    if (PyFloat_CheckExact(value)) {
        *number = PyFloat_AS_DOUBLE(value);
        return fabs(*number) <= largest;
    }
    if (!PyLong_CheckExact(value)) return false;
    int overflow;
    long long integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    *number = (double)integer;
    return !overflow && -LARGEST_EXACT_INTEGER <= integer && integer <= LARGEST_EXACT_INTEGER;
}

static PyObject *float_object(PyObject *value, double number) {
    bool is_unchanged = PyFloat_CheckExact(value) && PyFloat_AS_DOUBLE(value) == number;
    return is_unchanged ? Py_NewRef(value) : PyFloat_FromDouble(number);
}

PyObject *convert_float64(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    double number;
    return read_number(value, DBL_MAX, &number) ? float_object(value, number) : NULL;
}

PyObject *convert_to_float32(Converter *Py_UNUSED(self), PyObject *value, int Py_UNUSED(depth)) {
    double number;
    if (!read_number(value, FLT_MAX, &number)) return NULL;
    return float_object(value, nearest_float32(number));
}

PyObject *convert_to_short_float32(Converter *Py_UNUSED(self), PyObject *value,
                                   int Py_UNUSED(depth)) {
    double number;
    if (!read_number(value, FLT_MAX, &number)) return NULL;
    number = nearest_float32(number);
    Decimal unused;
    double size = shortest_float32(fabs(number), &unused);
    return size || number == 0 ? float_object(value, copysign(size, number)) : NULL;
}

/* Whether every text of this double gives one float32: it is in their normal range or zero, and
 * not halfway between two of them. */
bool rounds_alike(double size) {
    uint64_t spare_bits = bits_of(size) & ((1ULL << BITS_PAST_FLOAT32) - 1);
    bool is_halfway = spare_bits == 1ULL << (BITS_PAST_FLOAT32 - 1);
    return !is_halfway && size <= FLT_MAX && (size >= FLT_MIN || size == 0);
}
