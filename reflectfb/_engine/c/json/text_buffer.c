/* The memory of a text that is being written.
 *
 * It starts on the stack, and moves into a str that grows. For a large text in ASCII, that str is
 * the result. No Python code sees the str before then. */
#include "writer.h"

/* Up to this size, copying the text is quicker than shrinking its str. The allocator keeps a freed
 * block for the next call, whereas one that is always a little larger would be mapped anew. */
#define LARGEST_COPY (4 << 20)

char *grow(Writer *writer, char *at, Py_ssize_t size) {
    Py_ssize_t used = at - writer->start;
    if (size > PY_SSIZE_T_MAX / 2 - SPARE_ROOM - used) return (char *)PyErr_NoMemory();
    Py_ssize_t capacity = 2 * used + size + SPARE_ROOM;
    if (!writer->grown) {
        if (!(writer->grown = PyUnicode_New(capacity, 127))) return NULL;
        memcpy(PyUnicode_DATA(writer->grown), writer->start, (size_t)used);
    } else if (PyUnicode_Resize(&writer->grown, capacity) < 0) {
        return NULL;
    }
    writer->start = PyUnicode_DATA(writer->grown);
    writer->end = writer->start + capacity;
    return writer->start + used;
}

static PyObject *copy_of_text(const Writer *writer, const char *at) {
    Py_ssize_t size = at - writer->start;
    if (!writer->is_ascii) return PyUnicode_DecodeUTF8(writer->start, size, NULL);
    PyObject *text = PyUnicode_New(size, 127);
    if (text) memcpy(PyUnicode_DATA(text), writer->start, (size_t)size);
    return text;
}

static char *pass_on(Writer *writer, char *at) {
    PyObject *result = copy_of_text(writer, at);
    if (result) Py_SETREF(result, PyObject_CallOneArg(writer->write, result));
    Py_XDECREF(result);
    return result ? writer->start : NULL;
}

char *pause_writing(Writer *writer, char *at) {
    if (writer->write) return pass_on(writer, at);
    writer->next_pause = at - writer->start + BYTES_BETWEEN_PAUSES;
    return let_others_run() < 0 ? NULL : at;
}

/* Gives the text, or None if it has been passed on. It frees the writer, also if `at` is NULL. */
PyObject *finish_text(Writer *writer, char *at) {
    PyObject *result = NULL;
    if (at && writer->write) {
        result = pass_on(writer, at) ? Py_NewRef(Py_None) : NULL;
    } else if (at && writer->is_ascii && at - writer->start > LARGEST_COPY) {
        if (PyUnicode_Resize(&writer->grown, at - writer->start) == 0) return writer->grown;
    } else if (at) {
        result = copy_of_text(writer, at);
    }
    Py_XDECREF(writer->grown);
    return result;
}
