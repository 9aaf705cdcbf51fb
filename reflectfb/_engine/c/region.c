/* The parts of region.h that are not worth inlining. */
#include "region.h"

int read_options_from(PyObject *tuple, ReadOptions *options) {
    options->tuple = tuple;
    bool is_read = PyArg_ParseTuple(tuple, "iLsLL", &options->max_depth, &options->max_expansion,
                                    &options->errors, &options->smallest_charged_size,
                                    &options->smallest_borrowed);
    return is_read ? 0 : -1;
}

int place_from(PyObject *tuple, Place *place, PyObject **source, ReadOptions *options) {
    PyObject *plan, *settings;
    if (!PyArg_ParseTuple(tuple, "OOOLLLiLL", &plan, source, &settings, &place->base, &place->end,
                          &place->position, &place->depth, &place->length, &place->tags)) {
        return -1;
    }
    return (place->node = node_of(plan)) ? read_options_from(settings, options) : -1;
}

int region_acquire(PyObject *source, Py_buffer *held, Pos position) {
    if (PyObject_GetBuffer(source, held, PyBUF_SIMPLE) == 0) return 0;
    if (!PyErr_ExceptionMatches(PyExc_ValueError)) return -1;
    PyErr_Clear();
    return raise_message("buffer_closed", "(L)", position);
}

PyObject *region_decode_text(const Region *region, Span text) {
    const char *start = (const char *)region->data + text.start;
    PyObject *result = PyUnicode_DecodeUTF8(start, (Py_ssize_t)text.count, NULL);
    if (!result && PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) {
        /* A handler may be Python code. */
        PyErr_Clear();
        resume_collector();
        result = PyUnicode_DecodeUTF8(start, (Py_ssize_t)text.count, region->options->errors);
    }
    if (!result && PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) {
        PyObject *error = take_exception();
        raise_message("not_utf8", "(LO)", text.start, error);
        Py_DECREF(error);
    }
    return result;
}

static PyObject *flat_view(PyObject *source) {
    PyObject *view = own_view(source);
    if (!view) return NULL;
    const Py_buffer *buffer = PyMemoryView_GET_BUFFER(view);
    if (buffer->ndim != 1 || strcmp(buffer->format, "B") != 0)
        Py_SETREF(view, call_method(view, "cast", "(s)", "B"));
    return view;
}

static PyObject *borrow_bytes(Lender *lender, Pos start, Pos size, bool is_read_only) {
    resume_collector();
    if (!lender->bytes && !(lender->bytes = flat_view(lender->source))) return NULL;
    PyObject *part =
        PySequence_GetSlice(lender->bytes, (Py_ssize_t)start, (Py_ssize_t)(start + size));
    if (part && is_read_only && !PyMemoryView_GET_BUFFER(part)->readonly)
        Py_SETREF(part, call_method(part, "toreadonly", "()"));
    return part;
}

/* The elements of a `bytes` or numpy vector: a memoryview if borrowed, else a `node->gathers`. */
PyObject *gather_bytes(const Region *region, const Node *node, Pos start, Pos size) {
    bool is_bytes = node->gathers == (PyObject *)&PyBytes_Type;
    if (UNLIKELY(size >= region->options->smallest_borrowed) && node->may_borrow && region->lender)
        return borrow_bytes(region->lender, start, size, is_bytes);
    PyObject *copy = (is_bytes ? PyBytes_FromStringAndSize
                               : PyByteArray_FromStringAndSize)(NULL, (Py_ssize_t)size);
    if (!copy) return NULL;
    char *target = is_bytes ? PyBytes_AS_STRING(copy) : PyByteArray_AS_STRING(copy);
    PyThreadState *thread = start_bulk_copy(size);
    memcpy(target, region->data + start, (size_t)size);
    end_bulk_copy(thread);
    return copy;
}

/* Python's own stack checks can fire in code that the engine calls from deep down. */
void region_explain_recursion(Pos position) {
    if (!PyErr_ExceptionMatches(PyExc_RecursionError)) return;
    PyErr_Clear();
    raise_message("stack_exhausted", "(L)", position);
}

/* The caller takes over `inner->budget` when it is done. */
int region_nested(const Region *outer, const Node *node, Pos position, Region *inner, Pos *root) {
    Span bytes;
    if (find_vector(outer, "vector", position, 1, node->count_size, &bytes) < 0) return -1;
    if (bytes.count < SMALLEST_BUFFER) {
        raise_message("nested_too_short", "(LL)", position, bytes.count);
        return -1;
    }
    *inner = *outer;
    inner->base = bytes.start;
    inner->end = bytes.start + bytes.count;
    return (*root = follow(inner, bytes.start, false)) < 0 ? -1 : 0;
}

static int follow_to_vector(const Region *region, Pos position, Pos element_size, Span *span) {
    Pos target = follow(region, position, false);
    return target < 0 ? -1 : find_vector(region, "vector", target, element_size, OFFSET_SIZE, span);
}

int region_union_vectors(const Region *region, const Node *node, Pos tags_at, Pos values_at,
                         Pos *tags, Span *values) {
    Span stored_tags;
    if (!tags_at || !values_at) {
        raise_message("unpaired_union_vector", "(L)", tags_at + values_at);
        return -1;
    }
    if (follow_to_vector(region, tags_at, node->element->size, &stored_tags) < 0) return -1;
    if (follow_to_vector(region, values_at, OFFSET_SIZE, values) < 0) return -1;
    if (stored_tags.count != values->count) {
        raise_message("unpaired_union_vector", "(L)", values_at);
        return -1;
    }
    *tags = stored_tags.start;
    return 0;
}
