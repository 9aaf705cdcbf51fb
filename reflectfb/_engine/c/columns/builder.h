/* The bytes of the buffers that write.c makes. */
#ifndef REFLECTFB_COLUMNS_BUILDER_H
#define REFLECTFB_COLUMNS_BUILDER_H

#include "columns.h"

/* A buffer under construction, at the end of `memory`. A position is a distance from that end.
 * All of the memory before the buffer is zero, so padding is never written. */
typedef struct {
    Py_buffer *memory;
    Pos size, alignment, number;
    Pos repeated; /* What a reader is charged for repeated uses of shared strings. */
    bool has_pooled;
    /* About the table that is being written, or was written last. */
    uint8_t *end;
    Pos before_table, table, vtable_size;
} Builder;

/* A vtable or a shared string that the builder with this number has written. */
typedef struct {
    Pos builder, position, size;
    uint64_t hash;
} Written;

/* `pool` is a hash table. An entry from before the current group counts as free. */
typedef struct {
    Job job;
    Py_buffer pool;
    Pos pooled, builders, first_builder;
} Writer;

COLD int enlarge(Writer *writer, Builder *out, Pos size);

/* Gives the position of the `size` bytes that were pushed last. If equal ones were written before,
 * it gives theirs, and takes the builder back to the size `before`. It fails if strings are
 * repeated so often that a reader's limit comes near, as the twin in Python weighs that. */
Pos share_last(Writer *writer, Builder *out, Pos size, Pos before, bool is_string);

INLINE uint8_t *address(const Builder *out, Pos position) {
    return (uint8_t *)out->memory->buf + out->memory->len - position;
}

INLINE int make_room(Writer *writer, Builder *out, Pos size) {
    return UNLIKELY(out->size + size >= out->memory->len) ? enlarge(writer, out, size) : 0;
}

INLINE Pos aligned(Pos position, Pos alignment) { return position + (-position & (alignment - 1)); }

/* Makes room for `size` bytes at an aligned position, and gives their address. */
INLINE uint8_t *push(Writer *writer, Builder *out, Pos size, Pos alignment) {
    Pos position = aligned(out->size + size, alignment);
    if (make_room(writer, out, position - out->size) < 0) return NULL;
    out->alignment = Py_MAX(out->alignment, alignment);
    return address(out, out->size = position);
}

/* Takes the builder back to an earlier size. */
INLINE void pop(Builder *out, Pos size) {
    memset(address(out, out->size), 0, out->size - size);
    out->size = size;
}

INLINE Pos push_u32(Writer *writer, Builder *out, Pos value) {
    uint32_t narrow = (uint32_t)value;
    uint8_t *at = push(writer, out, OFFSET_SIZE, OFFSET_SIZE);
    if (!at) return -1;
    memcpy(at, &narrow, OFFSET_SIZE);
    return out->size;
}

#endif
