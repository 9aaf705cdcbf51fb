/* Follows size prefixes, and marks the records that need a closer look. */
#include "logs.h"

#define FARTHEST_USUAL_ROOT (1 << 17)
#define FRONT_SIZE 16
#define BYTES_AT_ONCE 64

enum { UNUSUAL = 1, MAY_BE_SPLICED };

/* `record_fronts.is_usual`, for a buffer of `size` bytes that are all there. */
INLINE bool is_usual(const uint8_t *body, Pos size, const char *identifier) {
    Pos root = load_u32(body);
    /* One mask tests both that it is aligned and that it is near. */
    if (!root || root & ~(FARTHEST_USUAL_ROOT - OFFSET_SIZE) || root > size - OFFSET_SIZE)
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
    for (uintptr_t ahead = 1024; ahead < 1024 + 192; ahead += 64)
        __builtin_prefetch((const void *)((uintptr_t)record + ahead));
    Words found = sizes_within(record + last, (uint32_t)(size - last));
    for (Pos at = OFFSET_SIZE; at < last; at += BYTES_AT_ONCE)
        found |= sizes_within(record + at, (uint32_t)(size - at));
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    return halves[0] | halves[1];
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

/* Fills `ends` from its second item on, and gives the number of records. */
INLINE Pos follow_prefixes(const uint8_t *data, Pos length, Pos prefix_size, const char *identifier,
                           Pos most, Pos *ends, uint8_t *doubts) {
    Pos position = 0, count = 0;
    while (count < most && length - position >= FRONT_SIZE) {
        const uint8_t *record = data + position;
        Pos width = prefix_size;
        uint64_t size = width == OFFSET_SIZE ? load_u32(record) : load_u64(record);
        if (UNLIKELY(!load_u32(record + OFFSET_SIZE)))
            width = prefix_width(record, FRONT_SIZE, width);
        if (size < SMALLEST_BUFFER || (prefix_size == OFFSET_SIZE && size > LARGEST_OFFSET)
            || size > (uint64_t)(length - position - width))
            break;
        doubts[count] = doubt(record, width, (Pos)size, identifier);
        ends[++count] = position += width + (Pos)size;
    }
    return count;
}

PyObject *find_records(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer data;
    Py_ssize_t prefix_size, identifier_size, most, count;
    const char *identifier;
    if (!PyArg_ParseTuple(arguments, "y*ny#n", &data, &prefix_size, &identifier, &identifier_size,
                          &most))
        return NULL;
    if (identifier_size != IDENTIFIER_SIZE) identifier = NULL;
    most = Py_MIN(Py_MAX(most, 0), data.len / FRONT_SIZE);
    PyObject *result = NULL;
    Pos *ends = PyMem_Malloc((most + 1) * sizeof(Pos) + most);
    if (ends) {
        uint8_t *doubts = (uint8_t *)(ends + most + 1);
        PyThreadState *thread = data.len >= SMALLEST_BULK_COPY ? PyEval_SaveThread() : NULL;
        ends[0] = 0;
        /* With a constant for the usual prefix, the compiler makes a quicker loop. */
        count = prefix_size == OFFSET_SIZE ? follow_prefixes(data.buf, data.len, OFFSET_SIZE,
                                                             identifier, most, ends, doubts)
                                           : follow_prefixes(data.buf, data.len, 2 * OFFSET_SIZE,
                                                             identifier, most, ends, doubts);
        if (thread) PyEval_RestoreThread(thread);
        result = Py_BuildValue("y#y#", ends, (count + 1) * (Py_ssize_t)sizeof(Pos), doubts, count);
    }
    PyMem_Free(ends);
    PyBuffer_Release(&data);
    return ends ? result : PyErr_NoMemory();
}
