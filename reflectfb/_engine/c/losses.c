/* Finds unknown fields and unsorted vectors: the twin of ../python/losses.py. */
#include "trail.h"

#define MOST_SCANNED 256
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))

bool has_unknown_field(const Region *region, const Node *node, Vtable vtable) {
    const Slot *slot = node->slots + node->leading_slots;
    for (Pos offset = node->known_size; offset < vtable.size; offset += 2) {
        while (slot < node->slots_end && slot->offset < offset) slot++;
        bool is_known = slot < node->slots_end && slot->offset == offset;
        if (!is_known && load_u16(region->data + vtable.position + offset)) return true;
    }
    return false;
}

/* The same, with a bound on the work. */
bool may_have_unknown_field(const Region *region, const Node *node, Vtable vtable) {
    Pos last = node->slots < node->slots_end ? node->slots_end[-1].offset : VTABLE_HEADER_SIZE;
    return vtable.size > last + MOST_SCANNED || has_unknown_field(region, node, vtable);
}

static int order_of_floats(double a, double b) {
    return a != a || b != b ? (a != a) - (b != b) : ORDER_OF(a, b);
}

/* The order of two stored inline values, as `memcmp` gives it. After a failure, an exception is set
 * and the result means nothing. */
static int order_of(Node *node, const uint8_t *a, const uint8_t *b) {
    int order = 0;
    switch ((node = stored_node(node))->kind) {
    case KIND_BOOL: return ORDER_OF(*a != 0, *b != 0);
    case KIND_UINT64: return ORDER_OF(load_u64(a), load_u64(b));
    case KIND_FLOAT32: return order_of_floats(load_f32(a), load_f32(b));
    case KIND_FLOAT64: return order_of_floats(load_f64(a), load_f64(b));
    case KIND_ARRAY:
        for (Pos at = 0; !order && at < node->size; at += node->element->size)
            order = order_of(node->element, a + at, b + at);
        return order;
    case KIND_STRUCT:
        if (node_prepare(node) < 0) return 1;
        for (const Slot *slot = node->slots; !order && slot < node->slots_end; slot++)
            order = order_of(slot->node, a + slot->offset, b + slot->offset);
        return order;
    default: return ORDER_OF(load_integer(node->kind, a), load_integer(node->kind, b));
    }
}

/* A stored key. An absent one has no bytes, and comes first. */
typedef struct {
    const uint8_t *bytes;
    Pos length;
} Key;

INLINE int find_key(const Region *region, const Node *element, Pos position, Key *key) {
    const Slot *slot = element->key;
    Pos at = position + slot->offset;
    if (element->kind == KIND_TABLE) {
        Vtable vtable;
        Pos table = follow(region, position, false);
        if (table < 0 || find_vtable(region, table, &vtable) < 0) return -1;
        if ((at = find_field(region, slot, table, vtable)) < 0) return -1;
    }
    Span text = {at, 0};
    if (at && !slot->is_inline) {
        Pos target = follow(region, at, slot->node->far);
        if (target < 0 || find_vector(region, "string", target, 1, OFFSET_SIZE, &text) < 0)
            return -1;
    }
    const uint8_t *absent = slot->has_omitted ? (const uint8_t *)&slot->omitted : NULL;
    *key = (Key){at ? region->data + text.start : absent, text.count};
    return 0;
}

/* 1 if it is, 0 if not, and -1 with an exception. */
int is_in_key_order(const Region *region, Node *vector, Span span) {
    int keyed = is_keyed(vector);
    if (keyed <= 0) return keyed < 0 ? -1 : 1;
    Node *element = stored_node(vector->element);
    if (node_prepare(element) < 0) return -1;
    Key before = {NULL, 0}, key;
    for (Pos index = 0; index < span.count; index++, before = key) {
        if (find_key(region, element, span.start + index * element->size, &key) < 0) return -1;
        if (!before.bytes) continue;
        if (!key.bytes) return 0;
        int order = element->key->is_inline ? order_of(element->key->node, before.bytes, key.bytes)
                                            : memcmp(before.bytes, key.bytes,
                                                     (size_t)Py_MIN(before.length, key.length));
        if (order > 0 || (!order && before.length > key.length)) return PyErr_Occurred() ? -1 : 0;
    }
    return 1;
}
