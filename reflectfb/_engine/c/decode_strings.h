/* Strings, from stored bytes to objects. */
#ifndef REFLECTFB_DECODE_STRINGS_H
#define REFLECTFB_DECODE_STRINGS_H

#include "trail.h"
#include "utf8.h"

INLINE int open_string(Region *region, Pos position, Span *text) {
    return find_string(region, position, text) < 0
               ? -1
               : reach_over(region, text->start, text->count + 1);
}

/* Two copies of a fixed size, which may overlap, serve a short text without a call. */
INLINE void copy_text(uint8_t *target, const uint8_t *text, size_t size) {
    if (size < 4 || size > 16) {
        memcpy(target, text, size);
    } else if (size < 8) {
        memcpy(target, text, 4);
        memcpy(target + size - 4, text + size - 4, 4);
    } else {
        memcpy(target, text, 8);
        memcpy(target + size - 8, text + size - 8, 8);
    }
}

INLINE PyObject *new_string(const Region *region, Span text) {
    const uint8_t *start = region->data + text.start;
    if (text.count < 2 || !is_ascii(start, text.count)) return region_decode_text(region, text);
    PyObject *result = PyUnicode_New((Py_ssize_t)text.count, 127);
    if (result) copy_text(PyUnicode_1BYTE_DATA(result), start, (size_t)text.count);
    return result;
}

#endif
