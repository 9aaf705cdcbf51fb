/* A buffer under construction: the twin of ../python/output.py.
 *
 * Small pieces are written back to front into scratch memory. Large ones stay in the objects
 * that own them until the result is put together, so they are copied once. */
#ifndef REFLECTFB_OUTPUT_H
#define REFLECTFB_OUTPUT_H

#include "engine.h"

/* Positions of far data are negative, so -1 cannot stand for a failure. */
#define FAILED LLONG_MIN

/* An `options.WriteOptions`. */
typedef struct {
    int max_depth, force_defaults, sort_vectors, share;
    const char *errors;
    Pos max_expansion;
} WriteOptions;

/* Bytes that `owner` keeps alive. */
typedef struct {
    PyObject *owner;
    const void *data;
    Pos size;
} Payload;

typedef struct {
    Payload payload;
    Pos place; /* Near data: how much of the scratch follows it. Far data: where it starts. */
    Pos count, count_size;
} Piece;

#define FOR_EACH_PIECE(piece, memory)                                                              \
    for (Piece *piece = (Piece *)(memory).start;                                                   \
         (size_t)((char *)piece - (memory).start) < (memory).used; piece++)

/* Something that was written, and may be pointed to again. An object has no `payload.data`. */
typedef struct {
    Payload payload;
    uint64_t form; /* All else that must match: an object's node, or how the bytes are stored. */
    Pos position;
    uint32_t hash;
    int height; /* How deep an object's tables nest. */
    Pos cost;   /* The most that reading an object is charged. */
} Pooled;

/* A hash table. An empty place has no owner. */
typedef struct {
    Pooled *entries;
    size_t count, mask;
} Pool;

typedef struct {
    uint32_t hash, position, scratch_distance;
} KnownVtable;

#define SMALLEST_REFERENCED_PAYLOAD 1024
#define FIRST_VTABLE_CAPACITY 16

typedef struct {
    uint8_t *bottom, *head, *top; /* The scratch is in use from `head` to `top`. */
    Pos size, alignment, far_size;
    uint64_t identity;
    WriteOptions options;
    int deepest;
    Growable near_pieces, far_pieces;
    Growable structs; /* Packed fields that wait for their table's children to be written. */
    Pool same_objects, equal_bytes;
    Pos work, heaviest, outer_size; /* As in the Python twin. */
    KnownVtable *vtables, first_vtables[FIRST_VTABLE_CAPACITY];
    size_t vtable_count, vtable_mask;
} Output;

/* A list's or a tuple's items, held so that users' code cannot take them away. */
#define FEW_ITEMS 8
typedef struct {
    Py_ssize_t count;
    PyObject **items, *few_items[FEW_ITEMS];
    Pos *positions, few_positions[FEW_ITEMS];
    PyObject *order; /* A list of indexes, or NULL for the order they are in. */
} Items;

/* output.c */
void output_start(Output *out, const WriteOptions *options);
void output_release(Output *out);
void copy_bytes(void *target, const void *source, Pos size);
int output_grow(Output *out, Pos needed);
Pos output_payload(Output *out, const Node *node, Payload payload, Pos count, Pos alignment);
int output_pad_widely(Output *out, Pos alignment, Pos upcoming);

/* assemble.c */
typedef PyObject *(*Assemble)(const Output *out);
int output_close(Output *out, Pos root, PyObject *identifier, Pos prefix_size);
void output_copy_near(const Output *out, char *end);
PyObject *output_bytes(const Output *out);
PyObject *output_pieces(const Output *out);

INLINE Pos total_size(const Output *out) { return out->outer_size + out->size + out->far_size; }

/* pool.c */
bool may_reuse(Output *out, Pos cost);
int check_expansion(const Output *out);
const Pooled *pool_find(const Pool *pool, const Pooled *wanted);
int pool_add(Pool *pool, const Pooled *entry);
void pool_release(Pool *pool);
Pos output_pooled(Output *out, const Node *node, Payload payload, Pos count, Pos alignment);

/* items.c */
int items_hold(Items *items, PyObject *sequence);
int items_sort(Items *items, Node *vector, const char *errors);
void items_release(Items *items);

/* pack.c */
bool large_integer(const Node *node, PyObject *value, uint64_t *bits);
int coerce_scalar(Node *node, PyObject *value, uint64_t *bits);
PyObject *coerce(const Node *node, PyObject *value);
PyObject *attribute(PyObject *record, const Slot *slot);
int pack_value(Node *node, PyObject *value, uint8_t *target);
int pack_sequence(Node *node, PyObject *sequence, const WriteOptions *sorting, uint8_t *target);

/* encode.c */
int write_options_from(PyObject *tuple, WriteOptions *options);
PyObject *encode_root(Node *node, PyObject *value, const WriteOptions *options,
                      PyObject *identifier, Pos prefix_size, Assemble assemble);
Pos write_value(Output *out, Node *node, PyObject *value, int depth);
Pos write_payload(Output *out, const Node *node, Payload payload, Pos count, Pos alignment);
Pos write_bytes(Output *out, const Node *node, PyObject *bytes, Pos count, Pos alignment);

/* encode_vectors.c */
Pos write_vector(Output *out, Node *node, PyObject *value, int depth);
Pos write_offsets(Output *out, const Node *node, const Pos *positions, Pos count);

/* encode_containers.c */
Pos write_container(Output *out, Node *node, PyObject *value, int depth);

/* encode_tables.c */
Pos write_table(Output *out, Node *node, PyObject *value, int depth);
Pos write_bare(Output *out, Node *node, PyObject *const *given, int depth);

/* encode_unions.c */
Slot *choose_member(Node *node, PyObject *value, PyObject **held);
Pos write_union_field(Output *out, const Slot *slot, PyObject *value, int depth, Pos *tag);

INLINE Py_ssize_t item_index(const Items *items, Py_ssize_t rank) {
    return items->order ? PyLong_AsSsize_t(PyList_GET_ITEM(items->order, rank)) : rank;
}

INLINE Pos round_up(Pos position, Pos alignment) {
    return position + (-position & (alignment - 1));
}

/* Padding up to this size is zeroed by one store of a fixed size. Only `force_align` on a vector
 * can need more. */
#define NARROW_PADDING 32
/* Enough for narrow padding, a count, and the wide stores that write them. */
#define SLACK (3 * NARROW_PADDING)

INLINE int reserve(Output *out, Pos size) {
    return UNLIKELY(out->head - out->bottom < size + SLACK) ? output_grow(out, size + SLACK) : 0;
}

/* `advance`, `align` and `push_count` write without checking, so `reserve` must come first. */
INLINE uint8_t *advance(Output *out, Pos size) {
    out->size += size;
    return out->head -= size;
}

INLINE void align(Output *out, Pos alignment, Pos upcoming) {
    uint8_t *top = out->head;
    out->alignment = Py_MAX(out->alignment, alignment);
    advance(out, -(out->size + upcoming) & (alignment - 1));
    memset(top - NARROW_PADDING, 0, NARROW_PADDING);
}

/* `align` for any alignment. It also reserves `room` for what follows. */
INLINE int pad(Output *out, Pos alignment, Pos upcoming, Pos room) {
    if (UNLIKELY(alignment > NARROW_PADDING) && output_pad_widely(out, alignment, upcoming) < 0)
        return -1;
    if (reserve(out, room) < 0) return -1;
    align(out, alignment, upcoming);
    return 0;
}

INLINE Pos push_count(Output *out, Pos count) {
    uint32_t stored = (uint32_t)count;
    Pos position = out->size + OFFSET_SIZE;
    memcpy(advance(out, OFFSET_SIZE), &stored, OFFSET_SIZE);
    return position;
}

INLINE Pos vector_alignment(const Node *node, Pos count, Pos alignment) {
    return count ? Py_MAX(Py_MAX(node->count_size, node->content_alignment), alignment)
                 : node->count_size;
}

/* Makes aligned room for a near vector's elements. `push_count` then ends the vector. */
INLINE uint8_t *start_vector(Output *out, Pos size, Pos alignment) {
    if (UNLIKELY(out->size + size > LARGEST_PAYLOAD)) {
        raise_message("buffer_too_large", "()");
        return NULL;
    }
    return pad(out, alignment, size, size) < 0 ? NULL : advance(out, size);
}

INLINE void store_bits(uint8_t *target, uint64_t bits, Pos size) {
    switch (size) {
    case 1: memcpy(target, &bits, 1); break;
    case 2: memcpy(target, &bits, 2); break;
    case 4: memcpy(target, &bits, 4); break;
    default: memcpy(target, &bits, 8);
    }
}

#endif
