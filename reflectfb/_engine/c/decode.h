/* What the decoder's files share. */
#ifndef REFLECTFB_DECODE_H
#define REFLECTFB_DECODE_H

#include "scalars.h"
#include "trail.h"

/* decode.c */
PyObject *decode_table(Region *region, Node *node, Pos table, int depth);
PyObject *decode_vector(Region *region, Node *node, Pos position, int depth);
PyObject *decode_adapted(Region *region, Node *node, Pos position, int depth);
PyObject *decode_located(Region *region, const Place *place);

/* dict_keys.c */
PyObject *decode_dict_key(Region *region, Pos position);

/* decode_containers.c */
PyObject *decode_container(Region *region, Node *node, Pos position, int depth);

/* `decode_value`, with the commonest kinds inline. Constants give each its own short path. */
INLINE PyObject *decode_field(Region *region, Node *node, Kind kind, Pos position, int depth) {
    const uint8_t *at = region->data + position;
    switch (kind) {
    case KIND_BOOL: return decode_scalar(node, KIND_BOOL, at);
    case KIND_INT8: return decode_scalar(node, KIND_INT8, at);
    case KIND_UINT8: return decode_scalar(node, KIND_UINT8, at);
    case KIND_INT16: return decode_scalar(node, KIND_INT16, at);
    case KIND_UINT16: return decode_scalar(node, KIND_UINT16, at);
    case KIND_INT32: return decode_scalar(node, KIND_INT32, at);
    case KIND_UINT32: return decode_scalar(node, KIND_UINT32, at);
    case KIND_INT64: return decode_scalar(node, KIND_INT64, at);
    case KIND_UINT64: return decode_scalar(node, KIND_UINT64, at);
    case KIND_FLOAT32: return decode_scalar(node, KIND_FLOAT32, at);
    case KIND_FLOAT64: return decode_scalar(node, KIND_FLOAT64, at);
    case KIND_VECTOR: return decode_vector(region, node, position, depth);
    case KIND_STRING:
        position = follow(region, position, node->far);
        return position < 0 ? NULL : decode_string(region, position);
    case KIND_TABLE:
        position = follow(region, position, false);
        return position < 0 ? NULL : decode_table(region, node, position, depth);
    case KIND_ADAPTED: return decode_adapted(region, node, position, depth);
    default: return decode_value(region, node, position, depth);
    }
}

/* Finds the elements of the vector that the offset at the position leads to, and charges them. */
INLINE int open_vector(Region *region, const Node *node, Pos position, Span *span) {
    Pos target = follow(region, position, node->far), size = node->element->size;
    if (target < 0 || find_vector(region, "vector", target, size, node->count_size, span) < 0
        || charge(region, span->count * size, target) < 0)
        return -1;
    return reach_over(region, span->start, span->count * size);
}

/* Whether the key decodes to an int or a string that sorts as the stored one does. */
INLINE bool keeps_order(const Region *region, const Slot *key) {
    if (key->kind == KIND_STRING)
        return key->required && strcmp(region->options->errors, "strict") == 0;
    return key->usual == USUAL_INTEGER && (key->required || key->has_omitted);
}

/* For two ASCII strings. A NUL within them can only make this answer false. */
INLINE bool are_texts_in_order(PyObject *before, PyObject *key) {
    return strcmp(PyUnicode_DATA(before), PyUnicode_DATA(key)) < 0;
}

/* Whether two decoded keys are surely in rising order. */
INLINE bool are_in_order(PyObject *before, PyObject *key) {
    int64_t low, high;
    if (PyLong_CheckExact(before) && PyLong_CheckExact(key))
        return small_integer(before, &low) && small_integer(key, &high) && low < high;
    return is_ascii_text(before) && is_ascii_text(key) && are_texts_in_order(before, key);
}

/* A fresh encoding would lose the order of a keyed vector that is not sorted. */
INLINE int note_key_order(Region *region, Node *vector, Span span) {
    if (!region->trail || region->trail->is_lossy) return 0;
    int is_sorted = is_in_key_order(region, vector, span);
    region->trail->is_lossy = !is_sorted;
    return is_sorted < 0 ? -1 : 0;
}

/* Takes over `stored`, which may be NULL after a failure. */
INLINE PyObject *from_wire(const Node *node, PyObject *stored, Pos position) {
    if (stored) Py_SETREF(stored, call_function(node->finish, "(OL)", stored, position));
    return stored;
}

/* `region` is open on `source`. */
INLINE PyObject *decode_from(Region *region, PyObject *source, const Place *place, bool is_table) {
    Lender lender = {source, NULL};
    region->lender = &lender;
    pause_collector();
    PyObject *result = is_table ? decode_table(region, place->node, place->position, place->depth)
                                : decode_located(region, place);
    resume_collector();
    region->lender = NULL;
    Py_XDECREF(lender.bytes);
    if (!result) region_explain_recursion(place->position);
    return result;
}

#endif
