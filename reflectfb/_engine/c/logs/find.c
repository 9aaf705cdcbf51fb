/* Follows size prefixes, and marks the records that need a closer look. */
#include "logs.h"

#define FARTHEST_USUAL_ROOT (1 << 17)

/* `record_fronts.is_usual`, for a buffer of `size` bytes that are all there. */
INLINE bool is_usual(const uint8_t *body, Pos size, const char *identifier) {
    Pos root = load_u32(body);
    if (!root || root % OFFSET_SIZE || root > size - OFFSET_SIZE || root >= FARTHEST_USUAL_ROOT)
        return false;
    if (identifier) return memcmp(body + OFFSET_SIZE, identifier, IDENTIFIER_SIZE) == 0;
    Pos vtable = root - (int32_t)load_u32(body + root);
    if (vtable % 2 || vtable < OFFSET_SIZE || vtable > size - VTABLE_HEADER_SIZE) return false;
    Pos vtable_size = load_u16(body + vtable);
    return vtable_size % 2 == 0 && vtable_size >= VTABLE_HEADER_SIZE && vtable_size <= size - vtable
           && only_zeros(body, OFFSET_SIZE + IDENTIFIER_SIZE, Py_MIN(root, vtable));
}

INLINE bool is_doubtful(const uint8_t *record, Pos prefix_size, Pos size, const char *identifier) {
    if (size % OFFSET_SIZE || !is_usual(record + prefix_size, size, identifier)) return true;
    /* A word that states the bytes left is rare. This loop has no exit, so that it is vectorised.
     */
    uint32_t is_found = 0, left = (uint32_t)size;
    for (Pos at = OFFSET_SIZE; at < size; at += OFFSET_SIZE)
        is_found |= -(load_u32(record + at) == (left -= OFFSET_SIZE));
    for (Pos at = OFFSET_SIZE; UNLIKELY(is_found) && at <= size - SMALLEST_BUFFER;
         at += OFFSET_SIZE) {
        if (load_u32(record + at) == size - at
            && is_usual(record + at + prefix_size, size - at, identifier))
            return true;
    }
    return false;
}

PyObject *find_records(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer data, bounds, doubts;
    Pos prefix_size, position = 0, count = 0;
    const char *identifier;
    Py_ssize_t identifier_size;
    if (!PyArg_ParseTuple(arguments, "y*Ly#w*w*", &data, &prefix_size, &identifier,
                          &identifier_size, &bounds, &doubts))
        return NULL;
    if (identifier_size != IDENTIFIER_SIZE) identifier = NULL;
    Pos *ends = bounds.buf, most = Py_MIN(doubts.len, bounds.len / (Pos)sizeof(Pos) - 1);
    PyThreadState *thread = data.len >= SMALLEST_BULK_COPY ? PyEval_SaveThread() : NULL;
    while (count < most && data.len - position >= prefix_size) {
        const uint8_t *record = (const uint8_t *)data.buf + position;
        Pos width = prefix_width(record, data.len - position, prefix_size);
        bool is_narrow = width == OFFSET_SIZE;
        uint64_t size = is_narrow ? load_u32(record) : load_u64(record);
        if (size < SMALLEST_BUFFER || (prefix_size == OFFSET_SIZE && size > LARGEST_OFFSET)
            || size > (uint64_t)(data.len - position - width))
            break;
        ((uint8_t *)doubts.buf)[count] = is_doubtful(record, width, (Pos)size, identifier);
        ends[++count] = position += width + (Pos)size;
    }
    if (thread) PyEval_RestoreThread(thread);
    PyBuffer_Release(&data);
    PyBuffer_Release(&bounds);
    PyBuffer_Release(&doubts);
    return PyLong_FromLongLong(count);
}
