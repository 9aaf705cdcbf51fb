/* Compares scalars, structs and vectors of them with their stored bytes. */
#include "compare.h"

#define FLOAT32_MAGNITUDE 0x7FFFFFFFu
#define FLOAT32_INFINITY 0x7F800000u
#define FLOAT32_QUIET 0x00400000u

/* The stored form of an inline value, as `bytes`. */
PyObject *packed_value(Node *node, PyObject *value) {
    PyObject *packed = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)node->size);
    if (packed
        && pack_value(node, value, memset(PyBytes_AS_STRING(packed), 0, (size_t)node->size)) < 0)
        Py_CLEAR(packed);
    return packed;
}

/* The stored form of a vector's inline elements, in their own order. The result owns `payload`. */
PyObject *packed_elements(Node *vector, PyObject *value, Payload *payload) {
    bool is_ready = PyList_CheckExact(value) || PyTuple_CheckExact(value)
                    || (PyBytes_CheckExact(value) && vector->element->kind == KIND_UINT8);
    PyObject *owner = is_ready ? Py_NewRef(value) : coerce(vector, value);
    if (owner && PyMemoryView_Check(owner)) {
        const Py_buffer *buffer = PyMemoryView_GET_BUFFER(owner);
        *payload = (Payload){owner, buffer->buf, buffer->len};
        return owner;
    }
    if (owner) Py_SETREF(owner, steady(owner));
    if (owner && !PyBytes_CheckExact(owner)) {
        Py_ssize_t size = Py_SIZE(owner) * (Py_ssize_t)vector->element->size;
        PyObject *packed = PyBytes_FromStringAndSize(NULL, size);
        if (packed && pack_sequence(vector, owner, NULL, (uint8_t *)PyBytes_AS_STRING(packed)) < 0)
            Py_CLEAR(packed);
        Py_SETREF(owner, packed);
    }
    if (owner) *payload = (Payload){owner, PyBytes_AS_STRING(owner), PyBytes_GET_SIZE(owner)};
    return owner;
}

static int value_differs(Node *node, const uint8_t *packed, const uint8_t *stored,
                         uint8_t *target) {
    if (node->kind == KIND_ARRAY)
        return inline_differs(node->element, packed, stored, node->size, target);
    if (node->kind == KIND_STRUCT) {
        int differs = node_prepare(node);
        for (const Slot *slot = node->slots; differs >= 0 && slot < node->slots_end; slot++) {
            Pos at = slot->offset;
            differs |= inline_differs(slot->node, packed + at, stored + at, slot->size,
                                      target ? target + at : NULL);
        }
        return differs;
    }
    if (node->kind == KIND_BOOL && !*packed == !*stored) return 0;
    if (node->kind == KIND_FLOAT32 && (load_u32(stored) & FLOAT32_MAGNITUDE) > FLOAT32_INFINITY
        && (load_u32(stored) | FLOAT32_QUIET) == load_u32(packed))
        return 0;
    if (target) memcpy(target, packed, (size_t)node->size);
    return 1;
}

/* The twin of `packing.differing_parts`: 1 if there are any, 0 if not, and -1 with an exception.
 * If there is a `target`, those parts of `packed` are copied to it. */
int inline_differs(Node *node, const uint8_t *packed, const uint8_t *stored, Pos size,
                   uint8_t *target) {
    if (!size || packed == stored || memcmp(packed, stored, (size_t)size) == 0) return 0;
    int differs = 0;
    node = stored_node(node);
    for (Pos at = 0; at < size && (target ? differs >= 0 : !differs); at += node->size) {
        if (memcmp(packed + at, stored + at, (size_t)node->size) != 0)
            differs |= value_differs(node, packed + at, stored + at, target ? target + at : NULL);
    }
    return differs;
}
