/* The module, and the memory of its loops. */
#include "../threads.h"
#include "columns.h"

#define LARGEST_FIRST_GUESS (1 << 20)
#define LARGEST_GUESS (16 << 20)

/* The checks of region.h call this when they fail. Here there is no GIL to raise with. */
int raise_message(const char *Py_UNUSED(name), const char *Py_UNUSED(format), ...) { return -1; }

static int column_from(PyObject *described, Column *column) {
    Slot *slot = &column->slot, *tag = &column->tag_slot;
    int span, required;
    PyObject *offset;
    if (!PyArg_ParseTuple(described, "ii(OLLp)(LLL)(ppLL)LLLz#y#", &column->kind, &span, &offset,
                          &slot->size, &slot->alignment, &required, &tag->offset, &tag->size,
                          &tag->alignment, &column->far, &column->shared, &column->count_size,
                          &column->content_alignment, &column->length, &column->weight,
                          &column->null_cost, &column->fallback, &column->fallback_size,
                          &column->write_order, &column->write_order_size))
        return -1;
    /* A member's offset is its tag, which may be negative or take all 64 bits. */
    slot->offset = (Pos)PyLong_AsUnsignedLongLongMask(offset);
    slot->required = required;
    column->next = column + span;
    return 0;
}

int job_open(Job *job, PyObject *tree, PyObject *allocate) {
    *job = (Job){.allocate = allocate};
    /* The columns point into this tuple, which the tree keeps alive. */
    PyObject *described = PyObject_GetAttrString(tree, "described");
    if (!described) return -1;
    Py_ssize_t count = PyTuple_Size(described);
    job->end = job->columns = count < 0 ? NULL : PyMem_Calloc(count, sizeof(Column));
    if (count >= 0 && !job->columns) PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        column_from(PyTuple_GET_ITEM(described, i), job->end++);
    Py_DECREF(described);
    return PyErr_Occurred() ? -1 : 0;
}

void job_close(Job *job) {
    for (Column *column = job->columns; column != job->end; column++) {
        PyBuffer_Release(&column->values);
        PyBuffer_Release(&column->validity);
        PyBuffer_Release(&column->scratch);
    }
    PyMem_Free(job->columns);
}

/* Replaces a buffer by a larger one that starts with the same bytes. */
int job_resize(Job *job, Py_buffer *buffer, Pos size) {
    Py_buffer larger;
    PyEval_RestoreThread(job->thread);
    /* After a failure, a loop may still go on with the earlier rows of its group. */
    PyObject *object = PyErr_Occurred() ? NULL : PyObject_CallFunction(job->allocate, "L", size);
    int status = object ? PyObject_GetBuffer(object, &larger, PyBUF_WRITABLE) : -1;
    Py_XDECREF(object);
    if (status == 0) {
        if (buffer->len) memcpy(larger.buf, buffer->buf, buffer->len);
        job->allocated += size - buffer->len;
        PyBuffer_Release(buffer);
        *buffer = larger;
    }
    job->thread = PyEval_SaveThread();
    return status;
}

/* Guesses that the remaining rows need as much as those so far, so that a buffer seldom moves. */
int job_grow(Job *job, Py_buffer *buffer, Pos needed) {
    Pos most = buffer->len < LARGEST_FIRST_GUESS ? LARGEST_FIRST_GUESS : LARGEST_GUESS;
    Pos guess = (Py_MIN(needed, most) / (job->row + 1) + 1) * (job->rows + 1);
    Pos least = Py_MAX(needed, buffer->len + buffer->len / 2);
    return job_resize(job, buffer, Py_MAX(least, Py_MIN(guess, most)));
}

static PyMethodDef functions[] = {
    {"read_records", read_records, METH_VARARGS, NULL},
    {"read_elements", read_elements, METH_VARARGS, NULL},
    {"write_records", write_records, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "reflectfb._engine._native_columns",
    .m_methods = functions,
    .m_slots = (PyModuleDef_Slot[]){NEEDS_NO_GIL, {0}},
};

PyMODINIT_FUNC PyInit__native_columns(void) { return PyModuleDef_Init(&definition); }
