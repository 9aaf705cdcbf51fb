/* What the decoder notes on its way through a root, for writing that root back. */
#ifndef REFLECTFB_TRAIL_H
#define REFLECTFB_TRAIL_H

#include "region.h"

/* From _runtime/region.py. */
#define SMALLEST_NOTED_SHARING 1024
#define FEW_VISITS 16

/* An instance, which the trail holds, and where it was read. An unknown member has no node. */
typedef struct {
    PyObject *instance;
    Node *node;
    Pos position, base;
} Visit;

/* A `region.Trail`. */
struct Trail {
    Visit *visits, *next, *limit, few_visits[FEW_VISITS];
    /* The positions of large strings and vectors. A single one needs no memory. */
    Pos first_large;
    Growable large;
    size_t nameless_unknowns;
    PyObject *containers; /* A list, or NULL while there are none. */
    bool is_lossy;
};

/* How a root is read. If `keep` is NULL, it is `sources.source_to_keep`. */
typedef struct {
    PyObject *source, *keep;
    Pos prefix_size;
    bool is_writable, borrows;
} RootReading;

/* trail.c */
int trail_grow(Trail *trail);
COLD int note_large(Trail *trail, Pos start);
COLD int note_container(const Region *region, const Node *node, PyObject *value, Pos offset_at);
PyObject *decode_root(Region *region, const Place *place, const RootReading *reading);

/* losses.c */
bool has_unknown_field(const Region *region, const Node *node, Vtable vtable);
bool may_have_unknown_field(const Region *region, const Node *node, Vtable vtable);
int is_in_key_order(const Region *region, Node *vector, Span span);

INLINE int trail_add(const Region *region, PyObject *instance, Node *node, Pos position) {
    Trail *trail = region->trail;
    if (UNLIKELY(trail->next == trail->limit) && trail_grow(trail) < 0) return -1;
    *trail->next++ = (Visit){Py_NewRef(instance), node, position, region->base};
    return 0;
}

INLINE void reach_to(Region *region, Pos end) {
    /* Buffers are written from their end, so the first object that is read is mostly the last. */
    if (UNLIKELY(end > region->farthest)) region->farthest = end;
}

/* Notes a string or a vector that is decoded. */
INLINE int reach_over(Region *region, Pos start, Pos size) {
    reach_to(region, start + size);
    bool is_large = UNLIKELY(size >= SMALLEST_NOTED_SHARING) && region->trail;
    return is_large ? note_large(region->trail, start) : 0;
}

INLINE int note_table(Region *region, Node *node, PyObject *record, Pos table, Vtable vtable) {
    Trail *trail = region->trail;
    if (!trail) return 0;
    if (UNLIKELY(vtable.size > node->known_size) && !(node->has_identity && trail->is_lossy)
        && may_have_unknown_field(region, node, vtable)) {
        trail->is_lossy = true;
        trail->nameless_unknowns += !node->has_identity;
    }
    Pos stated = load_u16(region->data + vtable.position + 2);
    region->nearest = Py_MIN(region->nearest, vtable.position);
    reach_to(region, Py_MAX(table + stated, vtable.position + vtable.size));
    return node->has_identity && record ? trail_add(region, record, node, table) : 0;
}

#endif
