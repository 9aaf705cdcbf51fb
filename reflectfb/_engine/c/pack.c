/* Checks and packs scalars, structs and arrays: the twin of _runtime/packing.py. */
#include "values.h"

PyObject *coerce(const Node *node, PyObject *value) {
    return PyObject_CallMethodOneArg(node->plan, shared.coerce_name, value);
}

bool large_integer(const Node *node, PyObject *value, uint64_t *bits) {
    int overflow;
    int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow);
    *bits = (uint64_t)number;
    if (!overflow) return node->minimum <= number && number <= node->maximum;
    if (overflow < 0 || node->kind != KIND_UINT64) return false;
    *bits = PyLong_AsUnsignedLongLong(value);
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    return false;
}

/* The stored bits of a value that `exact_scalar` does not take. */
int coerce_scalar(Node *node, PyObject *value, uint64_t *bits) {
    bool is_special = node->kind == KIND_FLOAT32 && PyFloat_CheckExact(value)
                      && !isfinite(PyFloat_AS_DOUBLE(value));
    PyObject *number = is_special ? Py_NewRef(value) : coerce(node, value);
    if (!number) return -1;
    *bits = 0;
    if (node->kind == KIND_FLOAT32) {
        PyFloat_Pack4(PyFloat_AsDouble(number), (char *)bits, 1);
    } else if (node->kind == KIND_FLOAT64) {
        PyFloat_Pack8(PyFloat_AsDouble(number), (char *)bits, 1);
    } else {
        *bits = PyLong_AsUnsignedLongLongMask(number);
    }
    Py_DECREF(number);
    return PyErr_Occurred() ? -1 : 0;
}

/* A new reference; `shared.missing` if the attribute is not set. */
PyObject *attribute(PyObject *record, const Slot *slot) {
    PyObject *value = PyObject_GetAttr(record, slot->name);
    if (value || !PyErr_ExceptionMatches(PyExc_AttributeError)) return value;
    PyErr_Clear();
    return Py_NewRef(shared.missing);
}

/* Packs a struct whose fields are all scalars of exact types, or such structs. It runs no Python
 * code, and returns false for any other value. */
static bool pack_exact_struct(const Node *node, PyObject *record, uint8_t *target) {
    if (!node->ready || !node->all_in_slots || node->validate || !Py_IS_TYPE(record, node->cls))
        return false;
    for (const Slot *slot = node->slots, *end = node->slots_end; slot < end; slot++) {
        PyObject *value = peek_slot(record, slot->storage);
        uint64_t bits;
        if (!value) return false;
        bool is_packed;
        if (IS_SCALAR(slot->kind)) {
            if ((is_packed = exact_scalar(slot->node, slot->kind, value, &bits)))
                store_bits(target + slot->offset, bits, slot->size);
        } else {
            is_packed = slot->kind == KIND_STRUCT
                        && pack_exact_struct(slot->node, value, target + slot->offset);
        }
        end_peek(value);
        if (!is_packed) return false;
    }
    return true;
}

static int pack_struct(Node *node, PyObject *value, uint8_t *target) {
    if (pack_exact_struct(node, value, target)) return 0;
    if (node_prepare(node) < 0) return -1;
    PyObject *record = Py_IS_TYPE(value, node->cls) ? Py_NewRef(value) : coerce(node, value);
    int status = record ? 0 : -1;
    for (const Slot *slot = node->slots; status == 0 && slot < node->slots_end; slot++) {
        PyObject *field = attribute(record, slot);
        status = field ? pack_value(slot->node, field, target + slot->offset) : -1;
        Py_XDECREF(field);
        if (status < 0) within_name(shared.encode_error, slot->name);
    }
    if (status == 0 && node->validate) status = run_validators(node, record);
    Py_XDECREF(record);
    return status;
}

static int pack_array(Node *node, PyObject *value, uint8_t *target) {
    PyObject *elements = steady(value);
    if (elements
        && !((PyList_CheckExact(value) || PyTuple_CheckExact(value))
             && Py_SIZE(elements) == node->length))
        Py_SETREF(elements, coerce(node, value));
    if (!elements) return -1;
    int status = 0;
    if (PyMemoryView_Check(elements)) {
        memcpy(target, PyMemoryView_GET_BUFFER(elements)->buf, (size_t)node->size);
    } else {
        status = pack_sequence(node, elements, NULL, target);
    }
    Py_DECREF(elements);
    return status;
}

/* `target` is zeroed, so padding is left alone. The caller holds `value`. */
int pack_value(Node *node, PyObject *value, uint8_t *target) {
    if (node->kind == KIND_STRUCT) return pack_struct(node, value, target);
    if (node->kind == KIND_ARRAY) return pack_array(node, value, target);
    if (node->kind == KIND_ADAPTED) {
        int packed = node->form ? pack_standard(node, value, target) : 0;
        if (packed) return packed < 0 ? -1 : 0;
        PyObject *wire = coerce(node, value);
        int status = wire ? pack_value(node->element, wire, target) : -1;
        Py_XDECREF(wire);
        return status;
    }
    uint64_t bits;
    if (!exact_scalar(node, node->kind, value, &bits) && coerce_scalar(node, value, &bits) < 0)
        return -1;
    store_bits(target, bits, node->size);
    return 0;
}

/* How many of the first items could be packed without running Python code. */
static Py_ssize_t pack_exact_items(const Node *element, PyObject **values, Py_ssize_t count,
                                   uint8_t *target) {
    Kind kind = element->kind;
    if (IS_SCALAR(kind)) return pack_exact_scalars(element, values, count, target);
    memset(target, 0, (size_t)(count * element->size));
    Py_ssize_t done = 0;
    while (kind == KIND_STRUCT && element->ready && !element->key && done < count
           && pack_exact_struct(element, values[done], target + done * element->size)) {
        done++;
    }
    return done;
}

/* Packs a steady list or a tuple of inline elements. `sorting` is NULL to keep their order. */
int pack_sequence(Node *node, PyObject *sequence, const WriteOptions *sorting, uint8_t *target) {
    Node *element = node->element;
    Py_ssize_t count = Py_SIZE(sequence);
    Py_ssize_t rank = pack_exact_items(element, PySequence_Fast_ITEMS(sequence), count, target);
    Items items;
    if (rank == count) return 0;
    if (items_hold(&items, sequence) < 0) return -1;
    int status = sorting ? items_sort(&items, node, sorting->errors) : 0;
    for (; status == 0 && rank < count; rank++) {
        Py_ssize_t index = item_index(&items, rank);
        status = pack_value(element, items.items[index], target + rank * element->size);
        if (status < 0) within_index(shared.encode_error, index);
    }
    items_release(&items);
    return status;
}
