/* Copies plans into C structs. */
#include "engine.h"

#include <stddef.h>
#include <structmember.h>

/* Reads attributes into a node. After a failure it returns zeros, so callers check only once. */
typedef struct {
    PyObject *source, *kept;
} Reader;

/* The attribute, borrowed from `kept`; NULL for None. */
static PyObject *object(const Reader *reader, const char *name) {
    if (PyErr_Occurred()) return NULL;
    PyObject *value = PyObject_GetAttrString(reader->source, name);
    bool is_kept = value && value != Py_None && PyList_Append(reader->kept, value) == 0;
    Py_XDECREF(value);
    return is_kept ? value : NULL;
}

static Pos number(const Reader *reader, const char *name) {
    PyObject *value = object(reader, name);
    return value ? (Pos)PyLong_AsUnsignedLongLongMask(value) : 0;
}

static Node *child(const Reader *reader, const char *name) {
    PyObject *plan = object(reader, name);
    Node *node = plan ? node_of(plan) : NULL;
    return node && PyList_Append(reader->kept, (PyObject *)node) == 0 ? node : NULL;
}

static void *allocate(size_t count, size_t size) {
    void *memory = PyMem_Calloc(count + 1, size);
    return memory ? memory : PyErr_NoMemory();
}

static Kind kind_named(PyObject *name) {
    static const char *const names[] = {
        "bool",    "int8",    "uint8",  "int16", "uint16", "int32",  "uint32", "int64", "uint64",
        "float32", "float64", "struct", "array", "string", "vector", "nested", "table", "union",
    };
    Kind kind = KIND_BOOL;
    while (name && kind < KIND_ADAPTED && PyUnicode_CompareWithASCIIString(name, names[kind]))
        kind++;
    return kind;
}

static Usual usual_for(const Node *node) {
    if (node->far || node->shared) return USUAL_NOTHING;
    if (IS_SCALAR(node->kind))
        return node->kind > KIND_BOOL && node->kind < KIND_FLOAT32 ? USUAL_INTEGER : USUAL_SCALAR;
    if (node->kind == KIND_VECTOR)
        return IS_SCALAR(node->element->kind) ? USUAL_SCALAR_LIST : USUAL_NOTHING;
    return node->kind == KIND_STRING  ? USUAL_STRING
           : node->kind == KIND_TABLE ? USUAL_TABLE
                                      : USUAL_NOTHING;
}

static void read_form(Node *node, const Reader *plan) {
    PyObject *name = object(plan, "form");
    if (!name) return;
    static const char *const names[] = {"",        "DATETIME", "DATE", "UUID",
                                        "DECIMAL", "DICT",     "SET",  "WRAPPER"};
    node->form = FORM_WRAPPER;
    while (node->form && PyUnicode_CompareWithASCIIString(name, names[node->form])) node->form--;
    node->zero = object(plan, "zero");
    standard_types_load(node->form);
}

static void read_plan(Node *node) {
    Reader plan = {node->plan, node->kept};
    node->kind = kind_named(object(&plan, "kind"));
    node->size = number(&plan, "size");
    node->alignment = number(&plan, "alignment");
    node->count_size = number(&plan, "count_size");
    node->content_alignment = number(&plan, "content_alignment");
    node->is_inline = number(&plan, "inline");
    node->is_struct = number(&plan, "is_struct");
    node->far = number(&plan, "far");
    node->shared = number(&plan, "shared");
    node->keyed = -1;
    if (IS_SCALAR(node->kind)) {
        Reader scalar = {object(&plan, "scalar"), node->kept};
        node->minimum = number(&scalar, "minimum");
        node->maximum = node->kind == KIND_UINT64 ? INT64_MAX : number(&scalar, "maximum");
        node->cls = (PyTypeObject *)object(&plan, "cls");
        node->members = object(&plan, "members");
    } else if (node->kind != KIND_STRING && node->kind != KIND_STRUCT && node->kind != KIND_TABLE) {
        node->element = child(&plan, "element");
    }
    if (node->kind == KIND_VECTOR || node->kind == KIND_ARRAY) {
        node->length = number(&plan, "length");
        node->gathers = object(&plan, "gathers");
        node->may_borrow = number(&plan, "may_borrow");
    }
    if (node->gathers || node->kind == KIND_ADAPTED) node->finish = object(&plan, "finish");
    if (node->kind == KIND_ADAPTED) node->is_users = number(&plan, "is_users");
    if (node->kind == KIND_ADAPTED) read_form(node, &plan);
    if (!PyErr_Occurred()) node->usual = usual_for(node);
}

Node *node_of(PyObject *plan) {
    resume_collector();
    PyObject *compiled = PyObject_GetAttrString(plan, "compiled");
    if (!compiled) return NULL;
    PyObject *known = PyDict_GetItem(compiled, (PyObject *)&NodeType);
    Node *node = known ? NULL : (Node *)PyType_GenericAlloc(&NodeType, 0);
    if (node && (node->kept = Py_BuildValue("[O]", plan))) {
        node->plan = plan;
        read_plan(node);
        /* Another thread may have got there first. */
        if (!PyErr_Occurred())
            known = PyDict_SetDefault(compiled, (PyObject *)&NodeType, (PyObject *)node);
    }
    Py_XDECREF(node);
    Py_DECREF(compiled);
    return (Node *)known;
}

/* Writing at this offset is safe only in an object slot that instances of `cls` really have. */
Py_ssize_t storage_of(PyObject *descriptor, PyTypeObject *cls) {
    if (!descriptor || !cls || !Py_IS_TYPE(descriptor, &PyMemberDescr_Type)) return 0;
    PyMemberDef *member = ((PyMemberDescrObject *)descriptor)->d_member;
    bool is_safe = member->type == T_OBJECT_EX && PyType_IsSubtype(cls, PyDescr_TYPE(descriptor));
    return is_safe ? member->offset : 0;
}

/* For the classes of our own that C fills in. */
Py_ssize_t named_storage(PyObject *cls, const char *name) {
    PyTypeObject *type = (PyTypeObject *)cls;
    Py_ssize_t storage = storage_of(PyDict_GetItemString(type->tp_dict, name), type);
    if (!storage) PyErr_Format(PyExc_ImportError, "%s has no slot %s", type->tp_name, name);
    return storage;
}

int read_keyed(Node *vector) {
    resume_collector();
    PyObject *keyed = PyObject_GetAttrString(vector->plan, "keyed");
    if (keyed) vector->keyed = keyed == Py_True;
    Py_XDECREF(keyed);
    return keyed ? vector->keyed : -1;
}

static void read_slot(Node *node, Slot *slot, PyObject *source) {
    Reader reader = {source, node->kept};
    slot->node = child(&reader, "plan");
    slot->name = object(&reader, "name");
    slot->offset = number(&reader, "offset");
    slot->storage = storage_of(object(&reader, "descriptor"), node->cls);
    slot->is_tag = number(&reader, "is_tag");
    slot->is_union = number(&reader, "is_union");
    slot->required = number(&reader, "required");
    slot->forced = number(&reader, "forced");
    slot->make_default = object(&reader, "make_default");
    PyObject *fallback = object(&reader, "default"), *omitted = object(&reader, "omitted");
    bool optional = number(&reader, "optional");
    if (number(&reader, "is_key")) node->key = slot;
    if (PyErr_Occurred()) return;
    slot->kind = slot->node->kind;
    slot->usual = slot->node->usual;
    slot->size = slot->node->size;
    slot->mask = slot->size < 8 ? (1ULL << 8 * slot->size) - 1 : UINT64_MAX;
    slot->alignment = slot->node->alignment;
    slot->is_inline = slot->node->is_inline;
    slot->fallback = fallback ? fallback : Py_None;
    slot->is_plain = slot->storage && !slot->is_tag && !slot->is_union;
    slot->has_omitted = omitted != NULL;
    if (omitted) memcpy(&slot->omitted, PyBytes_AS_STRING(omitted), (size_t)slot->size);
    slot->skipped[false] = optional ? Py_None : omitted ? fallback : NULL;
    slot->skipped[true] = slot->forced ? NULL : slot->skipped[false];
    node->all_in_slots &= slot->storage || slot->is_tag;
}

static void index_names(Node *node, size_t count) {
    for (node->identity_mask = 7; node->identity_mask < 3 * count;)
        node->identity_mask += node->identity_mask + 1;
    if (!(node->by_identity = allocate(node->identity_mask, sizeof(Slot *)))) return;
    for (Slot *slot = node->slots; slot < node->slots_end; slot++) {
        if (slot->is_tag) continue;
        size_t at = identity_hash(slot->name);
        while (node->by_identity[at & node->identity_mask]) at++;
        node->by_identity[at & node->identity_mask] = slot;
    }
}

static void read_table(Node *node, const Reader *plan, Py_ssize_t count) {
    node->known_size = number(plan, "known_size");
    while (node->leading_slots < count
           && node->slots[node->leading_slots].offset < node->known_size)
        node->leading_slots++;
    node->widest_alignment = number(plan, "widest_alignment");
    node->weight = number(plan, "weight");
    node->identifier = object(plan, "identifier");
    node->has_identity = number(plan, "has_identity");
    node->is_exact = number(plan, "is_exact");
    node->origin_storage = storage_of(object(plan, "origin_descriptor"), node->cls);
    bool has_hooks = node->finish || node->validate;
    if (node->all_in_slots && !node->has_identity && !has_hooks && count
        && !node->slots[count - 1].is_union)
        node->bare_slots = (int)count;
    node->first_offset = node->slots_end;
    for (Py_ssize_t i = count; i--;) {
        node->slots[i].next_offset = node->first_offset;
        if (!node->slots[i].is_inline || node->slots[i].is_tag)
            node->first_offset = &node->slots[i];
    }
    static ATOMIC(uint64_t) tables_so_far;
    node->serial = ++tables_so_far;
    if (!(node->maps = allocate(0, sizeof(Maps))) || !(node->handles = PyDict_New())) return;
    PyObject *order = object(plan, "write_order");
    if (!order || !(node->by_rank = allocate((size_t)count, sizeof(Slot *)))) return;
    for (int rank = 0; rank < count; rank++) {
        node->by_rank[rank] = &node->slots[PyLong_AsSsize_t(PyTuple_GET_ITEM(order, rank))];
        node->by_rank[rank]->rank = rank;
    }
}

static void read_union(Node *node, const Reader *plan) {
    PyObject *descriptors = object(plan, "descriptors");
    if (!descriptors || !(node->by_number = allocate(SMALL_NUMBERS, sizeof(Slot *)))) return;
    node->value_storage = storage_of(PyTuple_GET_ITEM(descriptors, 0), node->cls);
    node->tag_storage = storage_of(PyTuple_GET_ITEM(descriptors, 1), node->cls);
    if (node->cls && !(node->value_storage && node->tag_storage)) {
        PyErr_Format(PyExc_TypeError, "%s hides `tag` or `value`", node->cls->tp_name);
    }
    for (Slot *slot = node->slots; slot < node->slots_end; slot++) {
        if ((uint64_t)slot->offset < SMALL_NUMBERS) node->by_number[slot->offset] = slot;
    }
}

static void read_fields(Node *node) {
    Reader plan = {node->plan, node->kept};
    node->cls = (PyTypeObject *)object(&plan, "cls");
    node->by_name = object(&plan, "by_name");
    PyObject *slots = object(&plan, "slots");
    Py_ssize_t count = slots ? PyTuple_GET_SIZE(slots) : 0;
    if (!slots || !(node->slots = allocate((size_t)count, sizeof(Slot)))) return;
    node->slots_end = node->slots + count;
    node->all_in_slots = node->cls != NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        read_slot(node, &node->slots[i], PyTuple_GET_ITEM(slots, i));
    if (PyErr_Occurred()) return;
    index_names(node, (size_t)count);
    if (node->kind == KIND_UNION) {
        read_union(node, &plan);
        return;
    }
    node->finish = object(&plan, "finish");
    node->checks = object(&plan, "checks");
    node->validate = object(&plan, "validate");
    node->write_checks = object(&plan, "write_checks");
    node->is_hidden = number(&plan, "is_hidden") && PyType_IS_GC(node->cls);
    if (node->kind == KIND_TABLE) read_table(node, &plan, count);
}

static void free_tables(Node *node) {
    PyMem_Free(node->slots);
    PyMem_Free(node->by_rank);
    if (node->maps) maps_clear(node->maps);
    PyMem_Free(node->maps);
    Py_XDECREF(node->handles);
    PyMem_Free(node->by_number);
    PyMem_Free(node->by_identity);
}

static bool publish(Node *node, const Node *filled) {
    if (node->ready) return false;
    size_t start = offsetof(Node, cls);
    memcpy((char *)node + start, (const char *)filled + start, sizeof(Node) - start);
    return node->ready = true;
}

/* Reading the plan runs Python code, during which other threads may use the node. So this fills
 * another one, and publishes that in one step. */
int node_fill(Node *node) {
    resume_collector();
    Node filled = {.kind = node->kind, .plan = node->plan, .kept = node->kept};
    read_fields(&filled);
    bool is_published;
    LOCKED(node, is_published = !PyErr_Occurred() && publish(node, &filled));
    if (!is_published) free_tables(&filled);
    return PyErr_Occurred() ? -1 : 0;
}

Slot *node_member(const Node *node, uint64_t tag) {
    if (tag < SMALL_NUMBERS) return node->by_number[tag];
    for (Slot *slot = node->slots; slot < node->slots_end; slot++) {
        if ((uint64_t)slot->offset == tag) return slot;
    }
    return NULL;
}

static int node_traverse(Node *node, visitproc visit, void *arg) {
    Py_VISIT(node->kept);
    Py_VISIT(node->handles);
    return 0;
}

static void node_dealloc(Node *node) {
    PyObject_GC_UnTrack(node);
    free_tables(node);
    PyMem_Free(node->small_members);
    Py_XDECREF(node->kept);
    PyObject_GC_Del(node);
}

/* A class that cloudpickle copies gets None here, and makes its own node. */
static PyObject *node_reduce(PyObject *Py_UNUSED(node), PyObject *Py_UNUSED(ignored)) {
    return Py_BuildValue("(O())", Py_TYPE(Py_None));
}

PyTypeObject NodeType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "reflectfb._engine._native.Node",
    .tp_basicsize = sizeof(Node),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_traverse = (traverseproc)node_traverse,
    .tp_dealloc = (destructor)node_dealloc,
    .tp_methods = (PyMethodDef[]){{"__reduce__", node_reduce, METH_NOARGS, NULL}, {0}},
};
