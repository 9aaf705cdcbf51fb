/* Scalars, from stored bytes to objects. Decoding and views both inline this. */
#ifndef REFLECTFB_SCALARS_H
#define REFLECTFB_SCALARS_H

#include "region.h"

/* decode.c */
PyObject *look_up_member(Node *node, int64_t number);

/* Indexes, counts and shapes are mostly small. Each such int is made once, as Python does to 256.
 */
#define SHARED_INTEGERS 4096
extern LazyObject shared_integers[SHARED_INTEGERS];

INLINE PyObject *decode_integer(Kind kind, int64_t number) {
    if ((uint64_t)number >= SHARED_INTEGERS) return integer_object(kind, number);
    if (UNLIKELY(!shared_integers[number]))
        shared_integers[number] = for_all_threads(integer_object(kind, number));
    return Py_XNewRef(shared_integers[number]);
}

INLINE PyObject *decode_scalar(Node *node, Kind kind, const uint8_t *at) {
    if (kind == KIND_FLOAT32) {
        float value = load_f32(at);
        /* Which bits of a NaN survive widening depends on the version of Python. */
        return PyFloat_FromDouble(UNLIKELY(value != value) ? PyFloat_Unpack4((const char *)at, 1)
                                                           : value);
    }
    if (kind == KIND_FLOAT64) return PyFloat_FromDouble(load_f64(at));
    if (kind == KIND_BOOL) return Py_NewRef(*at ? Py_True : Py_False);
    int64_t number = load_integer(kind, at);
    if (!node->members) return decode_integer(kind, number);
    if ((uint64_t)number < SMALL_NUMBERS && node->small_members && node->small_members[number]) {
        return Py_NewRef(node->small_members[number]);
    }
    return look_up_member(node, number);
}

#endif
