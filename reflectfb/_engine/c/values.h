/* The commonest values, checked and written inline. */
#ifndef REFLECTFB_VALUES_H
#define REFLECTFB_VALUES_H

#include "output.h"

#include <float.h>

/* The stored bits of a value that has the exact type and is in range, found without running Python
 * code. A negative number has all its high bits set. */
INLINE bool exact_scalar(const Node *node, Kind kind, PyObject *value, uint64_t *bits) {
    int64_t number;
    if (kind >= KIND_FLOAT32) {
        double wide;
        if (PyFloat_CheckExact(value)) {
            wide = PyFloat_AS_DOUBLE(value);
        } else if (PyLong_CheckExact(value) && small_integer(value, &number)) {
            wide = (double)number;
        } else {
            return false;
        }
        if (kind == KIND_FLOAT64) {
            memcpy(bits, &wide, sizeof wide);
            return true;
        }
        if (UNLIKELY(!(fabs(wide) <= FLT_MAX))) return false;
        float narrow = (float)wide;
        uint32_t narrow_bits;
        memcpy(&narrow_bits, &narrow, sizeof narrow);
        *bits = narrow_bits;
        return true;
    }
    if (kind == KIND_BOOL) {
        *bits = value == Py_True;
        return PyBool_Check(value);
    }
    if (!PyLong_CheckExact(value) && !Py_IS_TYPE(value, node->cls)) return false;
    if (!small_integer(value, &number)) return large_integer(node, value, bits);
    *bits = (uint64_t)number;
    return kind == KIND_INT32 || (node->minimum <= number && number <= node->maximum);
}

INLINE Py_ssize_t pack_scalars_of(const Node *element, Kind kind, Pos size, PyObject **values,
                                  Py_ssize_t count, uint8_t *target) {
    Py_ssize_t done = 0;
    for (uint64_t bits; done < count && exact_scalar(element, kind, values[done], &bits); done++) {
        store_bits(target + done * size, bits, size);
    }
    return done;
}

/* Packs values until `exact_scalar` refuses one, and returns how many. Constants give the commonest
 * kinds their own loops. */
INLINE Py_ssize_t pack_exact_scalars(const Node *element, PyObject **values, Py_ssize_t count,
                                     uint8_t *target) {
    if (element->kind == KIND_INT32)
        return pack_scalars_of(element, KIND_INT32, 4, values, count, target);
    if (element->kind == KIND_FLOAT32)
        return pack_scalars_of(element, KIND_FLOAT32, 4, values, count, target);
    return pack_scalars_of(element, element->kind, element->size, values, count, target);
}

/* Writes nothing, and returns 0, if `exact_scalar` refuses an item. */
INLINE Pos write_exact_scalars(Output *out, const Node *node, PyObject *list) {
    Py_ssize_t count = PyList_GET_SIZE(list);
    Pos before = out->size;
    uint8_t *target =
        start_vector(out, count * node->element->size, vector_alignment(node, count, 1));
    if (!target) return FAILED;
    if (pack_exact_scalars(node->element, ((PyListObject *)list)->ob_item, count, target) == count)
        return push_count(out, count);
    advance(out, before - out->size);
    return 0;
}

INLINE Pos write_scalar_list(Output *out, Node *node, PyObject *list) {
    Pos position;
    LOCKED(list, position = write_exact_scalars(out, node, list));
    return UNLIKELY(!position) ? write_vector(out, node, list, 0) : position;
}

#define SHORT_COPY 32

/* Copies the characters and the NUL that Python ends them with. It may also write up to SHORT_COPY
 * bytes before `target`, in reserved room that later writes cover. */
INLINE void copy_ascii(uint8_t *target, PyObject *text) {
    Pos size = PyUnicode_GET_LENGTH(text) + 1;
#ifndef REFLECTFB_PUBLIC_API_ONLY
    /* A copy of a fixed size needs no call, so this one starts before the characters on purpose.
     * What it reads there is the string object's own header. */
    if (sizeof(PyASCIIObject) >= SHORT_COPY && size <= SHORT_COPY) {
        const uint8_t *end = (const uint8_t *)((PyASCIIObject *)text + 1) + size;
        memcpy(target + size - SHORT_COPY, end - SHORT_COPY, SHORT_COPY);
        return;
    }
#endif
    copy_bytes(target, PyUnicode_DATA(text), size);
}

INLINE Pos write_ascii(Output *out, PyObject *text) {
    Pos length = PyUnicode_GET_LENGTH(text);
    uint8_t *target = start_vector(out, length + 1, OFFSET_SIZE);
    if (!target) return FAILED;
    copy_ascii(target, text);
    return push_count(out, length);
}

INLINE bool is_short_ascii(PyObject *value) {
    return is_ascii_text(value) && PyUnicode_GET_LENGTH(value) < SMALLEST_REFERENCED_PAYLOAD;
}

/* `write_value`, with the commonest cases inline. */
INLINE Pos write_child(Output *out, Node *node, Usual usual, PyObject *value, int depth) {
    if (UNLIKELY(out->options.share)) return write_value(out, node, value, depth);
    if (usual == USUAL_STRING && is_short_ascii(value)) return write_ascii(out, value);
    if (usual == USUAL_TABLE) return write_table(out, node, value, depth);
    if (usual == USUAL_SCALAR_LIST && PyList_CheckExact(value))
        return write_scalar_list(out, node, value);
    return write_value(out, node, value, depth);
}

#endif
