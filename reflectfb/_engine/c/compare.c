/* Reports how instances differ from their source: the twin of ../python/compare.py, which describes
 * the results. Callers hold the values that they pass. */
#include "compare.h"

#include "origins.h"
#include "utf8.h"
#include "values.h"

static PyObject *compare_content(Comparison *self, Region *region, Node *node, PyObject *value,
                                 Pos position, int depth);
static PyObject *compare_fields(Comparison *self, Region *region, Node *node, PyObject *record,
                                Pos table, int depth);

/* True or None, or NULL if `differs` is negative. */
INLINE PyObject *verdict(int differs) {
    return differs < 0 ? NULL : Py_NewRef(differs ? Py_True : Py_None);
}

/* Clears an exception that is about the data, and returns 0. For any other, it returns -1. */
int forget_bad_value(void) {
    if (!PyErr_ExceptionMatches(shared.encode_error)
        && !PyErr_ExceptionMatches(shared.decode_error))
        return -1;
    PyErr_Clear();
    return 0;
}

/* Takes over `change`. `*changes` starts as None, and is NULL after a failure. */
INLINE int add_change(PyObject **changes, Pos index, PyObject *change) {
    if (UNLIKELY(change != Py_None)) {
        if (*changes == Py_None) Py_SETREF(*changes, change ? PyDict_New() : NULL);
        PyObject *key = change && *changes ? PyLong_FromLongLong(index) : NULL;
        if (!key || PyDict_SetItem(*changes, key, change) < 0) Py_CLEAR(*changes);
        Py_XDECREF(key);
    }
    Py_XDECREF(change);
    return *changes ? 0 : -1;
}

INLINE void explain(const Comparison *self, Pos start, Pos size) {
    if (!self->explained) return;
    Pos first = start / OFFSET_SIZE, end = (start + size + OFFSET_SIZE - 1) / OFFSET_SIZE;
    if (end - first == 1) {
        self->explained[first] = 1;
    } else {
        memset(self->explained + first, 1, (size_t)(end - first));
    }
}

/* 1 if the origin lies in this source, 0 if not, and -1 with an exception. */
INLINE int is_from_source(Comparison *self, PyObject *origin, Pos *position) {
    PyObject *source = source_in(origin, position);
    if (!source || source == self->source || source == self->equal_source) return source != NULL;
    Py_INCREF(source);
    PyObject *answer = call_method(self->source, "same_as", "(O)", source);
    int is_same = answer ? answer == Py_True : -1;
    Py_XDECREF(answer);
    if (is_same > 0) Py_XSETREF(self->equal_source, Py_NewRef(source));
    Py_DECREF(source);
    return is_same;
}

static PyObject *compare_table(Comparison *self, Region *region, Node *node, PyObject *value,
                               Pos table, int depth) {
    if (node_prepare(node) < 0) return NULL;
    if (!Py_IS_TYPE(value, node->cls)) return verdict(1);
    Pos read_at = -1;
    PyObject *origin = stored_origin(node, value);
    bool has_origin = origin && origin != Py_None;
    PyObject *source = table >= self->written ? source_in(origin, &read_at) : NULL;
    bool is_in_document = source && SOURCE(source, IS_DOCUMENT) == Py_True;
    int is_ours = is_in_document ? 1 : is_from_source(self, origin, &read_at);
    end_peek(origin);
    if (is_ours < 0 || (is_ours && table >= self->written)) return verdict(is_ours);
    bool is_entry = !node->has_identity && node->key;
    if (table >= self->written || (is_ours && read_at == table) || is_entry)
        return compare_fields(self, region, node, value, table, depth);
    if (node->has_identity && (!self->is_converted || has_origin)) return verdict(1);
    PyObject *changes = compare_fields(self, region, node, value, table, depth);
    if (changes) Py_SETREF(changes, verdict(changes != Py_None));
    return changes;
}

static int string_differs(Comparison *self, Region *region, Node *node, PyObject *value,
                          Pos position) {
    Span text;
    if (find_string(region, position, &text) < 0) return -1;
    explain(self, position, OFFSET_SIZE + text.count + 1);
    const uint8_t *stored = region->data + text.start;
    if (PyUnicode_CheckExact(value) && PyUnicode_IS_COMPACT_ASCII(value)) {
        if (PyUnicode_GET_LENGTH(value) == text.count
            && memcmp(PyUnicode_DATA(value), stored, (size_t)text.count) == 0)
            return 0;
        if (is_ascii(stored, text.count)) return 1;
    }
    PyObject *old = region_decode_text(region, text);
    PyObject *new = !old                          ? NULL
                    : PyUnicode_CheckExact(value) ? Py_NewRef(value)
                                                  : coerce(node, value);
    int differs = new ? PyObject_RichCompareBool(old, new, Py_NE) : -1;
    Py_XDECREF(old);
    Py_XDECREF(new);
    return differs;
}

INLINE int inline_value_differs(const Region *region, Node *node, PyObject *value, Pos position) {
    uint8_t small[64] = {0};
    const uint8_t *stored = region->data + position;
    if (node->size <= (Pos)sizeof small) {
        if (pack_value(node, value, small) < 0) return -1;
        return inline_differs(node, small, stored, node->size, NULL);
    }
    PyObject *packed = packed_value(node, value);
    if (!packed) return -1;
    int differs =
        inline_differs(node, (uint8_t *)PyBytes_AS_STRING(packed), stored, node->size, NULL);
    Py_DECREF(packed);
    return differs;
}

/* Whether a scalar surely has the stored bits. Most have, and this says so without a call. */
INLINE bool has_stored_bits(const Node *node, PyObject *value, const uint8_t *stored) {
    uint64_t bits;
    if (!IS_SCALAR(node->kind) || !exact_scalar(node, node->kind, value, &bits)) return false;
    switch (node->size) {
    case 1: return (uint8_t)bits == *stored;
    case 2: return (uint16_t)bits == load_u16(stored);
    case 4: return (uint32_t)bits == load_u32(stored);
    default: return bits == load_u64(stored);
    }
}

INLINE bool has_stored_items(const Node *element, PyObject *list, const uint8_t *stored,
                             Pos count) {
    if (PyList_GET_SIZE(list) != count) return false;
    Pos same = 0;
    while (same < count
           && has_stored_bits(element, PyList_GET_ITEM(list, same), stored + same * element->size))
        same++;
    return same == count;
}

static int inline_elements_differ(const Region *region, Node *node, PyObject *value, Span span) {
    Node *element = node->element;
    const uint8_t *stored = region->data + span.start;
    if (PyList_CheckExact(value)) {
        bool is_same;
        LOCKED(value, is_same = has_stored_items(element, value, stored, span.count));
        if (is_same) return 0;
    }
    Payload packed;
    if (!packed_elements(node, value, &packed)) return -1;
    int differs = packed.size != span.count * element->size
                      ? 1
                      : inline_differs(element, packed.data, stored, packed.size, NULL);
    Py_DECREF(packed.owner);
    return differs;
}

/* The position holds the value if it is inline, or else its offset. */
INLINE PyObject *compare_value(Comparison *self, Region *region, Node *node, PyObject *value,
                               Pos position, int depth) {
    if (has_stored_bits(node, value, region->data + position)) return verdict(0);
    if (!node->is_inline && (position = follow(region, position, node->far)) < 0) return NULL;
    return compare_content(self, region, node, value, position, depth);
}

/* Whether a change to an element of a keyed vector may have changed its key. */
static int touches_key(Node *vector, PyObject *change) {
    int keyed = is_keyed(vector);
    if (keyed <= 0 || change == Py_True) return keyed;
    const Node *element = stored_node(vector->element);
    PyObject *index = PyLong_FromSsize_t(element->key - element->slots);
    int touches = index ? PyDict_Contains(change, index) : -1;
    Py_XDECREF(index);
    return touches;
}

static PyObject *compare_vector(Comparison *self, Region *region, Node *node, PyObject *value,
                                Pos position, int depth) {
    Node *element = node->element;
    Span span;
    if (find_vector(region, "vector", position, element->size, node->count_size, &span) < 0)
        return NULL;
    explain(self, position, node->count_size + span.count * element->size);
    if (element->is_inline) return verdict(inline_elements_differ(region, node, value, span));
    PyObject *items = elements_of(node, value);
    if (!items) return NULL;
    PyObject *changes = verdict(Py_SIZE(items) != span.count);
    for (Pos index = 0; changes && changes != Py_True && index < span.count; index++) {
        PyObject *item = element_at(items, index);
        PyObject *change =
            compare_value(self, region, element, item, span.start + index * element->size, depth);
        Py_DECREF(item);
        int is_reordered = change && change != Py_None ? touches_key(node, change) : 0;
        if (add_change(&changes, index, change) == 0 && is_reordered)
            Py_SETREF(changes, verdict(is_reordered));
    }
    Py_DECREF(items);
    return changes;
}

static PyObject *compare_content(Comparison *self, Region *region, Node *node, PyObject *value,
                                 Pos position, int depth) {
    if (node->is_inline) return verdict(inline_value_differs(region, node, value, position));
    switch (node->kind) {
    case KIND_STRING: return verdict(string_differs(self, region, node, value, position));
    case KIND_TABLE: return compare_table(self, region, node, value, position, depth);
    case KIND_VECTOR: return compare_vector(self, region, node, value, position, depth);
    case KIND_NESTED: {
        Region inner;
        Pos root;
        if (region_nested(region, node, position, &inner, &root) < 0) return NULL;
        explain(self, position, node->count_size + OFFSET_SIZE);
        return compare_table(self, &inner, node->element, value, root, depth);
    }
    default: {
        if (was_read_elsewhere(self->source, value, position)) return verdict(true);
        PyObject *wire = coerce(node, value);
        if (!wire) return NULL;
        bool outer = self->is_converted;
        self->is_converted |= node->is_users;
        Py_SETREF(wire, compare_content(self, region, node->element, wire, position, depth));
        self->is_converted = outer;
        return wire;
    }
    }
}

static int unknown_member_differs(Comparison *self, const Node *node, PyObject *value, int64_t tag,
                                  Pos position) {
    /* The offset leads to what we cannot follow. */
    if (position && self->explained) self->explained[position / OFFSET_SIZE] = 0;
    PyObject *origin = call_function(shared.unknown_member_origin, "(ON)", value,
                                     integer_object(node->element->kind, tag));
    Pos read_at = -1;
    int is_ours = origin ? is_from_source(self, origin, &read_at) : -1;
    Py_XDECREF(origin);
    return is_ours < 0 ? -1 : !is_ours || read_at != position;
}

static PyObject *compare_union(Comparison *self, Region *region, Node *node, PyObject *value,
                               Pos tag_at, Pos position, int depth) {
    int64_t tag = load_tag(region, node, tag_at);
    if (node_prepare(node) < 0) return NULL;
    if (!tag || !Py_IS_TYPE(value, node->cls)) return verdict(tag || value != Py_None);
    Slot *member = node_member(node, (uint64_t)tag);
    if (!member) return verdict(unknown_member_differs(self, node, value, tag, position));
    PyObject *held, *change = NULL;
    Slot *chosen = choose_member(node, value, &held);
    if (!chosen) return NULL;
    Pos target = chosen == member ? find_member(region, member, position) : 0;
    if (target > 0) change = compare_content(self, region, member->node, held, target, depth);
    if (!target) change = verdict(chosen != member || held != Py_None);
    Py_DECREF(held);
    return change;
}

static PyObject *compare_unions(Comparison *self, Region *region, Node *node, PyObject *value,
                                Pos tag_at, Pos position, int depth) {
    Pos tags, tag_size = node->element->element->size;
    Span values;
    if (region_union_vectors(region, node->element, tag_at, position, &tags, &values) < 0)
        return NULL;
    explain(self, tags - OFFSET_SIZE, OFFSET_SIZE + values.count * tag_size);
    explain(self, values.start - OFFSET_SIZE, OFFSET_SIZE + values.count * OFFSET_SIZE);
    PyObject *items = elements_of(node, value);
    if (!items) return NULL;
    PyObject *changes = verdict(Py_SIZE(items) != values.count);
    for (Pos index = 0; changes && changes != Py_True && index < values.count; index++) {
        PyObject *item = element_at(items, index);
        add_change(&changes, index,
                   compare_union(self, region, node->element, item, tags + index * tag_size,
                                 values.start + index * OFFSET_SIZE, depth));
        Py_DECREF(item);
    }
    Py_DECREF(items);
    return changes;
}

INLINE PyObject *compare_absent(const Node *node, const Slot *slot, PyObject *value) {
    if (value == slot->fallback && !slot->make_default) return verdict(0);
    if (slot->kind == KIND_VECTOR && PyList_CheckExact(value))
        return verdict(!slot->make_default || PyList_GET_SIZE(value));
    if (IS_SCALAR(slot->kind) && slot->has_omitted && value != Py_None) {
        uint64_t bits = 0;
        if (pack_value(slot->node, value, (uint8_t *)&bits) < 0) return NULL;
        return verdict((bits & slot->mask) != slot->omitted);
    }
    PyObject *is_same =
        call_method(node->plan, "reads_as_absent", "(nO)", slot - node->slots, value);
    if (is_same) Py_SETREF(is_same, verdict(is_same != Py_True));
    return is_same;
}

static PyObject *compare_fields(Comparison *self, Region *region, Node *node, PyObject *record,
                                Pos table, int depth) {
    Vtable vtable;
    if (check_descent(region, table, depth++) < 0 || find_vtable(region, table, &vtable) < 0)
        return NULL;
    explain(self, vtable.position, vtable.size);
    explain(self, table, OFFSET_SIZE);
    PyObject *changes = verdict(0);
    Pos tag_at = 0;
    for (const Slot *slot = node->slots, *end = node->slots_end; slot < end; slot++) {
        Pos position = find_field(region, slot, table, vtable);
        if (position > 0) explain(self, position, slot->size);
        if (slot->is_tag && position >= 0) {
            tag_at = position;
            continue;
        }
        PyObject *value = position < 0 ? NULL : field_of(record, slot), *change;
        if (!value) {
            Py_DECREF(changes);
            return NULL;
        }
        if (slot->is_union && (position || tag_at)) {
            change = (slot->kind == KIND_UNION ? compare_union : compare_unions)(
                self, region, slot->node, value, tag_at, position, depth);
        } else if (position) {
            change = compare_value(self, region, slot->node, value, position, depth);
        } else {
            change = compare_absent(node, slot, value);
        }
        Py_DECREF(value);
        if (UNLIKELY(!change) && forget_bad_value() == 0) change = verdict(1);
        if (add_change(&changes, slot - node->slots, change) < 0) return NULL;
    }
    if (UNLIKELY(node->validate) && changes != Py_None && run_validators(node, record) < 0)
        Py_CLEAR(changes);
    return changes;
}

PyObject *compare_root(Comparison *self, Region *region, const Place *place, PyObject *instance) {
    Node *node = place->node;
    if (node_prepare(node) < 0) return NULL;
    PyObject *root = Py_IS_TYPE(instance, node->cls) ? Py_NewRef(instance) : coerce(node, instance);
    if (!root) return NULL;
    region->budget = LLONG_MAX; /* The instances bound the work. */
    Py_SETREF(root, compare_fields(self, region, node, root, place->position, place->depth));
    Py_CLEAR(self->equal_source);
    return root;
}
