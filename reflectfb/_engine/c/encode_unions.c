/* Writes unions and vectors of them. */
#include "values.h"

/* The member of a well-formed union instance, found without running Python code; else NULL. */
static Slot *exact_member(const Node *node, PyObject *value, PyObject **held) {
    if (!Py_IS_TYPE(value, node->cls)) return NULL;
    /* The tag is compared by its address alone. */
    Slot *member = slot_by_identity(node, ATOMIC_STORAGE(value, node->tag_storage));
    PyObject *inner = member ? peek_slot(value, node->value_storage) : NULL;
    if (inner
        && ((member->node->ready && Py_IS_TYPE(inner, member->node->cls))
            || PyUnicode_CheckExact(inner))) {
        *held = keep_peeked(inner);
        return member;
    }
    end_peek(inner);
    return NULL;
}

/* The member that a union's instance holds. `*held` gets a new reference to its value. */
Slot *choose_member(Node *node, PyObject *value, PyObject **held) {
    if (node_prepare(node) < 0) return NULL;
    Slot *member = exact_member(node, value, held);
    if (member) return member;
    PyObject *pair = coerce(node, value);
    if (!pair) return NULL;
    member = &node->slots[PyLong_AsSsize_t(PyTuple_GET_ITEM(pair, 0))];
    *held = Py_NewRef(PyTuple_GET_ITEM(pair, 1));
    Py_DECREF(pair);
    return member;
}

/* The value's position, or 0 if the member has none. */
static Pos write_member(Output *out, const Slot *member, PyObject *held, int depth,
                        bool may_be_empty) {
    Pos position = 0;
    if (held != Py_None) {
        position = write_child(out, member->node, member->usual, held, depth);
    } else if (!may_be_empty) {
        raise_message("member_without_value", "()");
        position = FAILED;
    }
    if (position == FAILED) within_name(shared.encode_error, member->name);
    return position;
}

/* Replaces each item by its value, and notes its member's index, or -1, as its position. */
static int choose_members(Node *node, Items *items) {
    for (Py_ssize_t i = 0; i < items->count; i++) {
        PyObject *held;
        items->positions[i] = -1;
        if (items->items[i] == Py_None) continue;
        Slot *member = choose_member(node, items->items[i], &held);
        if (!member) {
            within_index(shared.encode_error, i);
            return -1;
        }
        items->positions[i] = member - node->slots;
        Py_SETREF(items->items[i], held);
    }
    return 0;
}

static Pos write_tags(Output *out, const Node *node, const Items *items) {
    Pos size = node->element->size;
    uint8_t *target = start_vector(out, size * items->count,
                                   items->count ? Py_MAX(size, OFFSET_SIZE) : OFFSET_SIZE);
    if (!target) return FAILED;
    for (Py_ssize_t i = 0; i < items->count; i++) {
        Pos index = items->positions[i];
        store_bits(target + size * i, index < 0 ? 0 : (uint64_t)node->slots[index].offset, size);
    }
    return push_count(out, items->count);
}

static Pos write_members(Output *out, const Node *vector, Items *items, int depth) {
    for (Py_ssize_t i = 0; i < items->count; i++) {
        Pos index = items->positions[i];
        items->positions[i] = index < 0 ? 0
                                        : write_member(out, &vector->element->slots[index],
                                                       items->items[i], depth, false);
        if (items->positions[i] == FAILED) {
            within_index(shared.encode_error, i);
            return FAILED;
        }
    }
    return write_offsets(out, vector, items->positions, items->count);
}

static Py_NO_INLINE Pos write_unions(Output *out, Node *vector, PyObject *value, int depth,
                                     Pos *tags) {
    Items items;
    PyObject *sequence = PyList_CheckExact(value) ? Py_NewRef(value) : coerce(vector, value);
    int status = sequence ? items_hold(&items, sequence) : -1;
    Py_XDECREF(sequence);
    if (status < 0) return FAILED;
    *tags = choose_members(vector->element, &items) < 0 ? FAILED
                                                        : write_tags(out, vector->element, &items);
    Pos position = *tags == FAILED ? FAILED : write_members(out, vector, &items, depth);
    items_release(&items);
    return position;
}

/* `*tag` gets the tag, or the position of a vector of them. Returns 0 for a tag without a value. */
Pos write_union_field(Output *out, const Slot *slot, PyObject *value, int depth, Pos *tag) {
    if (slot->kind == KIND_VECTOR) return write_unions(out, slot->node, value, depth, tag);
    PyObject *held;
    Slot *member = choose_member(slot->node, value, &held);
    if (!member) return FAILED;
    *tag = member->offset;
    Pos position = write_member(out, member, held, depth, !slot->required);
    Py_DECREF(held);
    return position;
}
