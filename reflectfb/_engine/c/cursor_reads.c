/* One read through a view: the twin of `_Access` in ../python/cursors.py. */
#include "cursors.h"
#include "scalars.h"
#include "trail.h"

typedef struct {
    Region region;
    Cursor *parent;
    PyObject *name, *member;
    Pos index;
    int depth;
} Access;

static Cursor *new_cursor(const Place *place) {
    Kind kind = place->node->kind;
    PyTypeObject *cls = record_view_class;
    if (kind == KIND_VECTOR || kind == KIND_ARRAY) cls = vector_view_class;
    Cursor *cursor = (Cursor *)cls->tp_alloc(cls, 0);
    if (cursor) cursor->place = *place;
    return cursor;
}

PyObject *view_place(PyObject *source, const Place *place, const ReadOptions *options) {
    Region region;
    Py_buffer held;
    Vtable vtable;
    if (region_open(&region, &held, source, place, options) < 0) return NULL;
    int status = find_vtable(&region, place->position, &vtable);
    region_close(&held);
    Cursor *root = status < 0 ? NULL : new_cursor(place);
    if (!root) return NULL;
    root->root = root;
    root->source = Py_NewRef(source);
    root->options = *options;
    Py_INCREF(options->tuple);
    Py_INCREF(place->node);
    return (PyObject *)root;
}

static PyObject *child(const Access *access, Node *node, Span span, Pos tags) {
    const Place *outer = &access->parent->place;
    /* Only a nested buffer fixes the end; otherwise it follows the buffer's current length. */
    Pos end = access->region.base == outer->base ? outer->end : access->region.end;
    Cursor *cursor = new_cursor(
        &(Place){node, access->region.base, end, span.start, span.count, tags, access->depth});
    if (!cursor) return NULL;
    cursor->parent = (Cursor *)Py_NewRef(access->parent);
    cursor->root = access->parent->root;
    cursor->name = access->name;
    cursor->index = access->index;
    cursor->member = access->member;
    return (PyObject *)cursor;
}

static PyObject *read_content(Access *access, Node *node, Pos position) {
    Region *region = &access->region, outer;
    Span span = {position, node->length};
    switch (node->kind) {
    case KIND_STRING: return decode_string(region, position);
    case KIND_ADAPTED: return decode_content(region, node, position, access->depth);
    case KIND_NESTED:
        outer = *region;
        if (region_nested(&outer, node, position, region, &position) < 0) return NULL;
        return read_content(access, node->element, position);
    case KIND_VECTOR:
        if (find_vector(region, "vector", position, node->element->size, node->count_size, &span)
            < 0)
            return NULL;
        break;
    case KIND_TABLE:
        if (check_depth(region, position, access->depth) < 0) return NULL;
        if (require(region, "table", position, OFFSET_SIZE, OFFSET_SIZE) < 0) return NULL;
        break;
    default: break;
    }
    return child(access, node, span, 0);
}

INLINE PyObject *read_stored(Access *access, Node *node, Pos position) {
    if (!node->is_inline && (position = follow(&access->region, position, node->far)) < 0)
        return NULL;
    return read_content(access, node, position);
}

/* Dicts and inner lists stay lazy, in a wrapper from _views. Other adapted values are decoded. */
static PyObject *read_adapted(Access *access, Node *node, Pos position) {
    bool may_be_lazy = node->element->kind == KIND_VECTOR || node->element->kind == KIND_TABLE;
    PyObject *wrap =
        may_be_lazy ? call_method((PyObject *)record_view_class, "_fb_wrapper", "(O)", node->plan)
                    : Py_NewRef(Py_None);
    if (!wrap) return NULL;
    PyObject *value;
    if (wrap == Py_None) {
        value = decode_value(&access->region, node, position, access->depth);
        if (!value) region_explain_recursion(access->parent->place.position);
    } else if ((value = read_stored(access, node->element, position))) {
        Py_SETREF(value, PyObject_CallOneArg(wrap, value));
    }
    Py_DECREF(wrap);
    return value;
}

INLINE PyObject *read_value(Access *access, Node *node, Pos position) {
    if (IS_SCALAR(node->kind))
        return decode_scalar(node, node->kind, access->region.data + position);
    return node->kind == KIND_ADAPTED ? read_adapted(access, node, position)
                                      : read_stored(access, node, position);
}

static PyObject *read_union(Access *access, Node *node, Pos tag_at, Pos position) {
    int64_t tag = load_tag(&access->region, node, tag_at);
    if (!tag) Py_RETURN_NONE;
    if (node_prepare(node) < 0) return NULL;
    Slot *member = node_member(node, (uint64_t)tag);
    if (!member)
        return call_method(node->plan, "unknown", "(N)", integer_object(node->element->kind, tag));
    access->member = member->name;
    Pos target = find_member(&access->region, member, position);
    PyObject *value = target < 0 ? NULL
                      : target   ? read_content(access, member->node, target)
                                 : Py_NewRef(Py_None);
    return value ? wrap_member(node, member, value) : NULL;
}

static PyObject *read_union_field(Access *access, const Slot *slot, Pos table, Vtable vtable) {
    Region *region = &access->region;
    Pos tag_at = find_field(region, slot - 1, table, vtable), tags;
    Pos position = tag_at < 0 ? -1 : find_field(region, slot, table, vtable);
    Span values;
    if (position < 0) return NULL;
    if (!position && !tag_at) return decode_default(slot, table);
    if (slot->kind == KIND_UNION) {
        if (require_tag(region, slot, table, tag_at) < 0) return NULL;
        return read_union(access, slot->node, tag_at, position);
    }
    if (region_union_vectors(region, slot->node->element, tag_at, position, &tags, &values) < 0)
        return NULL;
    return child(access, slot->node, values, tags);
}

INLINE PyObject *read_slot(Access *access, const Place *place, const Slot *slot) {
    Region *region = &access->region;
    Vtable vtable;
    if (place->node->kind == KIND_STRUCT) {
        if (require(region, "struct", place->position, place->node->size, 1) < 0) return NULL;
        return read_value(access, slot->node, place->position + slot->offset);
    }
    access->depth++;
    if (find_vtable(region, place->position, &vtable) < 0) return NULL;
    if (slot->is_union) return read_union_field(access, slot, place->position, vtable);
    Pos position = find_field(region, slot, place->position, vtable);
    if (position < 0) return NULL;
    return position ? read_value(access, slot->node, position)
                    : decode_default(slot, place->position);
}

INLINE PyObject *read_item(Access *access, const Place *place) {
    Node *element = place->node->element;
    Pos position = place->position + access->index * element->size;
    if (require(&access->region, "vector", position, element->size, 1) < 0) return NULL;
    if (element->kind != KIND_UNION) return read_value(access, element, position);
    Pos tag_at = place->tags + access->index * element->element->size;
    if (require(&access->region, "vector", tag_at, element->element->size, 1) < 0) return NULL;
    return read_union(access, element, tag_at, position);
}

static void add_step(PyObject *name, Pos index, PyObject *member) {
    if (member) within_name(shared.decode_error, member);
    name ? within_name(shared.decode_error, name) : within_index(shared.decode_error, index);
}

/* Puts the path of a view before that of the current error. Returns NULL. */
static COLD PyObject *blame(const Cursor *cursor) {
    for (; cursor->parent; cursor = cursor->parent)
        add_step(cursor->name, cursor->index, cursor->member);
    return NULL;
}

/* The buffer is held only during one read, so that its owner can resize or close it. */
INLINE int open_under(const Cursor *cursor, Region *region, Py_buffer *held) {
    return region_open(region, held, cursor->root->source, &cursor->place, &cursor->root->options);
}

INLINE PyObject *read_through(Cursor *cursor, const Slot *slot, Pos index) {
    Access access;
    Py_buffer held;
    PyObject *result = NULL;
    access.parent = cursor;
    access.name = slot ? slot->name : NULL;
    access.member = NULL;
    access.index = index;
    access.depth = cursor->place.depth;
    if (open_under(cursor, &access.region, &held) == 0) {
        result =
            slot ? read_slot(&access, &cursor->place, slot) : read_item(&access, &cursor->place);
        region_close(&held);
    }
    if (result) return result;
    add_step(access.name, access.index, access.member);
    return blame(cursor);
}

PyObject *read_field(Cursor *cursor, const Slot *slot) { return read_through(cursor, slot, 0); }

PyObject *read_element(Cursor *cursor, Pos index) { return read_through(cursor, NULL, index); }

/* 1 if the field is stored, 0 if not. A union is stored if its tag is, and is not NONE. */
static int is_stored(const Region *region, const Place *place, const Slot *slot) {
    Vtable vtable;
    if (place->node->kind == KIND_STRUCT)
        return require(region, "struct", place->position, place->node->size, 1) < 0 ? -1 : 1;
    if (find_vtable(region, place->position, &vtable) < 0) return -1;
    bool is_union = slot->kind == KIND_UNION;
    Slot sought = is_union ? slot[-1] : *slot;
    sought.required = false;
    Pos position = find_field(region, &sought, place->position, vtable);
    if (position < 0) return -1;
    return is_union ? load_tag(region, slot->node, position) != 0 : position != 0;
}

PyObject *read_presence(Cursor *cursor, const Slot *slot) {
    Region region;
    Py_buffer held;
    int status = open_under(cursor, &region, &held);
    if (status == 0) {
        status = is_stored(&region, &cursor->place, slot);
        region_close(&held);
    }
    if (status >= 0) return PyBool_FromLong(status);
    add_step(slot->name, 0, NULL);
    return blame(cursor);
}

PyObject *read_extent(Cursor *cursor, PyObject *Py_UNUSED(ignored)) {
    const Place *place = &cursor->place;
    Region region;
    Py_buffer held;
    if (open_under(cursor, &region, &held) < 0) return blame(cursor);
    Pos size = place->length * place->node->element->size;
    int status = require(&region, "vector", place->position, size, 1);
    region_close(&held);
    if (status < 0) return blame(cursor);
    return Py_BuildValue("(OLL)", cursor->root->source, place->position, place->length);
}

PyObject *read_key_order(Cursor *cursor, PyObject *Py_UNUSED(ignored)) {
    const Place *place = &cursor->place;
    Region region;
    Py_buffer held;
    if (open_under(cursor, &region, &held) < 0) return NULL;
    Span span = {place->position, place->length};
    int status = require(&region, "vector", span.start, span.count * place->node->element->size, 1);
    if (status == 0) status = is_in_key_order(&region, place->node, span);
    region_close(&held);
    return status < 0 ? NULL : PyBool_FromLong(status);
}

PyObject *read_whole(Cursor *cursor, PyObject *Py_UNUSED(ignored)) {
    Region region;
    Py_buffer held;
    if (open_under(cursor, &region, &held) < 0) return blame(cursor);
    PyObject *value = decode_place(&region, cursor->root->source, &cursor->place);
    region_close(&held);
    return value ? value : blame(cursor);
}

/* `read_whole`, but a root keeps what `decode` would. */
PyObject *read_as_root(Cursor *cursor, PyObject *ignored) {
    const Place *place = &cursor->place;
    if (place->depth || place->node->kind != KIND_TABLE) return read_whole(cursor, ignored);
    Region region;
    Py_buffer held;
    if (open_under(cursor, &region, &held) < 0) return NULL;
    /* Only a size prefix fixes the end. Python then finds the prefix's width. */
    RootReading reading = {.source = cursor->root->source,
                           .keep = place->end == LLONG_MAX ? NULL : shared.source_to_keep,
                           .is_writable = held.obj && !held.readonly};
    PyObject *value = decode_root(&region, place, &reading);
    region_close(&held);
    return value;
}
