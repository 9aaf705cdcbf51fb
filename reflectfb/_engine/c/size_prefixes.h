/* What a buffer's first bytes say about its size prefix: the twin of _runtime/size_prefixes.py. */
#ifndef REFLECTFB_SIZE_PREFIXES_H
#define REFLECTFB_SIZE_PREFIXES_H

#include "region.h"

/* `room` bytes lie at `at`. */
INLINE Pos prefix_width(const uint8_t *at, Pos room, Pos least) {
    if (least != OFFSET_SIZE || room < SMALLEST_BUFFER || load_u32(at + OFFSET_SIZE)) return least;
    uint32_t root_offset = load_u32(at + 2 * OFFSET_SIZE);
    return root_offset && root_offset < load_u32(at) ? 2 * OFFSET_SIZE : least;
}

/* Whether `has_prefix`, in Python, must look at a buffer that is said to have no prefix. */
INLINE bool may_have_prefix(const uint8_t *at) {
    uint32_t root_offset = load_u32(at + OFFSET_SIZE);
    if (!root_offset) root_offset = load_u32(at + 2 * OFFSET_SIZE);
    return root_offset && root_offset < load_u32(at);
}

#endif
