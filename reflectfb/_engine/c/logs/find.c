/* Follows size prefixes, and marks the records that need a closer look. */
#include "logs.h"

#define FARTHEST_USUAL_ROOT (1 << 17)
#define FRONT_SIZE 16
#define BYTES_AT_ONCE 64

enum { UNUSUAL = 1, MAY_BE_SPLICED };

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

#ifdef __GNUC__
typedef uint32_t Words __attribute__((vector_size(16)));

/* Marks the words, among BYTES_AT_ONCE bytes, that state how many bytes are left. */
INLINE Words sizes_within(const uint8_t *at, uint32_t left) {
    Words found = {0}, words, wanted = left - (Words){0, 4, 8, 12};
    for (size_t i = 0; i < BYTES_AT_ONCE; i += sizeof words, wanted -= (uint32_t)sizeof words) {
        memcpy(&words, at + i, sizeof words);
        found |= (Words)(words == wanted);
    }
    return found;
}

/* A quick test that rules out an inner start in nearly all records. */
INLINE bool may_have_inner_start(const uint8_t *record, Pos size) {
    Pos last = size - SMALLEST_BUFFER + OFFSET_SIZE - BYTES_AT_ONCE;
    if (last < OFFSET_SIZE) return true;
    for (uintptr_t ahead = 2048; ahead < 2048 + 256; ahead += 64)
        __builtin_prefetch((const void *)((uintptr_t)record + ahead));
    Words found = sizes_within(record + last, (uint32_t)(size - last));
    for (Pos at = OFFSET_SIZE; at < last; at += BYTES_AT_ONCE)
        found |= sizes_within(record + at, (uint32_t)(size - at));
    return found[0] | found[1] | found[2] | found[3];
}
#else
#define may_have_inner_start(record, size) true
#endif

/* `record_fronts.is_led_to`. */
static bool is_led_to(const uint8_t *record, Pos start, Pos end) {
    Pos before = start - OFFSET_SIZE, length = load_u32(record + before);
    bool is_length = length >= FRONT_SIZE && length <= end - start;
    for (Pos site = OFFSET_SIZE; site < start; site += OFFSET_SIZE) {
        Pos offset = load_u32(record + site);
        if (offset && (site + offset == start || (is_length && site + offset == before))
            && (offset > site || load_u16(record + site - offset) != offset))
            return true;
    }
    return false;
}

/* `size` is what the prefix states. */
INLINE uint8_t doubt(const uint8_t *record, Pos width, Pos size, const char *identifier) {
    if (size % OFFSET_SIZE) return UNUSUAL;
    Pos last = may_have_inner_start(record, size) ? size - SMALLEST_BUFFER : 0;
    for (Pos at = OFFSET_SIZE; at <= last; at += OFFSET_SIZE) {
        if (load_u32(record + at) == size - at
            && (width == OFFSET_SIZE || !load_u32(record + at + OFFSET_SIZE))
            && is_usual(record + at + width, size - at, identifier))
            return is_led_to(record, at, width + size) ? UNUSUAL : MAY_BE_SPLICED;
    }
    return is_usual(record + width, size, identifier) ? 0 : UNUSUAL;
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
        ((uint8_t *)doubts.buf)[count] = doubt(record, width, (Pos)size, identifier);
        ends[++count] = position += width + (Pos)size;
    }
    if (thread) PyEval_RestoreThread(thread);
    PyBuffer_Release(&data);
    PyBuffer_Release(&bounds);
    PyBuffer_Release(&doubts);
    return PyLong_FromLongLong(count);
}
