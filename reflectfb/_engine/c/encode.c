/* Writes strings, nested buffers and shared objects. With the other encode_*.c files, this is the
 * twin of ../python/encoder.py. Callers hold the values that they pass. */
#include "decimals.h"
#include "values.h"

/* Past any budget, and far from an overflow. */
#define MOST_COUNTED_WORK (1LL << 61)

int write_options_from(PyObject *tuple, WriteOptions *options) {
    bool is_read = PyArg_ParseTuple(tuple, "ipppsL", &options->max_depth, &options->force_defaults,
                                    &options->sort_vectors, &options->share, &options->errors,
                                    &options->max_expansion);
    return is_read ? 0 : -1;
}

/* Writes a string, or a vector of inline elements, whose bytes are ready. */
Pos write_payload(Output *out, const Node *node, Payload payload, Pos count, Pos alignment) {
    bool share = out->options.share;
    bool is_pooled =
        node->kind == KIND_STRING ? (share || node->shared) && !node->far : share && count;
    return (is_pooled ? output_pooled : output_payload)(out, node, payload, count, alignment);
}

Pos write_bytes(Output *out, const Node *node, PyObject *bytes, Pos count, Pos alignment) {
    Payload payload = {bytes, PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes)};
    return write_payload(out, node, payload, count, alignment);
}

static Pos write_text(Output *out, const Node *node, PyObject *text) {
    Py_ssize_t size;
    const char *data = PyUnicode_AsUTF8AndSize(text, &size);
    if (data) return write_payload(out, node, (Payload){text, data, size}, size, 1);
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

static Pos write_string(Output *out, const Node *node, PyObject *value) {
    PyObject *text = PyUnicode_CheckExact(value) ? Py_NewRef(value) : coerce(node, value);
    Pos position = text ? write_text(out, node, text) : FAILED;
    Py_XDECREF(text);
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
    inner.work = out->work;
    inner.outer_size = total_size(out);
    Pos root = write_value(&inner, node->element, value, depth);
    bool is_closed = root != FAILED && output_close(&inner, root, NULL, 0) == 0;
    PyObject *buffer = is_closed ? output_bytes(&inner) : NULL;
    output_release(&inner);
    if (!buffer) return FAILED;
    out->deepest = Py_MAX(out->deepest, inner.deepest);
    out->work = inner.work;
    Pos position = write_bytes(out, node, buffer, PyBytes_GET_SIZE(buffer), inner.alignment);
    Py_DECREF(buffer);
    return position;
}

static Pos write_unshared(Output *out, Node *node, PyObject *value, int depth) {
    return (node->kind == KIND_TABLE ? write_table : write_vector)(out, node, value, depth);
}

static Pos write_once(Output *out, Node *node, PyObject *value, int depth) {
    Pooled entry = {
        .payload.owner = value, .form = (uintptr_t)node, .hash = (uint32_t)identity_hash(value)};
    const Pooled *known = pool_find(&out->same_objects, &entry);
    if (known) {
        entry = *known;
        /* Writing tables again could take exponential time, so `check_expansion` refuses. */
        if (entry.height)
            out->work = Py_MIN(out->work + entry.cost, MOST_COUNTED_WORK);
        else if (!may_reuse(out, entry.cost))
            return write_unshared(out, node, value, depth);
    } else {
        int outer_deepest = out->deepest;
        Pos before = out->work + total_size(out);
        out->deepest = depth;
        entry.position = write_unshared(out, node, value, depth);
        entry.cost = out->work + total_size(out) - before;
        entry.height = out->deepest - depth;
        out->deepest = outer_deepest;
        if (entry.position == FAILED || pool_add(&out->same_objects, &entry) < 0) return FAILED;
    }
    /* The object was written at one depth, and may be too deep at another. */
    if (entry.height > out->options.max_depth - depth) {
        raise_message("value_too_deep", "(i)", out->options.max_depth);
        return FAILED;
    }
    out->deepest = Py_MAX(out->deepest, depth + entry.height);
    return entry.position;
}

static Pos write_adapted(Output *out, Node *node, PyObject *value, int depth) {
    Pos position = IS_CONTAINER(node->form) ? write_container(out, node, value, depth) : 0;
    if (position) return position;
    PyObject *wire = node->form == FORM_DECIMAL ? spell_decimal(Py_TYPE(node->zero), value) : NULL;
    if (!wire && forget_error() == 0) wire = coerce(node, value);
    position = wire ? write_child(out, node->element, node->element->usual, wire, depth) : FAILED;
    Py_XDECREF(wire);
    return position;
}

/* Writes what an offset will point to, and returns its position. */
Pos write_value(Output *out, Node *node, PyObject *value, int depth) {
    switch (node->kind) {
    case KIND_STRING: return write_string(out, node, value);
    case KIND_STRUCT: return write_member_struct(out, node, value);
    case KIND_NESTED: return write_nested(out, node, value, depth);
    case KIND_ADAPTED: return write_adapted(out, node, value, depth);
    default:
        return (out->options.share && !node->far ? write_once : write_unshared)(out, node, value,
                                                                                depth);
    }
}

static COLD void explain_failure(const Node *root) {
    if (PyErr_ExceptionMatches(PyExc_RecursionError)) {
        PyErr_Clear();
        raise_message("value_exhausts_stack", "()");
    } else if (PyErr_ExceptionMatches(shared.encode_error)) {
        PyObject *error = take_exception();
        raise_message("add_advice", "(NN)", error, PyObject_GetAttrString(root->plan, "type"));
    }
}

PyObject *encode_root(Node *node, PyObject *value, const WriteOptions *options,
                      PyObject *identifier, Pos prefix_size, Assemble assemble) {
    Output out;
    output_start(&out, options);
    Pos root = write_child(&out, node, USUAL_TABLE, value, 0);
    if (UNLIKELY(out.work > out.heaviest) && root != FAILED && check_expansion(&out) < 0)
        root = FAILED;
    bool is_closed = root != FAILED && output_close(&out, root, identifier, prefix_size) == 0;
    PyObject *result = is_closed ? assemble(&out) : NULL;
    output_release(&out);
    if (!result) explain_failure(node);
    return result;
}
