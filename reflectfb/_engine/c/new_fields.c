/* Gives a root table fields that it does not store yet: the twin of ../python/new_fields.py. */
#include "compare.h"

#define LARGEST_FRONT 512

/* What the old data must move by a multiple of. A wider one is kept where a vector may lie. */
static Pos alignment_of(const Region *old) {
    Pos alignment = ALWAYS_KEPT_ALIGNMENT, step = 2 * ALWAYS_KEPT_ALIGNMENT;
    for (Pos at = step; at < old->end; at += step)
        if (load_u32(old->data + at - OFFSET_SIZE) <= old->end - at)
            alignment = Py_MAX(alignment, at & -at);
    return alignment;
}

/* Writes the field at the first aligned place from `end` on, and gives that place. */
static Pos put_field(uint8_t *front, Pos end, const Slot *slot, PyObject *record) {
    Pos at = round_up(end, slot->alignment);
    if (!slot->is_inline || at + slot->size > LARGEST_FRONT) return -1;
    PyObject *value = field_of(record, slot);
    PyObject *packed = value && value != Py_None ? packed_value(slot->node, value) : NULL;
    Py_XDECREF(value);
    if (!packed) return -1;
    memcpy(front + at, PyBytes_AS_STRING(packed), (size_t)slot->size);
    Py_DECREF(packed);
    return at;
}

PyObject *with_new_fields(const Region *old, const Place *root, Pos prefix_size, PyObject *record,
                          PyObject *changes) {
    Vtable stored;
    if (find_vtable(old, root->position, &stored) < 0) return NULL;
    PyObject *key;
    Pos identifier = prefix_size + OFFSET_SIZE, vtable = identifier + IDENTIFIER_SIZE;
    Pos size = stored.size;
    for (Py_ssize_t at = 0; PyDict_Next(changes, &at, &key, NULL);) {
        const Slot *slot = changed_slot(root->node, key);
        if (slot) size = Py_MAX(size, slot->offset + 2);
    }
    Pos table = round_up(vtable + size, OFFSET_SIZE), end = table + OFFSET_SIZE;
    if (end > LARGEST_FRONT) return NULL;
    uint8_t front[LARGEST_FRONT] = {0};
    for (Py_ssize_t at = 0; PyDict_Next(changes, &at, &key, NULL);) {
        const Slot *slot = changed_slot(root->node, key);
        if (!slot || slot->offset >= size || find_field(old, slot, root->position, stored))
            return NULL;
        if ((end = put_field(front, end, slot, record)) < 0) return NULL;
        store_bits(front + vtable + slot->offset, (uint64_t)(end - table), 2);
        end += slot->size;
    }
    if ((end = round_up(end, alignment_of(old))) > LARGEST_FRONT) return NULL;
    /* The table's size counts from its start, as its fields' offsets do. */
    for (Pos entry = 2; entry < stored.size; entry += 2) {
        Pos offset = load_u16(old->data + stored.position + entry);
        if (entry > 2 && !offset) continue;
        if ((offset += end + root->position - table) > LARGEST_TABLE) return NULL;
        store_bits(front + vtable + entry, (uint64_t)offset, 2);
    }
    store_bits(front + vtable, (uint64_t)size, 2);
    store_bits(front + table, (uint64_t)(table - vtable), OFFSET_SIZE);
    store_bits(front + prefix_size, (uint64_t)(table - prefix_size), OFFSET_SIZE);
    if (Py_MIN(root->position, stored.position) >= vtable)
        memcpy(front + identifier, old->data + identifier, IDENTIFIER_SIZE);
    if (prefix_size) store_bits(front, (uint64_t)(end + old->end - prefix_size), prefix_size);
    PyObject *result = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(end + old->end));
    if (result) {
        memcpy(PyBytes_AS_STRING(result), front, (size_t)end);
        memcpy(PyBytes_AS_STRING(result) + end, old->data, (size_t)old->end);
    }
    return result;
}
