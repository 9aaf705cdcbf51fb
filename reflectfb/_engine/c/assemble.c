/* Puts a finished Output together: as one `bytes`, or as a list of its pieces. */
#include "output.h"

/* Writes the root offset, the identifier and the size prefix, and pads both ends. */
int output_close(Output *out, Pos root, PyObject *identifier, Pos prefix_size) {
    Pos identifier_size = identifier ? PyBytes_GET_SIZE(identifier) : 0;
    Pos header_size = prefix_size + OFFSET_SIZE + identifier_size;
    if (pad(out, Py_MAX(out->alignment, prefix_size), header_size, 0) < 0) return -1;
    if (identifier_size)
        memcpy(advance(out, IDENTIFIER_SIZE), PyBytes_AS_STRING(identifier), IDENTIFIER_SIZE);
    push_count(out, out->size + OFFSET_SIZE - root);
    out->far_size = round_up(out->far_size, out->alignment);
    Pos following = out->size + out->far_size;
    if (prefix_size) store_bits(advance(out, prefix_size), (uint64_t)following, prefix_size);
    return 0;
}

void output_copy_near(const Output *out, char *end) {
    Pos copied = 0;
    FOR_EACH_PIECE (piece, out->near_pieces) {
        Pos between = piece->place - copied;
        memcpy(end -= between, out->top - piece->place, (size_t)between);
        memcpy(end -= piece->payload.size, piece->payload.data, (size_t)piece->payload.size);
        copied = piece->place;
    }
    Pos rest = out->top - out->head - copied;
    memcpy(end - rest, out->head, (size_t)rest);
}

static void copy_far_data(const Output *out, char *start) {
    Pos written = 0;
    FOR_EACH_PIECE (piece, out->far_pieces) {
        memset(start + written, 0, (size_t)(piece->place - written));
        memcpy(start + piece->place, &piece->count, (size_t)piece->count_size);
        memcpy(start + piece->place + piece->count_size, piece->payload.data,
               (size_t)piece->payload.size);
        written = piece->place + piece->count_size + piece->payload.size;
    }
    memset(start + written, 0, (size_t)(out->far_size - written));
}

PyObject *output_bytes(const Output *out) {
    Pos size = out->size + out->far_size;
    if (size > PY_SSIZE_T_MAX) return PyErr_NoMemory();
    PyObject *result = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!result) return NULL;
    char *near_end = PyBytes_AS_STRING(result) + out->size;
    PyThreadState *thread = start_bulk_copy(size);
    output_copy_near(out, near_end);
    if (out->far_size) copy_far_data(out, near_end);
    end_bulk_copy(thread);
    return result;
}

/* Takes over `piece`, which may be NULL after a failure. */
static int append(PyObject *pieces, PyObject *piece) {
    int status = piece ? PyList_Append(pieces, piece) : -1;
    Py_XDECREF(piece);
    return status;
}

static int append_copy(PyObject *pieces, const void *data, Pos size) {
    return append(pieces, PyBytes_FromStringAndSize(data, (Py_ssize_t)size));
}

static int append_zeros(PyObject *pieces, Pos size) {
    return append(pieces, call_function((PyObject *)&PyBytes_Type, "(L)", size));
}

static int append_payload(PyObject *pieces, Payload payload) {
    if (PyUnicode_Check(payload.owner)) return append_copy(pieces, payload.data, payload.size);
    /* A piece's length must count bytes. */
    bool is_typed = PyMemoryView_Check(payload.owner) && payload.size;
    return append(pieces, is_typed ? call_method(payload.owner, "cast", "(s)", "B")
                                   : Py_NewRef(payload.owner));
}

static int append_near_data(PyObject *pieces, const Output *out) {
    Pos taken = 0;
    FOR_EACH_PIECE (piece, out->near_pieces) {
        if (append_copy(pieces, out->top - piece->place, piece->place - taken) < 0) return -1;
        if (append_payload(pieces, piece->payload) < 0) return -1;
        taken = piece->place;
    }
    if (append_copy(pieces, out->head, out->top - out->head - taken) < 0) return -1;
    return PyList_Reverse(pieces);
}

static int append_far_data(PyObject *pieces, const Output *out) {
    Pos written = 0;
    FOR_EACH_PIECE (piece, out->far_pieces) {
        if (append_zeros(pieces, piece->place - written) < 0) return -1;
        if (append_copy(pieces, &piece->count, piece->count_size) < 0) return -1;
        if (append_payload(pieces, piece->payload) < 0) return -1;
        written = piece->place + piece->count_size + piece->payload.size;
    }
    return written < out->far_size ? append_zeros(pieces, out->far_size - written) : 0;
}

PyObject *output_pieces(const Output *out) {
    PyObject *pieces = PyList_New(0);
    if (pieces && (append_near_data(pieces, out) < 0 || append_far_data(pieces, out) < 0))
        Py_CLEAR(pieces);
    return pieces;
}
