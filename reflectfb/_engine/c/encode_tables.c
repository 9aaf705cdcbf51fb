/* Writes a table: first its children, and then its own bytes. */
#include "write_maps.h"
#include "values.h"

/* What a table will store, by rank, with a bit in `present` for each value. A wide table has more
 * than 64 slots, and so needs more than one word of bits. */
typedef struct {
    Pos *values;
    uint64_t *present;
    bool is_wide;
    PyObject *const *given; /* The values of a table that has no instance; else NULL. */
} Fields;

INLINE void put(Fields *fields, const Slot *slot, Pos value) {
    unsigned rank = (unsigned)slot->rank;
    fields->values[rank] = value;
    fields->present[fields->is_wide ? rank / WORD_BITS : 0] |= 1ULL << rank % WORD_BITS;
}

INLINE void put_scalar(const Output *out, Fields *fields, const Slot *slot, uint64_t bits) {
    bool is_default = (bits & slot->mask) == slot->omitted && slot->has_omitted;
    if (!is_default || (slot->forced && out->options.force_defaults)) put(fields, slot, (Pos)bits);
}

/* Packs a struct that is too large for a `Pos`, and returns where it lies in `out->structs`. */
static Pos pack_waiting_struct(Output *out, const Slot *slot, PyObject *value) {
    Pos start = (Pos)out->structs.used;
    uint8_t *target = growable_add(&out->structs, (size_t)slot->size);
    if (!target) return FAILED;
    return pack_value(slot->node, value, memset(target, 0, (size_t)slot->size)) < 0 ? FAILED
                                                                                    : start;
}

/* Writes or packs a field for which `put_fields` has no inline path. */
INLINE int put_field(Output *out, Fields *fields, const Slot *slot, PyObject *value, int depth) {
    Pos stored, tag = 0;
    if (slot->node->is_struct) {
        /* flatc pads here too, and we write the same bytes as it does. */
        if (reserve(out, 0) < 0) return -1;
        align(out, slot->alignment, 0);
    }
    if (slot->is_union) {
        if ((stored = write_union_field(out, slot, value, depth, &tag)) == FAILED) return -1;
        put(fields, slot - 1, tag);
        if (!stored) return 0;
    } else if (!slot->is_inline) {
        stored = write_child(out, slot->node, slot->usual, value, depth);
    } else if (slot->size > (Pos)sizeof(uint64_t)) {
        stored = pack_waiting_struct(out, slot, value);
    } else {
        uint64_t bits = 0;
        if (pack_value(slot->node, value, (uint8_t *)&bits) < 0) return -1;
        put_scalar(out, fields, slot, bits);
        return 0;
    }
    if (stored == FAILED) return -1;
    put(fields, slot, stored);
    return 0;
}

/* `exact_scalar` for a field. A constant kind gives all integers one short path. */
INLINE bool field_bits(const Slot *slot, PyObject *value, uint64_t *bits) {
    if (slot->usual == USUAL_INTEGER) return exact_scalar(slot->node, KIND_INT64, value, bits);
    return slot->usual == USUAL_SCALAR && exact_scalar(slot->node, slot->kind, value, bits);
}

/* What must stay true, here and in the Python encoder:
 *
 * Fields are visited in the order of their ids, which fixes both the order of the children in the
 * buffer and the error that is met first. This loop writes only children; what the table itself
 * stores waits in `fields`. Each attribute is read once. Users' code may replace it at any time, so
 * its value is held across everything that can run Python code. */
INLINE int put_fields(Output *out, Fields *fields, const Node *node, PyObject *record, int depth) {
    bool force_defaults = out->options.force_defaults;
    for (const Slot *slot = node->slots, *end = node->slots_end; slot < end; slot++) {
        PyObject *skipped = slot->skipped[force_defaults], *held = NULL;
        PyObject *value = !record         ? *fields->given++
                          : slot->storage ? glance_at_slot(record, slot->storage, skipped, &held)
                                          : NULL;
        uint64_t bits;
        if (value) {
            if (value == skipped) {
                Py_XDECREF(held);
                continue;
            }
            if (field_bits(slot, value, &bits)) {
                Py_XDECREF(held);
                put_scalar(out, fields, slot, bits);
                continue;
            }
            if (slot->usual == USUAL_STRING && is_short_ascii(value) && !out->options.share) {
                Pos position = write_ascii(out, value);
                Py_XDECREF(held);
                if (UNLIKELY(position == FAILED)) {
                    within_name(shared.encode_error, slot->name);
                    return -1;
                }
                put(fields, slot, position);
                continue;
            }
            if (!held) Py_INCREF(value);
        } else if (slot->is_tag) {
            continue;
        } else if (!(value = attribute(record, slot))) {
            return -1;
        } else if (value == skipped) {
            Py_DECREF(value);
            continue;
        }
        int status = put_field(out, fields, slot, value, depth);
        Py_DECREF(value);
        if (UNLIKELY(status < 0)) {
            within_name(shared.encode_error, slot->name);
            return -1;
        }
    }
    return 0;
}

INLINE Pos write_record(Output *out, Fields *fields, Node *node, PyObject *record, int depth) {
    size_t waiting = out->structs.used;
    if (put_fields(out, fields, node, record, depth) < 0) return FAILED;
    if (record && UNLIKELY(node->validate) && run_validators(node, record) < 0) return FAILED;
    out->structs.used = waiting;
    out->work += Py_MIN(node->weight, out->heaviest);
    /* No Python code runs from here on, so no other call can reuse the map meanwhile. */
    WriteMap *map = write_map_for(node, fields->present, out->size, fields->is_wide);
    return map ? write_table_body(out, map, fields->values) : FAILED;
}

static Py_NO_INLINE Pos write_wide_record(Output *out, Node *node, PyObject *record, int depth) {
    size_t words = (size_t)(node->slots_end - node->slots) / WORD_BITS + 1;
    uint64_t *memory = PyMem_Calloc(words, (1 + WORD_BITS) * sizeof(uint64_t));
    if (!memory) {
        PyErr_NoMemory();
        return FAILED;
    }
    Pos table = write_record(out, &(Fields){(Pos *)memory + words, memory, true, NULL}, node,
                             record, depth);
    PyMem_Free(memory);
    return table;
}

/* Checks the depth limit, and that the C stack has room for one more table. */
INLINE int descend(Output *out, int depth) {
    if (UNLIKELY(depth >= out->options.max_depth)) {
        raise_message("value_too_deep", "(i)", out->options.max_depth);
        return -1;
    }
    if (UNLIKELY(depth > DEPTH_THAT_ALWAYS_FITS) && stack_is_low(depth)) {
        raise_message("value_exhausts_stack", "()");
        return -1;
    }
    out->deepest = Py_MAX(out->deepest, depth + 1);
    return 0;
}

/* Writes a table that `is_bare`, from a value for each slot. */
Pos write_bare(Output *out, Node *node, PyObject *const *given, int depth) {
    if (descend(out, depth) < 0) return FAILED;
    Pos values[WORD_BITS];
    uint64_t present = 0;
    return write_record(out, &(Fields){values, &present, false, given}, node, NULL, depth + 1);
}

Pos write_table(Output *out, Node *node, PyObject *value, int depth) {
    if (node_prepare(node) < 0) return FAILED;
    if (UNLIKELY(!Py_IS_TYPE(value, node->cls))) {
        PyObject *record = coerce(node, value);
        Pos table = record ? write_table(out, node, record, depth) : FAILED;
        Py_XDECREF(record);
        return table;
    }
    if (descend(out, depth) < 0) return FAILED;
    if (UNLIKELY(node->slots_end - node->slots > WORD_BITS))
        return write_wide_record(out, node, value, depth + 1);
    Pos values[WORD_BITS];
    uint64_t present = 0;
    return write_record(out, &(Fields){values, &present, false, NULL}, node, value, depth + 1);
}
