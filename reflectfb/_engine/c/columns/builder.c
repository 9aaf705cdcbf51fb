/* Grows a buffer under construction, and finds the vtables and shared strings that it has. */
#include "builder.h"

/* Well within what the default limits allow for each byte of a buffer, and for a small buffer. */
#define SAFE_EXPANSION 16
#define SAFE_REPEATS (1 << 16)

int enlarge(Writer *writer, Builder *out, Pos size) {
    Pos old_size = out->memory->len, wanted = Py_MIN(2 * (out->size + size) + 256, LARGEST_PAYLOAD);
    if (size >= LARGEST_PAYLOAD - out->size || job_resize(&writer->job, out->memory, wanted) < 0)
        return -1;
    memmove(address(out, out->size), (uint8_t *)out->memory->buf + old_size - out->size, out->size);
    memset(out->memory->buf, 0, wanted - out->size);
    return 0;
}

/* The entry for these bytes: an earlier one, or else a free one. */
static Written *find_written(Writer *writer, const Builder *out, const uint8_t *bytes,
                             Written key) {
    size_t mask = writer->pool.len / sizeof(Written) - 1;
    for (size_t i = (size_t)(key.hash >> 32);; i++) {
        Written *entry = (Written *)writer->pool.buf + (i & mask);
        if (entry->builder < writer->first_builder) return entry;
        if (bytes && entry->hash == key.hash && entry->builder == key.builder
            && entry->size == key.size && !memcmp(address(out, entry->position), bytes, key.size))
            return entry;
    }
}

static COLD int enlarge_pool(Writer *writer) {
    Pos count = writer->pool.len / (Pos)sizeof(Written);
    Py_buffer old = writer->pool;
    writer->pool = (Py_buffer){0};
    int status = job_resize(&writer->job, &writer->pool, Py_MAX(2 * count, 64) * sizeof(Written));
    if (status == 0) memset(writer->pool.buf, 0, writer->pool.len);
    for (Pos i = 0; i < count && status == 0; i++) {
        Written entry = ((Written *)old.buf)[i];
        if (entry.builder >= writer->first_builder)
            *find_written(writer, NULL, NULL, entry) = entry;
    }
    PyEval_RestoreThread(writer->job.thread);
    PyBuffer_Release(&old);
    writer->job.thread = PyEval_SaveThread();
    return status;
}

Pos share_last(Writer *writer, Builder *out, Pos size, Pos before, bool is_string) {
    if (2 * writer->pooled * (Pos)sizeof(Written) >= writer->pool.len && enlarge_pool(writer) < 0)
        return -1;
    const uint8_t *bytes = address(out, out->size);
    uint64_t hash = (uint64_t)out->number;
    Pos i = 0;
    for (; i + 8 <= size; i += 8) hash = (hash ^ hash >> 32 ^ load_u64(bytes + i)) * GOLDEN_RATIO;
    for (; i < size; i++) hash = (hash ^ hash >> 32 ^ bytes[i]) * GOLDEN_RATIO;
    Written key = {out->number, out->size, size, (hash & ~1ULL) | is_string};
    Written *entry = find_written(writer, out, bytes, key);
    if (entry->builder == out->number) {
        pop(out, before);
        if (is_string) out->repeated += OFFSET_SIZE + (size >> TEXT_PER_UNIT_BITS);
        if (out->repeated > SAFE_EXPANSION * out->size + SAFE_REPEATS) return -1;
    } else {
        *entry = key;
        writer->pooled++;
        out->has_pooled = true;
    }
    return entry->position;
}
