/* What every C module needs of CPython and of the compiler. It knows nothing of FlatBuffers. */
#ifndef REFLECTFB_CPYTHON_H
#define REFLECTFB_CPYTHON_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if PY_BIG_ENDIAN
#error "Big-endian machines use the Python engine."
#endif

/* The engine looks into ints and strings, and uses the cache of class attributes, all of which
 * CPython may change. Each such place has a fallback that uses the public API. A Python that we
 * have not tested gets those. */
#if PY_VERSION_HEX >= 0x03100000 && !defined(REFLECTFB_PUBLIC_API_ONLY)
#define REFLECTFB_PUBLIC_API_ONLY
#endif

#ifdef __GNUC__
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#else
#define UNLIKELY(condition) (condition)
#define COLD
#endif
#define INLINE static inline Py_ALWAYS_INLINE

#define STORAGE(instance, offset) (*(PyObject **)((char *)(instance) + (offset)))

/* Reads an int that fits an int32, as most do. Unless that is ruled out, it looks into the object,
 * which saves a call but takes only an int of one digit. */
INLINE bool small_integer(PyObject *value, int64_t *number) {
#ifdef REFLECTFB_PUBLIC_API_ONLY
    int overflow;
    *number = PyLong_AsLongLongAndOverflow(value, &overflow);
    return !overflow && *number == (int32_t)*number;
#else
    Py_BUILD_ASSERT(PyLong_SHIFT < 32);
#if PY_VERSION_HEX >= 0x030C0000
    if (!PyUnstable_Long_IsCompact((PyLongObject *)value)) return false;
    *number = PyUnstable_Long_CompactValue((PyLongObject *)value);
#else
    if ((size_t)(Py_SIZE(value) + 1) > 2) return false;
    *number = Py_SIZE(value) * (int64_t)((PyLongObject *)value)->ob_digit[0];
#endif
    return true;
#endif
}

INLINE bool is_ascii_text(PyObject *value) {
    return PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value);
}

#endif
