/* Lays out write maps, and writes each distinct vtable once. */
#include "write_maps.h"

/* A place in the node's cache has room for any of its write maps, so it is allocated only once. */
static WriteMap *write_map_at(Node *node, size_t place) {
    size_t count = (size_t)(node->slots_end - node->slots);
    size_t vtable_room = count ? (size_t)node->slots_end[-1].offset + 2 : VTABLE_HEADER_SIZE;
    Maps *maps = maps_of(node);
    if (maps && !maps->write[place]) {
        WriteMap *map = maps->write[place] =
            PyMem_Malloc(sizeof(WriteMap) + count * sizeof(Placed) + vtable_room);
        if (map) map->vtable = (uint8_t *)(map->fields + count);
    }
    return maps ? maps->write[place] : NULL;
}

static void fill_vtable(WriteMap *map, const Node *node) {
    memset(map->vtable, 0, (size_t)map->vtable_size);
    uint64_t hash = (uint64_t)(map->vtable_size | map->size << 16);
    store_bits(map->vtable, hash, VTABLE_HEADER_SIZE);
    for (const Placed *field = map->fields; field < map->fields_end; field++) {
        uint64_t offset = (uint64_t)node->by_rank[field->rank]->offset,
                 entry = (uint64_t)(map->size - field->distance);
        store_bits(map->vtable + offset, entry, 2);
        /* A sum, because equal vtables of different types list their fields in different orders. */
        uint64_t mixed = (offset << 16 | entry) * GOLDEN_RATIO;
        hash += mixed ^ mixed >> 29;
    }
    map->vtable_hash = (uint32_t)(hash * GOLDEN_RATIO >> 32);
}

WriteMap *write_map_build(Node *node, size_t place, const uint64_t *present, Pos skew) {
    WriteMap *map = write_map_at(node, place);
    if (!map) return (WriteMap *)PyErr_NoMemory();
    Pos position = skew, alignment = OFFSET_SIZE, vtable_size = VTABLE_HEADER_SIZE;
    Placed *field = map->fields;
    for (unsigned rank = 0, count = (unsigned)(node->slots_end - node->slots); rank < count;
         rank++) {
        if (!(present[rank / WORD_BITS] >> rank % WORD_BITS & 1)) continue;
        const Slot *slot = node->by_rank[rank];
        position = round_up(position, slot->alignment) + slot->size;
        alignment = Py_MAX(alignment, slot->alignment);
        vtable_size = Py_MAX(vtable_size, slot->offset + 2);
        Pos distance = position - skew;
        *field++ = (Placed){
            .offset_mask = slot->is_inline ? 0 : -1,
            .distance = (int32_t)distance,
            .word = (int32_t)(slot->size - distance - (Pos)sizeof(uint64_t)),
            .rank = (uint16_t)rank,
            .size = (uint16_t)slot->size,
            .shift = (uint8_t)(WORD_BITS - 8 * slot->size),
        };
    }
    Pos size = round_up(position, OFFSET_SIZE) + OFFSET_SIZE - skew;
    *map = (WriteMap){*present,           skew, size, alignment, vtable_size, .vtable = map->vtable,
                      .fields_end = field};
    if (size > LARGEST_TABLE) {
        map->skew = -1;
        raise_message("table_too_large", "(L)", size);
        return NULL;
    }
    fill_vtable(map, node);
    return map;
}

static int grow_vtables(Output *out) {
    size_t mask = 4 * out->vtable_mask + 3;
    KnownVtable *grown = PyMem_Calloc(mask + 1, sizeof *grown);
    if (!grown) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t i = 0; i <= out->vtable_mask; i++) {
        if (!out->vtables[i].position) continue;
        size_t at = out->vtables[i].hash;
        while (grown[at & mask].position) at++;
        grown[at & mask] = out->vtables[i];
    }
    if (out->vtables != out->first_vtables) PyMem_Free(out->vtables);
    out->vtables = grown;
    out->vtable_mask = mask;
    return 0;
}

/* The position of the map's vtable, which is written, in reserved room, if it is new. */
Pos write_map_find_vtable(Output *out, WriteMap *map) {
    Pos size = map->vtable_size;
    for (size_t at = map->vtable_hash;; at++) {
        KnownVtable *known = &out->vtables[at & out->vtable_mask];
        bool is_new = !known->position;
        if (is_new) {
            memcpy(advance(out, size), map->vtable, (size_t)size);
            *known = (KnownVtable){map->vtable_hash, (uint32_t)out->size,
                                   (uint32_t)(out->top - out->head)};
        } else if (known->hash != map->vtable_hash || known->scratch_distance < size
                   || memcmp(out->top - known->scratch_distance, map->vtable, (size_t)size)) {
            continue;
        }
        map->output = out->identity;
        map->vtable_position = known->position;
        bool is_crowded = is_new && 2 * ++out->vtable_count > out->vtable_mask;
        return is_crowded && grow_vtables(out) < 0 ? FAILED : map->vtable_position;
    }
}
