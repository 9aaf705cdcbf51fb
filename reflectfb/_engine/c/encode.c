/* Writes strings, vectors, nested buffers and shared objects: with encode_tables.c and
 * encode_unions.c, the twin of ../python/encoder.py. Callers hold the values that they pass. */
#include "values.h"

int write_options_from(PyObject *tuple, WriteOptions *options) {
    return PyArg_ParseTuple(tuple, "ippps", &options->max_depth, &options->force_defaults,
                            &options->sort_vectors, &options->share, &options->errors)
               ? 0
               : -1;
}

static Pos write_bytes(Output *out, const Node *node, PyObject *bytes, Pos count, Pos alignment) {
    Payload payload = {bytes, PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)};
    return output_payload(out, node, payload, count, alignment);
}

static Pos write_text(Output *out, const Node *node, PyObject *text) {
    Py_ssize_t size;
    const char *data = PyUnicode_AsUTF8AndSize(text, &size);
    if (data) return output_payload(out, node, (Payload){text, data, size}, size, 1);
    PyErr_Clear();
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", out->options.errors);
    if (!bytes && PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) {
        PyObject *error = take_exception();
        raise_message("not_encodable", "(O)", error);
        Py_DECREF(error);
    }
    Pos position = bytes ? write_bytes(out, node, bytes, PyBytes_GET_SIZE(bytes), 1) : FAILED;
    Py_XDECREF(bytes);
    return position;
}

static Pos write_pooled_text(Output *out, const Node *node, PyObject *text) {
    if (!out->strings && !(out->strings = PyDict_New())) return FAILED;
    PyObject *known = PyDict_GetItem(out->strings, text);
    if (known) return PyLong_AsLongLong(known);
    Pos position = write_text(out, node, text);
    PyObject *stored = position == FAILED ? NULL : PyLong_FromLongLong(position);
    if (!stored || PyDict_SetItem(out->strings, text, stored) < 0) position = FAILED;
    Py_XDECREF(stored);
    return position;
}

static Pos write_string(Output *out, const Node *node, PyObject *value) {
    PyObject *text = PyUnicode_CheckExact(value) ? Py_NewRef(value) : coerce(node, value);
    if (!text) return FAILED;
    bool is_pooled = (node->shared || out->options.share) && !node->far;
    Pos position = is_pooled ? write_pooled_text(out, node, text) : write_text(out, node, text);
    Py_DECREF(text);
    return position;
}

static Pos write_member_struct(Output *out, Node *node, PyObject *value) {
    if (reserve(out, node->size) < 0) return FAILED;
    align(out, node->alignment, 0);
    uint8_t *target = memset(advance(out, node->size), 0, (size_t)node->size);
    return pack_value(node, value, target) < 0 ? FAILED : out->size;
}

static Py_NO_INLINE Pos write_nested(Output *out, Node *node, PyObject *value, int depth) {
    Output inner;
    output_start(&inner, &out->options);
    Pos root = write_value(&inner, node->element, value, depth);
    PyObject *buffer = root == FAILED ? NULL : output_finish(&inner, root, NULL, 0, 0);
    output_release(&inner);
    if (!buffer) return FAILED;
    out->deepest = Py_MAX(out->deepest, inner.deepest);
    Pos position = write_bytes(out, node, buffer, PyBytes_GET_SIZE(buffer), inner.alignment);
    Py_DECREF(buffer);
    return position;
}

/* A position of 0, for an element of a vector of unions that is None, stays 0. */
Pos write_offsets(Output *out, const Node *node, const Items *items) {
    uint8_t *target =
        start_vector(out, OFFSET_SIZE * items->count, vector_alignment(node, items->count, 1));
    if (!target) return FAILED;
    for (Py_ssize_t i = 0; i < items->count; i++) {
        Pos offset = items->positions[i] ? out->size - OFFSET_SIZE * i - items->positions[i] : 0;
        store_bits(target + OFFSET_SIZE * i, (uint64_t)offset, OFFSET_SIZE);
    }
    return push_count(out, items->count);
}

static Py_NO_INLINE Pos write_children(Output *out, Node *node, PyObject *sequence, int depth) {
    Items items;
    if (items_hold(&items, sequence) < 0) return FAILED;
    int status = out->options.sort_vectors && node->keyed
                     ? items_sort(&items, node, out->options.errors)
                     : 0;
    for (Py_ssize_t rank = 0; status == 0 && rank < items.count; rank++) {
        Py_ssize_t index = item_index(&items, rank);
        items.positions[rank] =
            write_child(out, node->element, node->element->usual, items.items[index], depth);
        if (UNLIKELY(items.positions[rank] == FAILED)) {
            within_index(shared.encode_error, index);
            status = -1;
        }
    }
    Pos position = status < 0 ? FAILED : write_offsets(out, node, &items);
    items_release(&items);
    return position;
}

static Pos write_sequence(Output *out, Node *node, PyObject *sequence, int depth) {
    if (!node->element->is_inline) return write_children(out, node, sequence, depth);
    const WriteOptions *sorting = out->options.sort_vectors ? &out->options : NULL;
    Pos count = Py_SIZE(sequence), size = count * node->element->size;
    if (!node->far) {
        uint8_t *target = start_vector(out, size, vector_alignment(node, count, 1));
        return !target || pack_sequence(node, sequence, sorting, target) < 0
                   ? FAILED
                   : push_count(out, count);
    }
    PyObject *packed = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    bool is_packed =
        packed && pack_sequence(node, sequence, sorting, (uint8_t *)PyBytes_AS_STRING(packed)) == 0;
    Pos position = is_packed ? write_bytes(out, node, packed, count, 1) : FAILED;
    Py_XDECREF(packed);
    return position;
}

static Pos write_vector(Output *out, Node *node, PyObject *value, int depth) {
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value))
        return write_sequence(out, node, value, depth);
    if (PyBytes_CheckExact(value) && node->element->kind == KIND_UINT8) {
        return write_bytes(out, node, value, PyBytes_GET_SIZE(value), 1);
    }
    PyObject *elements = coerce(node, value);
    if (!elements) return FAILED;
    Pos position;
    if (PyMemoryView_Check(elements)) {
        const Py_buffer *stored = PyMemoryView_GET_BUFFER(elements);
        Payload payload = {elements, stored->buf, stored->len};
        position = output_payload(out, node, payload, stored->len / node->element->size, 1);
    } else {
        position = write_sequence(out, node, elements, depth);
    }
    Py_DECREF(elements);
    return position;
}

static Pos write_unshared(Output *out, Node *node, PyObject *value, int depth) {
    return (node->kind == KIND_TABLE ? write_table : write_vector)(out, node, value, depth);
}

/* Remembers where the object was written, and how deep its own tables nest. The entry also holds
 * the object, so that no other can get its address. */
static PyObject *write_and_remember(Output *out, Node *node, PyObject *value, int depth,
                                    PyObject *key) {
    int outer_deepest = out->deepest;
    out->deepest = depth;
    Pos position = write_unshared(out, node, value, depth);
    PyObject *entry =
        position == FAILED ? NULL : Py_BuildValue("(LiO)", position, out->deepest - depth, value);
    out->deepest = outer_deepest;
    bool is_stored = entry && PyDict_SetItem(out->objects, key, entry) == 0;
    Py_XDECREF(entry);
    return is_stored ? entry : NULL;
}

static Pos write_once(Output *out, Node *node, PyObject *value, int depth) {
    if (!out->objects && !(out->objects = PyDict_New())) return FAILED;
    const void *identity[] = {value, node};
    PyObject *key = PyBytes_FromStringAndSize((const char *)identity, sizeof identity);
    if (!key) return FAILED;
    PyObject *entry = PyDict_GetItem(out->objects, key);
    if (!entry) entry = write_and_remember(out, node, value, depth, key);
    Py_DECREF(key);
    if (!entry) return FAILED;
    long bottom = depth + PyLong_AsLong(PyTuple_GET_ITEM(entry, 1));
    if (bottom > out->options.max_depth) {
        raise_message("value_too_deep", "(i)", out->options.max_depth);
        return FAILED;
    }
    out->deepest = Py_MAX(out->deepest, (int)bottom);
    return PyLong_AsLongLong(PyTuple_GET_ITEM(entry, 0));
}

/* Writes what an offset will point to, and returns its position. */
Pos write_value(Output *out, Node *node, PyObject *value, int depth) {
    switch (node->kind) {
    case KIND_STRING: return write_string(out, node, value);
    case KIND_STRUCT: return write_member_struct(out, node, value);
    case KIND_NESTED: return write_nested(out, node, value, depth);
    case KIND_ADAPTED: {
        PyObject *wire = coerce(node, value);
        Pos position = wire ? write_value(out, node->element, wire, depth) : FAILED;
        Py_XDECREF(wire);
        return position;
    }
    default:
        return (out->options.share && !node->far ? write_once : write_unshared)(out, node, value,
                                                                                depth);
    }
}

PyObject *encode_root(Node *node, PyObject *value, const WriteOptions *options,
                      PyObject *identifier, Pos prefix_size) {
    Output out;
    output_start(&out, options);
    Pos root = write_child(&out, node, USUAL_TABLE, value, 0);
    PyObject *result = root == FAILED ? NULL
                                      : output_finish(&out, root, PyBytes_AS_STRING(identifier),
                                                      PyBytes_GET_SIZE(identifier), prefix_size);
    output_release(&out);
    if (!result && PyErr_ExceptionMatches(PyExc_RecursionError)) {
        PyErr_Clear();
        raise_message("value_exhausts_stack", "()");
    }
    return result;
}
