/* Writes a table: first its children, then its own bytes and its vtable. */
#include "output.h"

#define WORD_BITS 64

/* What a table will store, by each slot's rank: a scalar's bits, a child's position, or where
 * a packed struct waits in `out->structs`. */
typedef struct {
    Pos *values;
    uint64_t *present;
    Pos vtable_size;
} Fields;

INLINE int lowest_bit(uint64_t word) {
#ifdef __GNUC__
    return __builtin_ctzll(word);
#else
    int bit = 0;
    while (!(word >> bit & 1)) bit++;
    return bit;
#endif
}

/* Slots come in the order of their ids, so the last one decides the vtable's size. */
INLINE void put(Fields *fields, const Slot *slot, Pos value) {
    fields->values[slot->rank] = value;
    fields->present[(unsigned)slot->rank / WORD_BITS] |= 1ULL << ((unsigned)slot->rank % WORD_BITS);
    fields->vtable_size = slot->offset + 2;
}

INLINE void put_scalar(const Output *out, Fields *fields, const Slot *slot, uint64_t bits) {
    bool is_default = slot->has_omitted && !((bits ^ slot->omitted) << (WORD_BITS - 8 * slot->size));
    if (!is_default || (slot->forced && out->options.force_defaults)) put(fields, slot, (Pos)bits);
}

static Pos pack_waiting_struct(Output *out, const Slot *slot, PyObject *value) {
    Pos start = (Pos)out->structs.used;
    uint8_t *target = growable_add(&out->structs, (size_t)slot->size);
    if (!target) return FAILED;
    return pack_value(slot->node, value, memset(target, 0, (size_t)slot->size)) < 0 ? FAILED : start;
}

/* A field that is not a plain scalar. */
INLINE int put_field(Output *out, Fields *fields, const Slot *slot, PyObject *value, int depth) {
    Pos stored, tag = 0;
    if (slot->is_union) {
        if ((stored = write_union_field(out, slot, value, depth, &tag)) == FAILED) return -1;
        put(fields, slot - 1, tag);
        if (!stored) return 0;
    } else if (!slot->is_inline) {
        stored = write_child(out, slot->node, slot->kind, value, depth);
    } else if (slot->size > (Pos)sizeof(uint64_t)) {
        stored = pack_waiting_struct(out, slot, value);
    } else {
        uint64_t bits = 0;
        if (pack_value(slot->node, value, (uint8_t *)&bits) < 0) return -1;
        return put_scalar(out, fields, slot, bits), 0;
    }
    return stored == FAILED ? -1 : (put(fields, slot, stored), 0);
}

INLINE int put_fields(Output *out, Fields *fields, const Node *node, PyObject *record, int depth) {
    bool force_defaults = out->options.force_defaults;
    for (const Slot *slot = node->slots, *end = node->slots_end; slot < end; slot++) {
        PyObject *value = slot->storage ? STORAGE(record, slot->storage) : NULL;
        uint64_t bits;
        if (value) {
            if (value == slot->skipped[force_defaults]) continue;
            if (IS_SCALAR(slot->kind) && plain_scalar(slot->node, slot->kind, value, &bits)) {
                put_scalar(out, fields, slot, bits);
                continue;
            }
            Py_INCREF(value);
        } else if (slot->is_tag) {
            continue;
        } else if (!(value = attribute_by_name(record, slot))) {
            return -1;
        }
        int status = value == slot->skipped[force_defaults] ? 0 : put_field(out, fields, slot, value, depth);
        Py_DECREF(value);
        if (UNLIKELY(status < 0)) return within_name(shared.encode_error, slot->name), -1;
    }
    return 0;
}

#define FOR_EACH_PRESENT(rank, fields, words)                                    \
    for (int word_ = 0, rank; word_ < (words); word_++)                          \
        for (uint64_t left_ = (fields)->present[word_];                          \
             left_ && (rank = word_ * WORD_BITS + lowest_bit(left_), true); left_ &= left_ - 1)

/* Writes the fields, and replaces each value by the field's position. */
INLINE void write_fields(Output *out, Fields *fields, const Node *node, int words) {
    /* Stores through `head` could alias `out`, which would keep these out of registers. */
    uint8_t *head = out->head;
    Pos position = out->size, widest = out->alignment;
    FOR_EACH_PRESENT(rank, fields, words) {
        const Slot *slot = node->by_rank[rank];
        Pos value = fields->values[rank], size = slot->size, step = (-position & (slot->alignment - 1)) + size;
        widest = Py_MAX(widest, slot->alignment);
        if (UNLIKELY(size > (Pos)sizeof(uint64_t))) {
            memset(head - step + size, 0, (size_t)(step - size));
            memcpy(head - step, out->structs.start + value, (size_t)size);
        } else {
            /* Two wide stores cover any padding and any size. The next field overwrites the rest. */
            uint64_t bits = (uint64_t)(slot->is_inline ? value : position + step - value) << (WORD_BITS - 8 * size);
            memset(head - sizeof bits, 0, sizeof bits);
            memcpy(head - step + size - sizeof bits, &bits, sizeof bits);
        }
        head -= step;
        fields->values[rank] = position += step;
    }
    out->alignment = widest;
    advance(out, position - out->size);
}

/* Writes the vtable just before `head`, and returns its hash. */
INLINE uint32_t draft_vtable(Output *out, const Fields *fields, const Node *node, int words, Pos table_size) {
    uint8_t *vtable = out->head - fields->vtable_size;
    for (uint8_t *zeroed = out->head; zeroed > vtable; zeroed -= 32) memset(zeroed - 32, 0, 32);
    uint64_t hash = (uint64_t)(fields->vtable_size | table_size << 16);
    store_bits(vtable, hash, VTABLE_HEADER_SIZE);
    /* A sum, because equal vtables of different types list their fields in different orders. */
    FOR_EACH_PRESENT(rank, fields, words) {
        uint64_t slot_offset = (uint64_t)node->by_rank[rank]->offset, entry = (uint64_t)(out->size - fields->values[rank]);
        uint64_t mixed = (slot_offset << 16 | entry) * 0x9E3779B97F4A7C15ULL;
        store_bits(vtable + slot_offset, entry, 2);
        hash += mixed ^ mixed >> 29;
    }
    return (uint32_t)(hash * 0x9E3779B97F4A7C15ULL >> 32);
}

INLINE Pos write_frame(Output *out, Fields *fields, const Node *node, int words) {
    if (reserve(out, node->largest_frame) < 0) return FAILED;
    Pos end = out->size;
    write_fields(out, fields, node, words);
    align(out, OFFSET_SIZE, 0);
    uint8_t *start = advance(out, OFFSET_SIZE);
    Pos table = out->size;
    if (UNLIKELY(table - end > LARGEST_TABLE)) return fault("table_too_large", "(L)", table - end), FAILED;
    if (UNLIKELY(table + fields->vtable_size > LARGEST_PAYLOAD)) return fault("buffer_too_large", "()"), FAILED;
    Pos vtable = output_vtable(out, fields->vtable_size, draft_vtable(out, fields, node, words, table - end));
    if (vtable == FAILED) return FAILED;
    store_bits(start, (uint64_t)(vtable - table), OFFSET_SIZE);
    return table;
}

INLINE Pos write_record(Output *out, Fields *fields, const Node *node, PyObject *record, int depth, int words) {
    size_t waiting = out->structs.used;
    Pos table = put_fields(out, fields, node, record, depth) < 0 ? FAILED : write_frame(out, fields, node, words);
    out->structs.used = waiting;
    return table;
}

static Py_NO_INLINE Pos write_wide_record(Output *out, const Node *node, PyObject *record, int depth) {
    int words = (int)(node->slots_end - node->slots) / WORD_BITS + 1;
    uint64_t *memory = PyMem_Calloc((size_t)words, (1 + WORD_BITS) * sizeof(uint64_t));
    if (!memory) return PyErr_NoMemory(), FAILED;
    Fields fields = {(Pos *)memory + words, memory, VTABLE_HEADER_SIZE};
    Pos table = write_record(out, &fields, node, record, depth, words);
    PyMem_Free(memory);
    return table;
}

Pos write_table(Output *out, Node *node, PyObject *value, int depth) {
    if (node_prepare(node) < 0) return FAILED;
    if (UNLIKELY(!Py_IS_TYPE(value, node->cls))) {
        PyObject *record = coerce(node, value);
        Pos table = record ? write_table(out, node, record, depth) : FAILED;
        Py_XDECREF(record);
        return table;
    }
    if (UNLIKELY(depth >= out->options.max_depth)) return fault("value_too_deep", "(i)", out->options.max_depth), FAILED;
    if (UNLIKELY(depth > DEPTH_THAT_ALWAYS_FITS) && stack_is_low(depth)) return fault("value_exhausts_stack", "()"), FAILED;
    out->deepest = Py_MAX(out->deepest, depth + 1);
    if (UNLIKELY(node->slots_end - node->slots > WORD_BITS)) return write_wide_record(out, node, value, depth + 1);
    Pos values[WORD_BITS];
    uint64_t present = 0;
    Fields fields = {values, &present, VTABLE_HEADER_SIZE};
    return write_record(out, &fields, node, value, depth + 1, 1);
}
