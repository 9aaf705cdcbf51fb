/* Builds objects from a buffer: the twin of ../python/decoder.py. */
#include "decode.h"
#include "decimals.h"
#include "decode_strings.h"

LazyObject shared_integers[SHARED_INTEGERS];

/* Adds a field's name to the error's path, and frees the object that was being built. */
static PyObject *fail_within(PyObject *partial, PyObject *name) {
    within_name(shared.decode_error, name);
    /* A half-built object may have a `__del__`. */
    resume_collector();
    Py_XDECREF(partial);
    return NULL;
}

PyObject *look_up_member(Node *node, int64_t number) {
    PyObject *key = integer_object(node->kind, number);
    if (!key) return NULL;
    PyObject *member = Py_XNewRef(PyDict_GetItem(node->members, key));
    if (member && (uint64_t)number < SMALL_NUMBERS) {
        LOCKED(node, if (!node->small_members) node->small_members =
                         PyMem_Calloc(SMALL_NUMBERS, sizeof(LazyObject)));
        if (node->small_members) node->small_members[number] = member;
    }
    if (!member) member = call_method(node->plan, "member", "(O)", key);
    Py_DECREF(key);
    return member;
}

PyObject *decode_string(Region *region, Pos position) {
    Span text;
    return open_string(region, position, &text) < 0 ? NULL : new_string(region, text);
}

PyObject *decode_default(const Slot *slot, Pos table) {
    if (!slot->make_default) return Py_NewRef(slot->fallback);
    if (slot->node->gathers == (PyObject *)&PyList_Type && !slot->node->finish)
        return PyList_New(0);
    return call_function(slot->make_default, "(L)", table);
}

/* Takes over `items`, which may be NULL after a failure. */
static PyObject *finish_vector(const Node *node, PyObject *items) {
    if (!node->finish || !items) return items;
    bool is_tuple = node->finish == (PyObject *)&PyTuple_Type;
    Py_SETREF(items, is_tuple ? PyList_AsTuple(items) : call_function(node->finish, "(O)", items));
    return items;
}

/* The list's length counts only the items so far, so that Python code never finds a NULL in it. */
INLINE PyObject *list_with_room(Pos count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    if (list) Py_SET_SIZE(list, 0);
    return list;
}

INLINE int append(PyObject *list, Pos index, PyObject *item) {
    if (UNLIKELY(!item)) {
        within_index(shared.decode_error, index);
        Py_DECREF(list);
        return -1;
    }
    Py_SET_SIZE(list, (Py_ssize_t)index + 1);
    PyList_SET_ITEM(list, (Py_ssize_t)index, item);
    return 0;
}

INLINE PyObject *decode_elements(Region *region, Node *node, Span span, int depth) {
    Node *element = node->element;
    Pos size = element->size;
    if (node->gathers != (PyObject *)&PyList_Type)
        return finish_vector(node, gather_bytes(region, node, span.start, span.count * size));
    PyObject *list = list_with_room(span.count);
    if (!list) return NULL;
    for (Pos index = 0; index < span.count; index++) {
        PyObject *item =
            decode_field(region, element, element->kind, span.start + index * size, depth);
        if (append(list, index, item) < 0) return NULL;
    }
    return finish_vector(node, list);
}

/* A quick test on the decoded keys, unless a hook could have changed them. Only true is certain. */
static bool has_rising_keys(const Region *region, const Node *element, PyObject *items) {
    const Slot *key = element->ready && !element->finish ? element->key : NULL;
    if (!key || !key->storage || !keeps_order(region, key)) return false;
    PyObject *before = NULL, **item = PySequence_Fast_ITEMS(items);
    PyTypeObject *cls = element->cls;
    Py_ssize_t storage = key->storage;
    for (PyObject **end = item + Py_SIZE(items); item < end; item++) {
        PyObject *value = Py_IS_TYPE(*item, cls) ? STORAGE(*item, storage) : NULL;
        if (!value || (key->kind == KIND_STRING && !is_ascii_text(value))) return false;
        if (before
            && !(key->kind == KIND_STRING ? are_texts_in_order(before, value)
                                          : are_in_order(before, value)))
            return false;
        before = value;
    }
    return true;
}

static Py_NO_INLINE PyObject *decode_keyed(Region *region, Node *node, Span span, int depth) {
    PyObject *items = decode_elements(region, node, span, depth);
    if (!items || (PyList_CheckExact(items) && has_rising_keys(region, node->element, items)))
        return items;
    if (note_key_order(region, node, span) < 0) Py_CLEAR(items);
    return items;
}

/* Reads the vector that the offset at the position leads to. */
PyObject *decode_vector(Region *region, Node *node, Pos position, int depth) {
    Span span;
    if (open_vector(region, node, position, &span) < 0) return NULL;
    if (UNLIKELY(node->keyed) && region->trail) return decode_keyed(region, node, span, depth);
    return decode_elements(region, node, span, depth);
}

/* Takes over `value`. */
PyObject *wrap_member(const Node *node, const Slot *member, PyObject *value) {
    if (!node->cls) return value;
    PyObject *instance = node->cls->tp_alloc(node->cls, 0);
    if (!instance) {
        Py_DECREF(value);
        return NULL;
    }
    STORAGE(instance, node->value_storage) = value;
    STORAGE(instance, node->tag_storage) = Py_NewRef(member->name);
    return instance;
}

static COLD PyObject *decode_unknown_member(Region *region, Node *node, int64_t tag, Pos position) {
    PyObject *unknown =
        call_method(node->plan, "unknown", "(N)", integer_object(node->element->kind, tag));
    if (!unknown || !region->trail) return unknown;
    region->trail->is_lossy = true;
    PyObject *value = PyObject_GetAttrString(unknown, "value");
    if (!value || trail_add(region, value, NULL, position) < 0) Py_CLEAR(unknown);
    Py_XDECREF(value);
    return unknown;
}

static PyObject *decode_union(Region *region, Node *node, Pos tag_at, Pos position, int depth) {
    int64_t tag = load_tag(region, node, tag_at);
    if (!tag) Py_RETURN_NONE;
    if (node_prepare(node) < 0) return NULL;
    Slot *member = node_member(node, (uint64_t)tag);
    if (!member) return decode_unknown_member(region, node, tag, position);
    Pos target = find_member(region, member, position);
    if (member->is_inline) reach_to(region, target + member->size);
    PyObject *value = target < 0 ? NULL
                      : target   ? decode_content(region, member->node, target, depth)
                                 : Py_NewRef(Py_None);
    return value ? wrap_member(node, member, value) : fail_within(NULL, member->name);
}

static PyObject *decode_unions(Region *region, Node *node, Pos tags, Span values, int depth) {
    PyObject *list = list_with_room(values.count);
    if (!list) return NULL;
    for (Pos index = 0; index < values.count; index++) {
        Pos tag_at = tags + index * node->element->element->size;
        PyObject *item =
            decode_union(region, node->element, tag_at, values.start + index * OFFSET_SIZE, depth);
        if (append(list, index, item) < 0) return NULL;
    }
    return finish_vector(node, list);
}

static PyObject *decode_union_field(Region *region, const Slot *slot, Pos table, Pos tag_at,
                                    Pos position, int depth) {
    Node *node = slot->node;
    if (slot->kind == KIND_UNION) {
        if (require_tag(region, slot, table, tag_at) < 0) return NULL;
        return decode_union(region, node, tag_at, position, depth);
    }
    Pos tags;
    Span values;
    if (region_union_vectors(region, node->element, tag_at, position, &tags, &values) < 0)
        return NULL;
    if (charge(region, values.count * OFFSET_SIZE, position) < 0) return NULL;
    reach_to(region, tags + values.count * node->element->element->size);
    reach_to(region, values.start + values.count * OFFSET_SIZE);
    return decode_unions(region, node, tags, values, depth);
}

INLINE PyObject *new_record(const Node *node) {
    if (node->all_in_slots) return node->cls->tp_alloc(node->cls, 0);
    if (!node->cls) return PyDict_New();
    PyObject *nothing = PyTuple_New(0);
    PyObject *instance = nothing ? PyBaseObject_Type.tp_new(node->cls, nothing, NULL) : NULL;
    Py_XDECREF(nothing);
    return instance;
}

static int store_by_name(const Node *node, PyObject *record, const Slot *slot, PyObject *value) {
    int status = 0;
    if (node->cls) {
        status = PyObject_GenericSetAttr(record, slot->name, value);
    } else if (value != Py_None) {
        status = PyDict_SetItem(record, slot->name, value);
    }
    Py_DECREF(value);
    return status;
}

/* Takes over `value`, which may be NULL after a failure. */
INLINE int store(const Node *node, PyObject *record, const Slot *slot, PyObject *value) {
    if (UNLIKELY(!value)) return -1;
    if (!slot->storage) return store_by_name(node, record, slot, value);
    STORAGE(record, slot->storage) = value;
    return 0;
}

INLINE PyObject *finish_record(const Node *node, PyObject *record, Pos position) {
    if (node->is_hidden) PyObject_GC_UnTrack(record);
    if (node->finish && run_finisher(node, record, position) < 0) Py_CLEAR(record);
    return record;
}

static PyObject *decode_struct(Region *region, Node *node, Pos position, int depth) {
    PyObject *record = node_prepare(node) < 0 ? NULL : new_record(node);
    if (!record) return NULL;
    for (const Slot *slot = node->slots, *end = node->slots_end; slot < end; slot++) {
        Pos at = position + slot->offset;
        PyObject *value = IS_SCALAR(slot->kind)
                              ? decode_scalar(slot->node, slot->kind, region->data + at)
                              : decode_value(region, slot->node, at, depth);
        if (store(node, record, slot, value) < 0) return fail_within(record, slot->name);
    }
    return finish_record(node, record, position);
}

/* What must stay true, here and in the Python decoder:
 *
 * Fields are checked and read in the order of their ids, so both engines and the verifier meet the
 * same damage first. A union's tag is the slot just before its value. The table is charged to the
 * budget last, after its children and its validators. The record's unset slots are NULL, so it can
 * be freed at any point, and users' hooks get it only once it is complete. */
PyObject *decode_table(Region *region, Node *node, Pos table, int depth) {
    Vtable vtable;
    if (check_descent(region, table, depth) < 0 || node_prepare(node) < 0) return NULL;
    PyObject *record = find_vtable(region, table, &vtable) < 0 ? NULL : new_record(node);
    if (!record) return NULL;
    Pos work = table_cost(region, node), tag_at = 0;
    for (const Slot *slot = node->slots, *end = node->slots_end; slot < end; slot++) {
        Pos position = find_field(region, slot, table, vtable);
        if (UNLIKELY(position < 0)) return fail_within(record, slot->name);
        if (position) work += slot->size;
        if (position && slot->is_plain) {
            PyObject *value = decode_field(region, slot->node, slot->kind, position, depth + 1);
            if (UNLIKELY(!value)) return fail_within(record, slot->name);
            STORAGE(record, slot->storage) = value;
            continue;
        }
        if (slot->is_tag) {
            tag_at = position;
            if (node->cls) continue;
        }
        PyObject *value;
        if (slot->is_union && (position || tag_at)) {
            value = decode_union_field(region, slot, table, tag_at, position, depth + 1);
        } else if (position) {
            value = decode_value(region, slot->node, position, depth + 1);
        } else if (node->cls) {
            value = slot->make_default ? decode_default(slot, table) : Py_NewRef(slot->fallback);
        } else {
            continue;
        }
        if (store(node, record, slot, value) < 0) return fail_within(record, slot->name);
    }
    record = finish_record(node, record, table);
    if (record
        && (charge(region, work, table) < 0 || note_table(region, node, record, table, vtable) < 0))
        Py_CLEAR(record);
    return record;
}

static PyObject *decode_nested(Region *region, Node *node, Pos position, int depth) {
    Region inner;
    Pos root;
    if (region_nested(region, node, position, &inner, &root) < 0) return NULL;
    if (reach_over(region, inner.base, inner.end - inner.base) < 0) return NULL;
    inner.nearest = root;
    inner.farthest = 0;
    PyObject *result = decode_table(&inner, node->element, root, depth);
    region->budget = inner.budget;
    if (region->trail
        && !(only_zeros(inner.data, inner.base + OFFSET_SIZE + IDENTIFIER_SIZE, inner.nearest)
             && only_zeros(inner.data, inner.farthest, inner.end)))
        region->trail->is_lossy = true;
    return result;
}

/* Reads the value that starts at the position. */
PyObject *decode_content(Region *region, Node *node, Pos position, int depth) {
    switch (node->kind) {
    case KIND_TABLE: return decode_table(region, node, position, depth);
    case KIND_STRUCT: return decode_struct(region, node, position, depth);
    case KIND_STRING: return decode_string(region, position);
    case KIND_NESTED: return decode_nested(region, node, position, depth);
    case KIND_ADAPTED:
        return from_wire(node, decode_content(region, node->element, position, depth), position);
    default: return decode_elements(region, node, (Span){position, node->length}, depth);
    }
}

/* Decodes what may be a dict or an inner list, which `note_container` may have to know. */
static Py_NO_INLINE PyObject *decode_noted(Region *region, Node *node, Pos position, int depth) {
    const Trail *trail = region->trail;
    size_t before = trail ? trail->nameless_unknowns : 0;
    PyObject *value =
        IS_CONTAINER(node->form)
            ? decode_container(region, node, position, depth)
            : from_wire(node, decode_value(region, node->element, position, depth), position);
    if (trail && UNLIKELY(trail->nameless_unknowns != before) && value
        && note_container(region, node, value, position) < 0)
        Py_CLEAR(value);
    return value;
}

PyObject *decode_adapted(Region *region, Node *node, Pos position, int depth) {
    if (IS_CONTAINER(node->form) || (!node->form && node->element->kind == KIND_VECTOR))
        return decode_noted(region, node, position, depth);
    PyObject *value =
        node->form && node->is_inline ? read_standard(node, region->data + position) : NULL;
    if (value) return value;
    PyObject *stored = decode_value(region, node->element, position, depth);
    if (node->form != FORM_DECIMAL || !stored || !is_plain_decimal(stored))
        return from_wire(node, stored, position);
    PyTypeObject *cls = Py_TYPE(node->zero);
    /* Some builds of Python have only the `Decimal` that is written in Python. */
    if (!PyType_HasFeature(cls, Py_TPFLAGS_IMMUTABLETYPE)) resume_collector();
    Py_SETREF(stored, PyObject_CallOneArg((PyObject *)cls, stored));
    return stored;
}

/* Reads a field or an element. The position holds the value if it is inline, or else its offset. */
PyObject *decode_value(Region *region, Node *node, Pos position, int depth) {
    if (IS_SCALAR(node->kind)) return decode_scalar(node, node->kind, region->data + position);
    if (node->kind == KIND_VECTOR) return decode_vector(region, node, position, depth);
    if (node->kind == KIND_ADAPTED) return decode_adapted(region, node, position, depth);
    if (!node->is_inline && (position = follow(region, position, node->far)) < 0) return NULL;
    return decode_content(region, node, position, depth);
}

PyObject *decode_located(Region *region, const Place *place) {
    Node *node = place->node, *element = node->element;
    if (node->kind == KIND_TABLE) return decode_table(region, node, place->position, place->depth);
    if (node->kind == KIND_STRUCT) {
        if (require(region, "struct", place->position, node->size, 1) < 0) return NULL;
        return decode_struct(region, node, place->position, place->depth);
    }
    Span span = {place->position, place->length};
    if (require(region, "vector", span.start, span.count * element->size, 1) < 0) return NULL;
    if (element->kind != KIND_UNION) return decode_elements(region, node, span, place->depth);
    if (require(region, "vector", place->tags, span.count * element->element->size, 1) < 0)
        return NULL;
    return decode_unions(region, node, place->tags, span, place->depth);
}

PyObject *decode_place(Region *region, PyObject *source, const Place *place) {
    return decode_from(region, source, place, false);
}
