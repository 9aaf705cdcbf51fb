/* A table's own bytes and its vtable: the twin of ../python/table_frames.py. */
#ifndef REFLECTFB_FRAMES_H
#define REFLECTFB_FRAMES_H

#include "output.h"

#define WORD_BITS 64

typedef struct {
    uint16_t rank, size;
    uint16_t distance; /* From the table's end back to the field's start. */
    uint8_t shift;     /* Moves the field to the top of 64 bits. */
    bool is_offset;
} Placed;

/* The form of all tables with the same fields present, written at the same misalignment. */
typedef struct Frame {
    uint64_t present;
    Pos skew, size, alignment, vtable_size;
    uint32_t vtable_hash;
    uint64_t output; /* The last Output that needed the vtable, which has it at: */
    Pos vtable_position;
    uint8_t *vtable;
    Placed *fields_end, fields[];
} Frame;

/* frames.c. `present` has a bit for each slot's rank. */
Frame *frame_build(Node *node, size_t place, const uint64_t *present, Pos skew);
Pos frame_find_vtable(Output *out, Frame *frame);

INLINE Frame *frame_for(Node *node, const uint64_t *present, Pos end, bool is_wide) {
    Pos skew = end & (node->widest_alignment - 1);
    size_t place =
        (size_t)((*present * 0x9E3779B97F4A7C15ULL + (uint64_t)skew * 0xC2B2AE3D27D4EB4FULL) >> 40)
        % CACHED_FRAMES;
    Frame *frame = node->frames && !is_wide ? node->frames[place] : NULL;
    if (frame && frame->present == *present && frame->skew == skew) return frame;
    /* A copy lets the caller's word stay in a register. */
    return frame_build(node, place, is_wide ? present : &(uint64_t){*present}, skew);
}

/* `values` has, by rank, a scalar's bits, a child's position, or where a struct waits. */
INLINE Pos frame_write(Output *out, Frame *frame, const Pos *values) {
    if (reserve(out, frame->size + frame->vtable_size) < 0) return FAILED;
    Pos end = out->size, table = end + frame->size;
    if (UNLIKELY(table + frame->vtable_size > LARGEST_PAYLOAD))
        return fault("buffer_too_large", "()"), FAILED;
    uint8_t *top = out->head, *start = top - frame->size;
    out->alignment = Py_MAX(out->alignment, frame->alignment);
    out->head = start;
    out->size = table;
    memset(top - 32, 0, 32);
    if (frame->size > 32) memset(start, 0, (size_t)(frame->size - 32));
    for (const Placed *at = frame->fields, *last = frame->fields_end; at < last; at++) {
        Placed field = *at;
        Pos value = values[field.rank];
        if (UNLIKELY(field.size > sizeof value)) {
            memcpy(top - field.distance, out->structs.start + value, field.size);
            continue;
        }
        /* One store serves every size: its low bytes are zeros, where later fields will go. */
        uint64_t bits = (uint64_t)(field.is_offset ? end + field.distance - value : value)
                        << field.shift;
        memcpy(top - field.distance + field.size - sizeof bits, &bits, sizeof bits);
    }
    Pos vtable =
        frame->output == out->identity ? frame->vtable_position : frame_find_vtable(out, frame);
    if (UNLIKELY(vtable == FAILED)) return FAILED;
    store_bits(start, (uint64_t)(vtable - table), OFFSET_SIZE);
    return table;
}

#endif
