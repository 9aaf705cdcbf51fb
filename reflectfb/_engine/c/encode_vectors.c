/* Writes vectors: of inline elements, of offsets, and from arrays. */
#include "values.h"

/* A position of 0, for an element of a vector of unions that is None, stays 0. */
Pos write_offsets(Output *out, const Node *node, const Pos *positions, Pos count) {
    uint8_t *target = start_vector(out, OFFSET_SIZE * count, vector_alignment(node, count, 1));
    if (!target) return FAILED;
    for (Py_ssize_t i = 0; i < count; i++) {
        Pos offset = positions[i] ? out->size - OFFSET_SIZE * i - positions[i] : 0;
        store_bits(target + OFFSET_SIZE * i, (uint64_t)offset, OFFSET_SIZE);
    }
    return push_count(out, count);
}

static Py_NO_INLINE Pos write_children(Output *out, Node *node, PyObject *sequence, int depth) {
    Items items;
    if (items_hold(&items, sequence) < 0) return FAILED;
    int status = out->options.sort_vectors && node->keyed
                     ? items_sort(&items, node, out->options.errors)
                     : 0;
    for (Py_ssize_t rank = 0; status == 0 && rank < items.count; rank++) {
        Py_ssize_t index = item_index(&items, rank);
        items.positions[rank] =
            write_child(out, node->element, node->element->usual, items.items[index], depth);
        if (UNLIKELY(items.positions[rank] == FAILED)) {
            within_index(shared.encode_error, index);
            status = -1;
        }
    }
    Pos position = status < 0 ? FAILED : write_offsets(out, node, items.positions, items.count);
    items_release(&items);
    return position;
}

/* Where a string lies that is written after `position`. */
INLINE Pos ascii_position(Pos position, PyObject *text) {
    return round_up(position + PyUnicode_GET_LENGTH(text) + 1, OFFSET_SIZE) + OFFSET_SIZE;
}

/* `write_children` for short ASCII strings. No Python code runs, so nothing has to be held, and
 * their positions follow from their lengths. Returns 0 if the items are anything else. */
static Py_NO_INLINE Pos write_ascii_list(Output *out, const Node *node, PyObject *sequence) {
    PyObject **items = PySequence_Fast_ITEMS(sequence);
    Pos count = Py_SIZE(sequence), start = out->size, end = start;
    for (Pos i = 0; i < count; i++) {
        if (!is_short_ascii(items[i])) return 0;
        end = ascii_position(end, items[i]);
    }
    if (end > LARGEST_PAYLOAD) return 0;
    if (reserve(out, end - start) < 0) return FAILED;
    uint8_t *origin = out->head + start;
    for (Pos i = 0, position = start; i < count; i++) {
        Pos length = PyUnicode_GET_LENGTH(items[i]);
        store_bits(origin - position - OFFSET_SIZE, 0, OFFSET_SIZE);
        position = ascii_position(position, items[i]);
        copy_ascii(origin - position + OFFSET_SIZE, items[i]);
        store_bits(origin - position, (uint64_t)length, OFFSET_SIZE);
    }
    advance(out, end - start);
    uint8_t *target = start_vector(out, OFFSET_SIZE * count, vector_alignment(node, count, 1));
    if (!target) return FAILED;
    for (Pos i = 0, position = start, vector = out->size; i < count; i++) {
        position = ascii_position(position, items[i]);
        store_bits(target + OFFSET_SIZE * i, (uint64_t)(vector - OFFSET_SIZE * i - position),
                   OFFSET_SIZE);
    }
    return push_count(out, count);
}

/* `sequence` is steady. */
static Pos write_inline_elements(Output *out, Node *node, PyObject *sequence) {
    const WriteOptions *sorting = out->options.sort_vectors ? &out->options : NULL;
    Pos count = Py_SIZE(sequence), size = count * node->element->size;
    if (!node->far && !out->options.share) {
        uint8_t *target = start_vector(out, size, vector_alignment(node, count, 1));
        return !target || pack_sequence(node, sequence, sorting, target) < 0
                   ? FAILED
                   : push_count(out, count);
    }
    PyObject *packed = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    bool is_packed =
        packed && pack_sequence(node, sequence, sorting, (uint8_t *)PyBytes_AS_STRING(packed)) == 0;
    Pos position = is_packed ? write_bytes(out, node, packed, count, 1) : FAILED;
    Py_XDECREF(packed);
    return position;
}

static Pos write_sequence(Output *out, Node *node, PyObject *sequence, int depth) {
    Pos position = 0;
    if (node->element->usual == USUAL_STRING && !out->options.share) {
        LOCKED(sequence, position = write_ascii_list(out, node, sequence));
        if (position) return position;
    }
    if (!node->element->is_inline) return write_children(out, node, sequence, depth);
    PyObject *items = steady(sequence);
    position = items ? write_inline_elements(out, node, items) : FAILED;
    Py_XDECREF(items);
    return position;
}

/* Takes over `view`, a memoryview of the stored elements, which may be NULL after a failure. */
static Pos write_held(Output *out, const Node *node, PyObject *view) {
    if (!view) return FAILED;
    const Py_buffer *stored = PyMemoryView_GET_BUFFER(view);
    Payload payload = {view, stored->buf, stored->len};
    Pos position = write_payload(out, node, payload, stored->len / node->element->size, 1);
    Py_DECREF(view);
    return position;
}

/* Whether the buffer is one run of exactly these scalars, as numpy, array and memoryview say it. */
static bool is_stored_as(const Py_buffer *buffer, const Node *element) {
    if (buffer->ndim != 1 || buffer->itemsize != element->size) return false;
    const char *code = buffer->format ? buffer->format : "B";
    if (*code == '<' || *code == '=' || *code == '@') code++;
    const char *codes = element->kind == KIND_BOOL      ? "?"
                        : element->kind >= KIND_FLOAT32 ? "fd"
                        : element->minimum < 0          ? "bhilq"
                                                        : "BHILQ";
    return code[0] && !code[1] && strchr(codes, code[0]);
}

/* Writes an array of the vector's own scalars, such as numpy's. Returns 0 for any other value.
 * Subclasses, such as masked arrays, have mutable types and are left to `coerce`. */
static Pos write_array(Output *out, Node *node, PyObject *value) {
    bool is_built_in =
        PyType_HasFeature(Py_TYPE(value), Py_TPFLAGS_IMMUTABLETYPE) && PyObject_CheckBuffer(value);
    if (!is_built_in || !IS_SCALAR(node->element->kind) || node->far) return 0;
    Py_buffer buffer;
    if (PyObject_GetBuffer(value, &buffer, PyBUF_ND | PyBUF_FORMAT) < 0)
        return forget_error() < 0 ? FAILED : 0;
    Pos position = 0;
    if (is_stored_as(&buffer, node->element)) {
        /* Bytes that are still needed after this call must be locked in place by a memoryview. */
        bool is_kept = buffer.len >= SMALLEST_REFERENCED_PAYLOAD || out->options.share;
        Payload payload = {value, buffer.buf, buffer.len};
        position = is_kept ? write_held(out, node, own_view(value))
                           : output_payload(out, node, payload, buffer.shape[0], 1);
    }
    PyBuffer_Release(&buffer);
    return position;
}

Pos write_vector(Output *out, Node *node, PyObject *value, int depth) {
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value))
        return write_sequence(out, node, value, depth);
    if (PyBytes_CheckExact(value) && node->element->kind == KIND_UINT8)
        return write_bytes(out, node, value, PyBytes_GET_SIZE(value), 1);
    Pos position = write_array(out, node, value);
    if (position) return position;
    PyObject *elements = coerce(node, value);
    if (!elements || PyMemoryView_Check(elements)) return write_held(out, node, elements);
    position = write_sequence(out, node, elements, depth);
    Py_DECREF(elements);
    return position;
}
