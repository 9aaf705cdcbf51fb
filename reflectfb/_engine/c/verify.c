/* Makes the checks of decoding and builds nothing: the twin of ../python/verifier.py. */
#include "trail.h"
#include "utf8.h"

typedef struct {
    Region region;
    Pos nearest, farthest, alignment;
    uint64_t call;     /* Tells this call's CheckedMaps from those of earlier calls. */
    PyObject *unknown; /* An `UnknownFields`. If it is NULL, finding one is `give_up`. */
    Py_ssize_t found;  /* How many things `unknown` has noted. */
} Verifier;

static int verify_table(Verifier *verifier, Node *node, Pos table, int depth);
static int verify_content(Verifier *verifier, Node *node, Pos position, int depth);

INLINE void reach(Verifier *verifier, Pos end) {
    verifier->farthest = Py_MAX(verifier->farthest, end);
}

INLINE void meet(Verifier *verifier, Pos alignment) {
    verifier->alignment = Py_MAX(verifier->alignment, alignment);
}

/* Takes over the result of a method of `unknown`, and returns it as a number. */
static Pos after_unknown(Verifier *verifier, PyObject *result) {
    PyObject *found = result ? PyObject_GetAttrString(verifier->unknown, "found") : NULL;
    Pos number = !found ? -1 : result == Py_None ? 0 : PyLong_AsLongLong(result);
    if (found) verifier->found = PyObject_Length(found);
    Py_XDECREF(found);
    Py_XDECREF(result);
    return number;
}

static COLD int give_up(void) {
    PyErr_SetNone(PyExc_NotImplementedError);
    return -1;
}

static COLD int add_step(Verifier *verifier, int status, Py_ssize_t first, PyObject *name,
                         Pos index) {
    if (status < 0) {
        name ? within_name(shared.decode_error, name) : within_index(shared.decode_error, index);
        return -1;
    }
    PyObject *done = name ? call_method(verifier->unknown, "place_within", "(nO)", first, name)
                          : call_method(verifier->unknown, "place_within", "(nL)", first, index);
    Py_XDECREF(done);
    return done ? 0 : -1;
}

/* After a check of a field or an element: adds its step to the paths of what the check found. */
INLINE int within(Verifier *verifier, int status, Py_ssize_t first, PyObject *name, Pos index) {
    bool is_eventful = status < 0 || verifier->found > first;
    return UNLIKELY(is_eventful) ? add_step(verifier, status, first, name, index) : 0;
}

static Py_NO_INLINE int verify_wide_text(const Region *region, Span text) {
    if (is_utf8(region->data + text.start, text.count)) return 0;
    PyObject *decoded = region_decode_text(region, text);
    Py_XDECREF(decoded);
    return decoded ? 0 : -1;
}

/* The position after the string. `region` is the verifier's, or a copy of it. */
INLINE Pos check_string(const Verifier *verifier, Region *region, Pos position) {
    Span text;
    if (find_string(region, position, &text) < 0) return -1;
    bool is_wide = !is_ascii(region->data + text.start, text.count);
    if (UNLIKELY(is_wide) && verify_wide_text(&verifier->region, text) < 0) return -1;
    return text.start + text.count + 1;
}

INLINE int verify_string(Verifier *verifier, Pos position) {
    Pos end = check_string(verifier, &verifier->region, position);
    if (end < 0) return -1;
    reach(verifier, end);
    return 0;
}

/* Strings hold no unknown fields, so this loop can keep its state in registers. */
static Py_NO_INLINE int verify_strings(Verifier *verifier, Span span) {
    Region region = verifier->region;
    Pos farthest = verifier->farthest;
    for (Pos at = span.start, stop = at + span.count * OFFSET_SIZE; at < stop; at += OFFSET_SIZE) {
        Pos target = follow(&region, at, false);
        Pos end = target < 0 ? -1 : check_string(verifier, &region, target);
        if (end < 0) {
            within_index(shared.decode_error, (at - span.start) / OFFSET_SIZE);
            return -1;
        }
        farthest = Py_MAX(farthest, end);
    }
    verifier->region.budget = region.budget;
    verifier->farthest = farthest;
    return 0;
}

INLINE int find_elements(Verifier *verifier, const Node *node, Pos position, Span *span) {
    Pos size = node->element->size;
    if (find_vector(&verifier->region, "vector", position, size, node->count_size, span) < 0)
        return -1;
    reach(verifier, span->start + span->count * size);
    if (UNLIKELY(node->content_alignment > verifier->alignment) && span->count)
        meet(verifier, node->content_alignment);
    return charge(&verifier->region, span->count * size, position);
}

/* Checks what the offset at the position leads to. */
INLINE int verify_offset(Verifier *verifier, Node *node, Kind kind, Pos position, int depth) {
    Pos target = follow(&verifier->region, position, node->far);
    Span span;
    if (target < 0) return -1;
    if (kind == KIND_STRING) return verify_string(verifier, target);
    if (kind == KIND_TABLE) return verify_table(verifier, node, target, depth);
    if (kind == KIND_VECTOR && node->element->is_inline)
        return find_elements(verifier, node, target, &span);
    return verify_content(verifier, node, target, depth);
}

static int verify_vector(Verifier *verifier, Node *node, Pos position, int depth) {
    Node *element = node->element;
    Span span;
    if (find_elements(verifier, node, position, &span) < 0) return -1;
    if (element->is_inline) return 0;
    if (element->kind == KIND_STRING) return verify_strings(verifier, span);
    for (Pos index = 0; index < span.count; index++) {
        Py_ssize_t first = verifier->found;
        int status = verify_offset(verifier, element, element->kind,
                                   span.start + index * OFFSET_SIZE, depth);
        if (within(verifier, status, first, NULL, index) < 0) return -1;
    }
    return 0;
}

static COLD int note_nested_extras(Verifier *verifier, const Node *node, Extent extent) {
    if (!verifier->unknown) return give_up();
    PyObject *result = call_method(verifier->unknown, "around_nested", "(OLL(LLL))", node->plan,
                                   verifier->region.base, verifier->region.end, extent.end,
                                   extent.alignment, extent.start);
    return (int)after_unknown(verifier, result);
}

static int verify_nested(Verifier *verifier, Node *node, Pos position, int depth) {
    Region outer = verifier->region;
    Pos root;
    if (region_nested(&outer, node, position, &verifier->region, &root) < 0) return -1;
    const Region *inner = &verifier->region;
    Pos nearest = verifier->nearest, farthest = Py_MAX(verifier->farthest, inner->end);
    verifier->nearest = root;
    verifier->farthest = 0;
    int status = verify_table(verifier, node->element, root, depth);
    Extent extent = {verifier->nearest, verifier->farthest, verifier->alignment};
    if (status == 0 && !fills_region(inner, inner->base, extent))
        status = note_nested_extras(verifier, node, extent);
    verifier->nearest = nearest;
    verifier->farthest = farthest;
    meet(verifier, node->content_alignment);
    outer.budget = verifier->region.budget;
    verifier->region = outer;
    return status;
}

static int verify_content(Verifier *verifier, Node *node, Pos position, int depth) {
    switch (node->kind) {
    case KIND_ADAPTED: return verify_content(verifier, node->element, position, depth);
    case KIND_TABLE: return verify_table(verifier, node, position, depth);
    case KIND_VECTOR: return verify_vector(verifier, node, position, depth);
    case KIND_NESTED: return verify_nested(verifier, node, position, depth);
    case KIND_STRING: return verify_string(verifier, position);
    default:
        meet(verifier, node->alignment);
        reach(verifier, position + node->size);
        return 0;
    }
}

static int verify_union(Verifier *verifier, Node *node, Pos tag_at, Pos position, int depth) {
    int64_t tag = load_tag(&verifier->region, node, tag_at);
    if (!tag) return 0;
    if (node_prepare(node) < 0) return -1;
    Slot *member = node_member(node, (uint64_t)tag);
    if (!member) {
        if (!verifier->unknown) return give_up();
        return (int)after_unknown(
            verifier, call_method(verifier->unknown, "unknown_member", "(ONL)", node->plan,
                                  integer_object(node->element->kind, tag), tag_at));
    }
    Py_ssize_t first = verifier->found;
    Pos target = find_member(&verifier->region, member, position);
    int status = target > 0 ? verify_content(verifier, member->node, target, depth) : (int)target;
    return within(verifier, status, first, member->name, 0);
}

static int verify_union_field(Verifier *verifier, const Slot *slot, Pos table, Pos tag_at,
                              Pos position, int depth) {
    Region *region = &verifier->region;
    if (slot->kind == KIND_UNION) {
        if (require_tag(region, slot, table, tag_at) < 0) return -1;
        return verify_union(verifier, slot->node, tag_at, position, depth);
    }
    Node *node = slot->node->element;
    Pos tags, tag_size = node->element->size;
    Span values;
    if (region_union_vectors(region, node, tag_at, position, &tags, &values) < 0) return -1;
    if (charge(region, values.count * OFFSET_SIZE, position) < 0) return -1;
    reach(verifier,
          Py_MAX(tags + values.count * tag_size, values.start + values.count * OFFSET_SIZE));
    for (Pos index = 0; index < values.count; index++) {
        Py_ssize_t first = verifier->found;
        int status = verify_union(verifier, node, tags + index * tag_size,
                                  values.start + index * OFFSET_SIZE, depth);
        if (within(verifier, status, first, NULL, index) < 0) return -1;
    }
    return 0;
}

/* Looks for unknown fields, and returns the work done. */
static COLD Pos scan_vtable(Verifier *verifier, const Node *node, Pos table, Vtable vtable) {
    if (!verifier->unknown)
        return has_unknown_field(&verifier->region, node, vtable) ? give_up() : vtable.size;
    return after_unknown(verifier, call_method(verifier->unknown, "scan_vtable", "(OLLL)",
                                               node->plan, table, vtable.position, vtable.size));
}

/* Checks fields, and adds their sizes to `map`. With `only_offsets`, it skips inline fields. */
INLINE int verify_fields(Verifier *verifier, const Node *node, Pos table, Vtable vtable, int depth,
                         bool only_offsets, CheckedMap *map) {
    Pos tag_at = 0;
    const Slot *slot = only_offsets ? node->first_offset : node->slots;
    for (; slot < node->slots_end; slot = only_offsets ? slot->next_offset : slot + 1) {
        Pos position = find_field(&verifier->region, slot, table, vtable);
        if (UNLIKELY(position < 0)) {
            within_name(shared.decode_error, slot->name);
            return -1;
        }
        if (position && !only_offsets) {
            meet(verifier, slot->alignment);
            map->work += slot->size;
            map->extent = Py_MAX(map->extent, position - table + slot->size);
        }
        if (slot->is_tag) {
            tag_at = position;
            continue;
        }
        bool is_stored_offset = position && (only_offsets || !slot->is_inline);
        bool is_tagged_union = slot->is_union && tag_at;
        if (!is_stored_offset && !is_tagged_union) continue;
        Py_ssize_t first = verifier->found;
        int status = slot->is_union
                         ? verify_union_field(verifier, slot, table, tag_at, position, depth)
                         : verify_offset(verifier, slot->node, slot->kind, position, depth);
        if (within(verifier, status, first, slot->name, 0) < 0) return -1;
    }
    return 0;
}

/* A table whose vtable is new to this call, or at another misalignment. */
static Py_NO_INLINE int verify_new_vtable(Verifier *verifier, const Node *node, Pos table,
                                          Vtable vtable, int depth, CheckedMap *map) {
    const uint8_t *entries = verifier->region.data + vtable.position;
    Pos stated = vtable.size >= VTABLE_HEADER_SIZE ? load_u16(entries + 2) : 0;
    Pos scanned =
        UNLIKELY(vtable.size > node->known_size) ? scan_vtable(verifier, node, table, vtable) : 0;
    if (scanned < 0 || verify_fields(verifier, node, table, vtable, depth, false, map) < 0)
        return -1;
    map->extent = Py_MAX(map->extent, stated);
    reach(verifier,
          Py_MAX(Py_MIN(table + map->extent, verifier->region.end), vtable.position + vtable.size));
    return charge(&verifier->region, map->work + scanned, table);
}

/* What must stay true, here and in the Python verifier:
 *
 * It refuses what the decoder refuses, with the same error, so it makes the same checks in the same
 * order and charges the same amounts. Whether inline fields are aligned depends only on the vtable
 * and on the table's misalignment, so a CheckedMap lets later tables skip those fields. Offsets are
 * followed for every table, and are checked again, as the buffer may have changed. */
static int verify_table(Verifier *verifier, Node *node, Pos table, int depth) {
    Region *region = &verifier->region;
    Vtable vtable;
    if (check_descent(region, table, depth) < 0 || find_vtable(region, table, &vtable) < 0)
        return -1;
    if (node_prepare(node) < 0) return -1;
    /* Offsets point forward, so only a vtable can lie before the root. */
    verifier->nearest = Py_MIN(verifier->nearest, vtable.position);
    Pos key = vtable.position * 32 + ((table - region->base) & (node->widest_alignment - 1));
    size_t place = ((uint64_t)key * GOLDEN_RATIO >> 40) % CACHED_CHECKED_MAPS;
    Maps *maps = maps_of(node);
    if (!maps) return -1;
    const CheckedMap *known = &maps->checked[place];
    bool is_checked = known->call == verifier->call && known->key == key;
    if (!is_checked || table + known->extent > region->end) {
        CheckedMap map = {verifier->call, key, OFFSET_SIZE, table_cost(region, node)};
        if (verify_new_vtable(verifier, node, table, vtable, depth + 1, &map) < 0
            || !(maps = maps_of(node)))
            return -1;
        maps->checked[place] = map;
        return 0;
    }
    Pos work = known->work;
    reach(verifier, Py_MAX(table + known->extent, vtable.position + vtable.size));
    if (verify_fields(verifier, node, table, vtable, depth + 1, true, NULL) < 0) return -1;
    return charge(region, work, table);
}

/* Without `unknown`, only success can be trusted. An unknown field or member is then a
 * NotImplementedError, and a long vtable may be charged more than once. */
int verify_place(const Region *region, const Place *place, PyObject *unknown, Extent *extent) {
    static PER_THREAD uint64_t calls_so_far;
    Verifier verifier = {.region = *region,
                         .nearest = place->position,
                         .alignment = OFFSET_SIZE,
                         .call = ++calls_so_far,
                         .unknown = unknown};
    int status = verify_table(&verifier, place->node, place->position, place->depth);
    if (status < 0) region_explain_recursion(place->position);
    *extent = (Extent){verifier.nearest, verifier.farthest, verifier.alignment};
    return status;
}
