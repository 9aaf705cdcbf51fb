/* The quick way to write a root back: the twin of ../python/patch.py, which says when it is safe.
 *
 * A function here declines by returning -1 with no exception set. */
#include "compare.h"

#include "origins.h"
#include "trail.h"

#define LARGEST_PATCHED (1 << 24)
#define MOST_CLEARED 255
#define DECLINED (-1)

/* Reads from the source, and writes to `out`. That is a `bytes` object that nobody else has. */
typedef struct {
    PyObject *out;
    const WriteOptions *options;
    bool may_grow, is_document, root_may_gain;
    Growable changed;
    Pos cleared;
} Patcher;

static int patch_table(Patcher *self, Region *region, Node *node, PyObject *record, Pos table,
                       PyObject *changes, int depth);

INLINE uint8_t *out_at(const Patcher *self, Pos position) {
    return (uint8_t *)PyBytes_AS_STRING(self->out) + position;
}

/* The new bytes are zeros. */
static int grow_to(Patcher *self, Pos size) {
    Pos old_size = PyBytes_GET_SIZE(self->out);
    if (size > LARGEST_PAYLOAD || _PyBytes_Resize(&self->out, (Py_ssize_t)size) < 0) return -1;
    memset(out_at(self, old_size), 0, (size_t)(size - old_size));
    return 0;
}

static int overwrite(Patcher *self, Node *node, const void *packed, Pos position, Pos size) {
    uint8_t *target = out_at(self, position);
    return inline_differs(node, packed, target, size, target) < 0 ? -1 : 0;
}

static int zero(Patcher *self, Pos start, Pos size) {
    if ((self->cleared += size) > MOST_CLEARED) return DECLINED;
    memset(out_at(self, start), 0, (size_t)size);
    return 0;
}

/* Zeroes an object and all that it leads to, if the schema describes all of that. */
static int clear(Patcher *self, Region *region, Node *node, Pos position, int depth) {
    if (position < 0 || positions_add(&self->changed, position) < 0) return -1;
    if ((node = stored_node(node))->far) return DECLINED;
    if (node->kind == KIND_STRING) {
        Span text;
        if (find_string(region, position, &text) < 0) return -1;
        return zero(self, position, OFFSET_SIZE + text.count + 1);
    }
    if (node->kind == KIND_VECTOR) {
        Node *element = node->element;
        Span span;
        if (find_vector(region, "vector", position, element->size, OFFSET_SIZE, &span) < 0
            || zero(self, position, OFFSET_SIZE + span.count * element->size) < 0)
            return -1;
        for (Pos index = 0; !element->is_inline && index < span.count; index++) {
            Pos target = follow(region, span.start + index * OFFSET_SIZE, false);
            if (clear(self, region, element, target, depth) < 0) return -1;
        }
        return 0;
    }
    Vtable vtable;
    if (node->kind != KIND_TABLE || node_prepare(node) < 0
        || check_descent(region, position, depth) < 0 || find_vtable(region, position, &vtable) < 0
        || may_have_unknown_field(region, node, vtable) || zero(self, position, OFFSET_SIZE) < 0)
        return -1;
    for (const Slot *slot = node->slots; slot < node->slots_end; slot++) {
        Pos at = find_field(region, slot, position, vtable);
        if (!at) continue;
        if (at < 0 || slot->is_tag || slot->is_union || zero(self, at, slot->size) < 0) return -1;
        if (!slot->is_inline
            && clear(self, region, slot->node, follow(region, at, false), depth + 1) < 0)
            return -1;
    }
    return 0;
}

/* Puts what `output` holds after the data, and makes the offset at `position` lead to it. If there
 * is an `alignment`, it is a vector, whose elements get that alignment. */
static int append(Patcher *self, const Output *output, Pos distance, Pos position, Pos alignment) {
    Pos aligned = alignment ? OFFSET_SIZE : output->size;
    Pos start = PyBytes_GET_SIZE(self->out) + aligned;
    Pos end = round_up(start, Py_MAX(alignment, output->alignment)) - aligned + output->size;
    if (grow_to(self, end) < 0) return -1;
    output_copy_near(output, (char *)out_at(self, end));
    store_bits(out_at(self, position), (uint64_t)(end - distance - position), OFFSET_SIZE);
    return 0;
}

/* Writes `value` for the object at `old`, whose offset is at `position`. */
static int replace(Patcher *self, Region *region, Node *node, PyObject *value, Pos position,
                   Pos old, int depth) {
    if (node->far || (node->kind == KIND_VECTOR && is_keyed(node))) return DECLINED;
    /* Text that a handler replaced in reading would be written in place of its stored bytes. */
    if (node->kind != KIND_STRING && strcmp(region->options->errors, "strict") != 0)
        return DECLINED;
    if (node->kind == KIND_VECTOR && node->element->kind == KIND_ADAPTED) return DECLINED;
    Pos alignment = 0, before = self->cleared;
    if (node->kind == KIND_VECTOR && node->element->is_inline) {
        Span span;
        Payload packed;
        if (find_vector(region, "vector", old, node->element->size, OFFSET_SIZE, &span) < 0
            || !packed_elements(node, value, &packed))
            return -1;
        bool fits = packed.size == span.count * node->element->size;
        int status =
            fits ? overwrite(self, node->element, packed.data, span.start, packed.size) : 0;
        Py_DECREF(packed.owner);
        if (fits) return status;
        /* Only integers are sure to be written with the bits that they were read from. */
        if (node->element->kind == KIND_BOOL || node->element->kind > KIND_UINT64) return DECLINED;
        /* A reader may rely on an alignment that the schema does not state. */
        alignment = Py_MIN(span.start & -span.start, ALWAYS_KEPT_ALIGNMENT);
    }
    if (clear(self, region, node, old, depth) < 0) return -1;
    Output output;
    output_start(&output, self->options);
    Pos distance = write_value(&output, node, value, depth);
    int status = distance == FAILED || output.far_size ? -1 : 0;
    Pos size = status == 0 && node->kind == KIND_STRING
                   ? OFFSET_SIZE + (Pos)load_u32(output.head) + 1
                   : LLONG_MAX;
    if (size <= self->cleared - before) {
        memcpy(out_at(self, old), output.head, (size_t)size);
        self->cleared -= size;
    } else if (status == 0) {
        status = region->base || !self->may_grow
                     ? DECLINED
                     : append(self, &output, distance, position, alignment);
    }
    output_release(&output);
    return status;
}

static int patch_value(Patcher *self, Region *region, Node *node, PyObject *value, Pos position,
                       PyObject *change, int depth);

static int patch_elements(Patcher *self, Region *region, Node *node, PyObject *value, Pos vector,
                          PyObject *changes, int depth) {
    Span span;
    if (find_vector(region, "vector", vector, OFFSET_SIZE, node->count_size, &span) < 0) return -1;
    PyObject *items = elements_of(node, value), *key, *change;
    int status = items && Py_SIZE(items) == span.count ? 0 : -1;
    for (Py_ssize_t at = 0; status == 0 && PyDict_Next(changes, &at, &key, &change);) {
        Pos index = as_position(key);
        if (index < 0 || index >= span.count) break;
        PyObject *item = element_at(items, index);
        Py_INCREF(change);
        status = patch_value(self, region, node->element, item, span.start + index * OFFSET_SIZE,
                             change, depth);
        Py_DECREF(change);
        Py_DECREF(item);
    }
    Py_XDECREF(items);
    return status;
}

static int patch_value(Patcher *self, Region *region, Node *node, PyObject *value, Pos position,
                       PyObject *change, int depth) {
    bool may_be_respelled = node->kind == KIND_ADAPTED && (node->is_users || !node->is_inline);
    if (self->is_document && may_be_respelled && change == Py_True) return DECLINED;
    if (node->is_inline || node->kind == KIND_ADAPTED) {
        PyObject *wire = node->is_inline ? packed_value(node, value) : coerce(node, value);
        int status = !wire ? -1
                     : node->is_inline
                         ? overwrite(self, node, PyBytes_AS_STRING(wire), position, node->size)
                         : patch_value(self, region, node->element, wire, position, change, depth);
        Py_XDECREF(wire);
        return status;
    }
    Pos target = follow(region, position, node->far);
    if (target < 0 || positions_add(&self->changed, target) < 0) return -1;
    if (!PyDict_CheckExact(change))
        return replace(self, region, node, value, position, target, depth);
    if (node->kind == KIND_TABLE)
        return patch_table(self, region, node, value, target, change, depth);
    if (node->kind == KIND_VECTOR && !node->element->is_inline)
        return patch_elements(self, region, node, value, target, change, depth);
    Region inner;
    Pos root;
    if (node->kind != KIND_NESTED || region_nested(region, node, target, &inner, &root) < 0
        || positions_add(&self->changed, root) < 0)
        return -1;
    return patch_table(self, &inner, node->element, value, root, change, depth);
}

static int patch_field(Patcher *self, Region *region, const Slot *slot, PyObject *value,
                       Pos position, PyObject *change, int depth) {
    if (!slot->is_union)
        return patch_value(self, region, slot->node, value, position, change, depth);
    if (change == Py_True || slot->kind != KIND_UNION) return DECLINED;
    PyObject *held;
    Slot *member = choose_member(slot->node, value, &held);
    if (!member) return -1;
    int status = member->is_inline
                     ? DECLINED
                     : patch_value(self, region, member->node, held, position, change, depth);
    Py_DECREF(held);
    return status;
}

/* Users' code may have changed the instances since they were compared, so this trusts nothing in
 * `changes`. The check of the result finds whatever it misses. */
static int patch_table(Patcher *self, Region *region, Node *node, PyObject *record, Pos table,
                       PyObject *changes, int depth) {
    Vtable vtable;
    if (node_prepare(node) < 0 || !Py_IS_TYPE(record, node->cls)
        || check_descent(region, table, depth) < 0 || find_vtable(region, table, &vtable) < 0)
        return -1;
    PyObject *key, *change;
    int status = 0;
    for (Py_ssize_t at = 0; status == 0 && PyDict_Next(changes, &at, &key, &change);) {
        const Slot *slot = changed_slot(node, key);
        if (!slot) return DECLINED;
        Pos position = find_field(region, slot, table, vtable);
        if (!position && !depth && slot->is_inline && self->root_may_gain) continue;
        Py_INCREF(change);
        PyObject *value = position > 0 ? field_of(record, slot) : NULL;
        status = value && value != Py_None
                     ? patch_field(self, region, slot, value, position, change, depth + 1)
                     : -1;
        Py_DECREF(change);
        Py_XDECREF(value);
    }
    return status;
}

/* Whether a word that the schema does not explain points at an object that was changed. */
static bool is_pointed_at(Patcher *self, const uint8_t *explained, Pos prefix_size) {
    size_t count = positions_sort(&self->changed);
    const Pos *changed = (const Pos *)self->changed.start;
    Pos first = changed[0], last = changed[count - 1];
    for (Pos word = prefix_size / OFFSET_SIZE + 1; word < last / OFFSET_SIZE; word++) {
        if (explained[word]) continue;
        Pos offset = load_u32(out_at(self, word * OFFSET_SIZE));
        Pos target = word * OFFSET_SIZE + offset;
        if (offset && first <= target && target <= last && positions_have(&self->changed, target))
            return true;
    }
    return false;
}

static int check_result(Patcher *self, const Region *old, const Place *place, PyObject *instance,
                        PyObject *source) {
    Pos prefix_size = as_position(SOURCE(source, PREFIX_SIZE)), size = PyBytes_GET_SIZE(self->out);
    if (prefix_size != 0 && prefix_size != OFFSET_SIZE && prefix_size != 8) return DECLINED;
    if (prefix_size && size > old->end) {
        /* The next record of a stream keeps its alignment. */
        if (grow_to(self, size += (old->end - size) & 7) < 0) return -1;
        store_bits(out_at(self, 0), (uint64_t)(size - prefix_size), prefix_size);
    }
    Comparison check = {.source = source, .written = old->end};
    if (self->changed.used && !(check.explained = PyMem_Calloc((size_t)size / OFFSET_SIZE + 1, 1)))
        return DECLINED;
    Region region = {.data = out_at(self, 0), .end = size, .options = old->options};
    PyObject *changes = compare_root(&check, &region, place, instance);
    bool is_sound =
        changes && !(check.explained && is_pointed_at(self, check.explained, prefix_size));
    if (is_sound && changes != Py_None) {
        /* What still differs may only be fields that the root does not store. */
        Py_SETREF(self->out, self->root_may_gain
                                 ? with_new_fields(&region, place, prefix_size, instance, changes)
                                 : NULL);
        is_sound = self->out != NULL;
    }
    Py_XDECREF(changes);
    PyMem_Free(check.explained);
    return is_sound ? 0 : -1;
}

/* The buffer, or None if the edits are not simple. */
PyObject *patch_root(Region *region, PyObject *data, const Place *place, PyObject *instance,
                     PyObject *source, const WriteOptions *options, bool may_grow) {
    if (node_prepare(place->node) < 0) return NULL;
    if (options->force_defaults || options->share || options->max_depth < region->options->max_depth
        || region->end > LARGEST_PATCHED || region->end < SMALLEST_BUFFER || !place->node->is_exact)
        Py_RETURN_NONE;
    Comparison comparison = {.source = source, .written = LLONG_MAX};
    PyObject *changes = compare_root(&comparison, region, place, instance);
    Patcher self = {.options = options,
                    .may_grow = may_grow,
                    .is_document = SOURCE(source, IS_DOCUMENT) == Py_True};
    self.root_may_gain = !self.is_document && SOURCE(source, SURROUNDED) == Py_False;
    if (changes == Py_None && PyBytes_CheckExact(data) && PyBytes_GET_SIZE(data) == region->end) {
        self.out = Py_NewRef(data);
    } else if (changes) {
        self.out = PyBytes_FromStringAndSize((const char *)region->data, (Py_ssize_t)region->end);
    }
    if (self.out && changes != Py_None
        && (patch_table(&self, region, place->node, instance, place->position, changes, 0) < 0
            || check_result(&self, region, place, instance, source) < 0))
        Py_CLEAR(self.out);
    Py_XDECREF(changes);
    PyMem_Free(self.changed.start);
    if (self.out || (PyErr_Occurred() && forget_bad_value() < 0)) return self.out;
    Py_RETURN_NONE;
}
