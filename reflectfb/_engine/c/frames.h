/* A table's own bytes and its vtable: the twin of ../python/table_frames.py. */
#ifndef REFLECTFB_FRAMES_H
#define REFLECTFB_FRAMES_H

#include "output.h"

#define WORD_BITS 64

typedef struct {
    int64_t offset_mask; /* All ones for an offset, and else 0. */
    int32_t distance;    /* From the table's end back to the field's start. */
    int32_t word;        /* From the table's end to the 8 bytes that end with the field. */
    uint16_t rank, size;
    uint8_t shift; /* Moves the field to the top of those. */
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
        (size_t)((*present * GOLDEN_RATIO + (uint64_t)skew * 0xC2B2AE3D27D4EB4FULL) >> 40)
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
        Pos value = values[at->rank];
        if (UNLIKELY(at->size > sizeof value)) {
            memcpy(top - at->distance, out->structs.start + value, at->size);
            continue;
        }
        /* `value`, or for an offset `end + distance - value`, without a branch. */
        uint64_t bits = (uint64_t)(value ^ at->offset_mask)
                        + (uint64_t)((end + 1 + at->distance) & at->offset_mask);
        /* One store serves every size: its low bytes are zeros, where later fields will go. */
        store_bits(top + at->word, bits << at->shift, sizeof bits);
    }
    Pos vtable =
        frame->output == out->identity ? frame->vtable_position : frame_find_vtable(out, frame);
    if (UNLIKELY(vtable == FAILED)) return FAILED;
    store_bits(start, (uint64_t)(vtable - table), OFFSET_SIZE);
    return table;
}

#endif
