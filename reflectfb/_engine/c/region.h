/* Checked reads within one buffer: the twin of _runtime/region.py.
 *
 * Another thread or process may change the bytes at any time, so each number is loaded once,
 * and checked before it is used. */
#ifndef REFLECTFB_REGION_H
#define REFLECTFB_REGION_H

#include "engine.h"

/* Eight bytes of text count as one against the budget: region.py says why. */
#define TEXT_PER_UNIT_BITS 3

/* An `options.ReadOptions`. `tuple` is that object, borrowed; it keeps `errors` alive. */
typedef struct {
    PyObject *tuple;
    const char *errors;
    int max_depth;
    Pos max_expansion, smallest_charged_size, smallest_borrowed;
} ReadOptions;

/* A `place.Place`. It borrows its objects. */
typedef struct {
    Node *node;
    Pos base, end, position, length, tags;
    int depth;
} Place;

/* What borrowed vectors are slices of. `bytes` is a flat memoryview, made on first use. */
typedef struct {
    PyObject *source, *bytes;
} Lender;

typedef struct Trail Trail;

typedef struct {
    const uint8_t *data;
    Pos base, end, budget;
    const ReadOptions *options;
    Lender *lender;        /* NULL if all is copied. */
    Trail *trail;          /* NULL unless a root is decoded. */
    Pos nearest, farthest; /* Where the data that has been decoded starts and ends. */
} Region;

typedef struct {
    Pos position, size;
} Vtable;

typedef struct {
    Pos start, count;
} Span;

/* Where the data of a sound buffer starts and ends, and the largest alignment in it. */
typedef struct {
    Pos start, end, alignment;
} Extent;

/* region.c */
int read_options_from(PyObject *tuple, ReadOptions *options);
int place_from(PyObject *tuple, Place *place, PyObject **source, ReadOptions *options);
int region_acquire(PyObject *source, Py_buffer *held, Pos position);
PyObject *region_decode_text(const Region *region, Span text);
COLD void region_explain_recursion(Pos position);
PyObject *gather_bytes(const Region *region, const Node *node, Pos start, Pos size);
int region_nested(const Region *outer, const Node *node, Pos position, Region *inner, Pos *root);
int region_union_vectors(const Region *region, const Node *node, Pos tags_at, Pos values_at,
                         Pos *tags, Span *values);

/* decode.c */
PyObject *decode_place(Region *region, PyObject *source, const Place *place);
PyObject *decode_value(Region *region, Node *node, Pos position, int depth);
PyObject *decode_content(Region *region, Node *node, Pos position, int depth);
PyObject *decode_string(Region *region, Pos position);
PyObject *decode_default(const Slot *slot, Pos table);
PyObject *wrap_member(const Node *node, const Slot *member, PyObject *value);

/* verify.c */
int verify_place(const Region *region, const Place *place, PyObject *unknown, Extent *extent);

#define DEFINE_LOAD(name, type)                                                                    \
    INLINE type name(const uint8_t *at) {                                                          \
        type value;                                                                                \
        memcpy(&value, at, sizeof value);                                                          \
        return value;                                                                              \
    }
DEFINE_LOAD(load_u16, uint16_t)
DEFINE_LOAD(load_u32, uint32_t)
DEFINE_LOAD(load_u64, uint64_t)
DEFINE_LOAD(load_f32, float)
DEFINE_LOAD(load_f64, double)

/* An integer of any kind, sign-extended. */
INLINE int64_t load_integer(Kind kind, const uint8_t *at) {
    switch (kind) {
    case KIND_INT8: return (int8_t)*at;
    case KIND_UINT8: return *at;
    case KIND_INT16: return (int16_t)load_u16(at);
    case KIND_UINT16: return load_u16(at);
    case KIND_INT32: return (int32_t)load_u32(at);
    case KIND_UINT32: return load_u32(at);
    default: return (int64_t)load_u64(at);
    }
}

INLINE PyObject *integer_object(Kind kind, int64_t value) {
    if (UNLIKELY(kind == KIND_UINT64)) return PyLong_FromUnsignedLongLong((uint64_t)value);
    return PyLong_FromLongLong(value);
}

/* Holds the source's buffer until `region_close`. `bytes` cannot move, so they need no holding. */
INLINE int region_open(Region *region, Py_buffer *held, PyObject *source, const Place *place,
                       const ReadOptions *options) {
    Pos size;
    if (PyBytes_CheckExact(source)) {
        held->obj = NULL;
        region->data = (const uint8_t *)PyBytes_AS_STRING(source);
        size = PyBytes_GET_SIZE(source);
    } else {
        if (region_acquire(source, held, place->position) < 0) return -1;
        region->data = held->buf;
        size = held->len;
    }
    region->base = place->base;
    region->end = Py_MIN(place->end, size);
    region->options = options;
    region->lender = NULL;
    region->trail = NULL;
    region->nearest = region->farthest = 0;
    Pos charged = Py_MAX(size, options->smallest_charged_size);
    bool overflows = UNLIKELY(charged > UINT32_MAX) && charged > LLONG_MAX / options->max_expansion;
    region->budget = overflows ? LLONG_MAX : charged * options->max_expansion;
    return 0;
}

INLINE void region_close(Py_buffer *held) {
    if (held->obj) PyBuffer_Release(held);
}

INLINE int charge(Region *region, Pos size, Pos position) {
    if (UNLIKELY((region->budget -= size) < 0)) {
        raise_message("too_much_work", "(LL)", position, region->options->max_expansion);
        return -1;
    }
    return 0;
}

/* What a table counts against the budget besides its stored fields. */
INLINE Pos table_cost(const Region *region, const Node *node) {
    return OFFSET_SIZE + Py_MIN(node->weight, OFFSET_SIZE * (region->options->max_expansion - 1));
}

INLINE bool only_zeros(const uint8_t *data, Pos start, Pos end) {
    /* Padding is short, so one load mostly covers it. */
    if (end - start <= 8 && end >= 8)
        return start >= end || !(load_u64(data + end - 8) >> 8 * (8 - (end - start)));
    while (start + 8 <= end && !load_u64(data + start)) start += 8;
    while (start < end && !data[start]) start++;
    return start >= end;
}

/* Whether only padding lies around a buffer's data. `root_offset` is where that offset lies. */
INLINE bool fills_region(const Region *region, Pos root_offset, Extent extent) {
    bool is_short = region->end - extent.end <= Py_MAX(MOST_TRAILING_ZEROS, extent.alignment - 1);
    return is_short && only_zeros(region->data, extent.end, region->end)
           && only_zeros(region->data, root_offset + OFFSET_SIZE + IDENTIFIER_SIZE, extent.start);
}

INLINE int require(const Region *region, const char *what, Pos position, Pos size, Pos alignment) {
    if (UNLIKELY(position + size > region->end)) {
        raise_message("outside", "(sL)", what, position);
        return -1;
    }
    if (UNLIKELY((position - region->base) & (alignment - 1))) {
        raise_message("misaligned", "(sLL)", what, position, alignment);
        return -1;
    }
    return 0;
}

INLINE Pos follow(const Region *region, Pos position, bool far) {
    const uint8_t *at = region->data + position;
    uint64_t offset = UNLIKELY(far) ? load_u64(at) : load_u32(at);
    bool is_inside = offset && offset < (uint64_t)(region->end - position);
    if (UNLIKELY(!is_inside || (offset > LARGEST_OFFSET && !far))) {
        raise_message("bad_offset", "(LK)", position, (unsigned long long)offset);
        return -1;
    }
    return position + (Pos)offset;
}

INLINE int check_depth(const Region *region, Pos table, int depth) {
    int max_depth = region->options->max_depth;
    if (UNLIKELY(depth >= max_depth)) {
        raise_message("too_deep", "(Li)", table, max_depth);
        return -1;
    }
    return 0;
}

/* Checks the depth limit, and that the C stack has room for one more table. */
INLINE int check_descent(const Region *region, Pos table, int depth) {
    if (check_depth(region, table, depth) < 0) return -1;
    if (UNLIKELY(depth > DEPTH_THAT_ALWAYS_FITS) && stack_is_low(depth)) {
        raise_message("stack_exhausted", "(L)", table);
        return -1;
    }
    return 0;
}

INLINE int find_vtable(const Region *region, Pos table, Vtable *vtable) {
    if (require(region, "table", table, OFFSET_SIZE, OFFSET_SIZE) < 0) return -1;
    Pos position = table - (int32_t)load_u32(region->data + table);
    if (UNLIKELY(position < region->base || position > region->end - 2)) {
        raise_message("vtable_outside", "(L)", table);
        return -1;
    }
    if (require(region, "vtable", position, 2, 2) < 0) return -1;
    Pos size = load_u16(region->data + position);
    if (UNLIKELY(size & 1 || size < VTABLE_HEADER_SIZE)) {
        raise_message("bad_vtable_size", "(LL)", position, size);
        return -1;
    }
    *vtable = (Vtable){position, size};
    return require(region, "vtable", position, size, 1);
}

/* Where a table stores a field, or 0 if it does not. */
INLINE Pos find_field(const Region *region, const Slot *slot, Pos table, Vtable vtable) {
    Pos offset =
        slot->offset < vtable.size ? load_u16(region->data + vtable.position + slot->offset) : 0;
    if (!offset) {
        if (UNLIKELY(slot->required)) {
            raise_message("required", "(L)", table);
            return -1;
        }
        return 0;
    }
    if (require(region, "field", table + offset, slot->size, slot->alignment) < 0) return -1;
    return table + offset;
}

INLINE int find_vector(const Region *region, const char *what, Pos position, Pos element_size,
                       Pos count_size, Span *span) {
    if (require(region, what, position, count_size, count_size) < 0) return -1;
    const uint8_t *at = region->data + position;
    uint64_t room = (uint64_t)(region->end - position - count_size);
    bool is_narrow = !UNLIKELY(count_size != OFFSET_SIZE);
    uint64_t count = is_narrow ? load_u32(at) : load_u64(at);
    /* A 32-bit count cannot overflow the product. A 64-bit one needs the slower division. */
    bool is_too_long =
        is_narrow ? count * (uint64_t)element_size > room : count > room / (uint64_t)element_size;
    if (UNLIKELY(is_too_long)) {
        raise_message("too_long", "(sLK)", what, position, (unsigned long long)count);
        return -1;
    }
    *span = (Span){position + count_size, (Pos)count};
    return 0;
}

INLINE int find_string(Region *region, Pos position, Span *text) {
    if (find_vector(region, "string", position, 1, OFFSET_SIZE, text) < 0) return -1;
    Pos end = text->start + text->count;
    if (UNLIKELY(end == region->end || region->data[end])) {
        raise_message("unterminated", "(L)", end);
        return -1;
    }
    return charge(region, OFFSET_SIZE + (text->count >> TEXT_PER_UNIT_BITS), position);
}

INLINE int64_t load_tag(const Region *region, const Node *node, Pos position) {
    return position ? load_integer(node->element->kind, region->data + position) : 0;
}

/* A required union field must name a member: a stored value alone is not enough. */
INLINE int require_tag(const Region *region, const Slot *slot, Pos table, Pos tag_at) {
    if (!slot->required || load_tag(region, slot->node, tag_at)) return 0;
    return raise_message("required", "(L)", table);
}

/* Where the value of a union's member lies, or 0 if only its tag is stored. */
INLINE Pos find_member(Region *region, const Slot *member, Pos position) {
    if (UNLIKELY(!position)) return 0;
    Pos target = follow(region, position, false);
    if (target < 0 || !member->node->is_struct) return target;
    if (require(region, "struct", target, member->size, member->alignment) < 0) return -1;
    return charge(region, member->size, target) < 0 ? -1 : target;
}

#endif
