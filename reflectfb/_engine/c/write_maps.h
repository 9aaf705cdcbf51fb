/* A table's own bytes and its vtable: the twin of ../python/write_maps.py. */
#ifndef REFLECTFB_WRITE_MAPS_H
#define REFLECTFB_WRITE_MAPS_H

#include "output.h"

#define WORD_BITS 64

typedef struct {
    int64_t offset_mask; /* All ones for an offset, and else 0. */
    int32_t distance;    /* From the table's end back to the field's start. */
    int32_t word;        /* From the table's end to the 8 bytes that end with the field. */
    uint16_t rank, size;
    uint8_t shift; /* Moves the field's bits to the top of those 8 bytes. */
} Placed;

/* Where each field goes, and the vtable. Tables share this if they store the same fields and are
 * written at the same misalignment, which is `skew`. */
typedef struct WriteMap {
    uint64_t present;
    Pos skew, size, alignment, vtable_size;
    uint32_t vtable_hash;
    uint64_t output; /* The last Output that needed the vtable, and where that one has it. */
    Pos vtable_position;
    uint8_t *vtable;
    Placed *fields_end, fields[];
} WriteMap;

/* write_maps.c. `present` has a bit for each slot's rank. */
WriteMap *write_map_build(Node *node, size_t place, const uint64_t *present, Pos skew);
Pos write_map_find_vtable(Output *out, WriteMap *map);

INLINE WriteMap *write_map_for(Node *node, const uint64_t *present, Pos end, bool is_wide) {
    Pos skew = end & (node->widest_alignment - 1);
    size_t place =
        (size_t)((*present * GOLDEN_RATIO + (uint64_t)skew * 0xC2B2AE3D27D4EB4FULL) >> 40)
        % CACHED_WRITE_MAPS;
    const Maps *maps = maps_of(node);
    if (!maps) return NULL;
    WriteMap *map = is_wide ? NULL : maps->write[place];
    if (map && map->present == *present && map->skew == skew) return map;
    /* A copy lets the caller's word stay in a register. */
    return write_map_build(node, place, is_wide ? present : &(uint64_t){*present}, skew);
}

/* `values` has, by rank, a scalar's bits, a child's position, or where a struct waits. */
INLINE Pos write_table_body(Output *out, WriteMap *map, const Pos *values) {
    if (reserve(out, map->size + map->vtable_size) < 0) return FAILED;
    Pos end = out->size, table = end + map->size;
    if (UNLIKELY(table + map->vtable_size > LARGEST_PAYLOAD)) {
        raise_message("buffer_too_large", "()");
        return FAILED;
    }
    uint8_t *top = out->head, *start = top - map->size;
    out->alignment = Py_MAX(out->alignment, map->alignment);
    out->head = start;
    out->size = table;
    memset(top - NARROW_PADDING, 0, NARROW_PADDING);
    if (map->size > NARROW_PADDING) memset(start, 0, (size_t)(map->size - NARROW_PADDING));
    for (const Placed *at = map->fields, *last = map->fields_end; at < last; at++) {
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
        map->output == out->identity ? map->vtable_position : write_map_find_vtable(out, map);
    if (UNLIKELY(vtable == FAILED)) return FAILED;
    store_bits(start, (uint64_t)(vtable - table), OFFSET_SIZE);
    return table;
}

#endif
