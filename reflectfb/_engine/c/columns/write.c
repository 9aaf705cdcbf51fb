/* Writes each row as a buffer, in the order and with the padding of encode.c. */
#include "write.h"

#define LARGE_RECORD 4096

/* Stores a scalar, a struct or an array in bytes that are zero. */
int pack(Column *column, Pos row, uint8_t *at) {
    if (is_null(column, row)) return -1;
    if (column->kind == COLUMN_SCALAR) copy_scalar(at, scalar_at(column, row), column->slot.size);
    for (EACH_CHILD(child, column)) {
        if (!column->length && pack(child, row, at + child->slot.offset) < 0) return -1;
        for (Pos i = 0; i < column->length; i++) {
            if (pack(child, row * column->length + i, at + i * child->slot.size) < 0) return -1;
        }
    }
    return 0;
}

static int push_inline(Writer *writer, Builder *out, Column *column, Span rows, Pos alignment) {
    Pos size = column->slot.size;
    uint8_t *at = push(writer, out, rows.count * size, alignment);
    if (!at || !rows.count) return at ? 0 : -1;
    if (column->kind == COLUMN_SCALAR && !column->validity.buf) {
        memcpy(at, scalar_at(column, rows.start), rows.count * size);
        return 0;
    }
    for (Pos i = 0; i < rows.count; i++) {
        if (pack(column, rows.start + i, at + i * size) < 0) return -1;
    }
    return 0;
}

/* Gives 0 for a member that has no value. */
Pos write_member(Writer *writer, Builder *out, Column *column, Pos row, bool may_be_empty) {
    Column *tags = column + 1;
    Column *held = member_column(column, scalar_bits(scalar_at(tags, row), tags->slot.size));
    if (!held || is_null(tags, row)) return -1;
    if (is_null(held, row)) return may_be_empty ? 0 : -1;
    if (held->kind != COLUMN_STRUCT) return write_value(writer, out, held, row);
    return push_inline(writer, out, held, (Span){row, 1}, held->slot.alignment) < 0 ? -1
                                                                                    : out->size;
}

/* For a vector of unions, `tags` gets the position of the vector of their tags. */
Pos write_vector(Writer *writer, Builder *out, Column *column, Pos row, int32_t *tags) {
    Span items;
    Column *element = column + 1;
    if (items_of(column, row, &items) < 0) return -1;
    Pos alignment = items.count ? Py_MAX(column->content_alignment, OFFSET_SIZE) : OFFSET_SIZE;
    if (element->kind <= COLUMN_ARRAY) {
        if (push_inline(writer, out, element, items, alignment) < 0) return -1;
        return push_u32(writer, out, items.count);
    }
    bool is_union = element->kind == COLUMN_UNION;
    if (is_union) {
        Pos tag_alignment = Py_MAX(items.count ? element[1].slot.size : 0, OFFSET_SIZE);
        if (push_inline(writer, out, element + 1, items, tag_alignment) < 0
            || (*tags = (int32_t)push_u32(writer, out, items.count)) < 0)
            return -1;
    }
    Pos needed = items.count * (Pos)sizeof(Pos);
    if (needed > column->scratch.len && job_resize(&writer->job, &column->scratch, 2 * needed) < 0)
        return -1;
    Pos *positions = column->scratch.buf;
    for (Pos i = 0, item = items.start; i < items.count; i++, item++) {
        if (is_null(element, item))
            positions[i] = is_union ? 0 : -1;
        else
            positions[i] = is_union ? write_member(writer, out, element, item, false)
                                    : write_value(writer, out, element, item);
        if (positions[i] < 0) return -1;
    }
    uint8_t *at = push(writer, out, items.count * OFFSET_SIZE, alignment);
    if (!at) return -1;
    for (Pos i = 0; i < items.count; i++) {
        uint32_t offset = positions[i] ? (uint32_t)(out->size - i * OFFSET_SIZE - positions[i]) : 0;
        memcpy(at + i * OFFSET_SIZE, &offset, OFFSET_SIZE);
    }
    return push_u32(writer, out, items.count);
}

/* Makes a whole buffer, whose root is the table written last. */
INLINE int add_header(Writer *writer, Builder *out, Pos prefix_size, const char *identifier) {
    Pos header_size = prefix_size + OFFSET_SIZE + (identifier ? IDENTIFIER_SIZE : 0);
    uint8_t *at = push(writer, out, header_size, Py_MAX(out->alignment, prefix_size));
    if (!at) return -1;
    Pos size = out->size - prefix_size, offset = size - out->table;
    if (prefix_size) copy_scalar(at, &size, prefix_size);
    memcpy(at + prefix_size, &offset, OFFSET_SIZE);
    if (identifier) memcpy(at + prefix_size + OFFSET_SIZE, identifier, IDENTIFIER_SIZE);
    return 0;
}

INLINE void start_buffer(Writer *writer, Builder *out, Py_buffer *memory) {
    out->memory = memory;
    out->size = out->repeated = 0;
    out->alignment = OFFSET_SIZE;
    out->number = ++writer->builders;
    out->has_pooled = false;
}

static Pos write_nested(Writer *writer, Builder *out, Column *column, Pos row) {
    Builder inner;
    start_buffer(writer, &inner, &column->scratch);
    if (!write_tables(writer, &inner, column + 1, row, 1)
        || add_header(writer, &inner, 0, NULL) < 0)
        return -1;
    uint8_t *at = push(writer, out, inner.size, Py_MAX(inner.alignment, column->content_alignment));
    if (!at) return -1;
    Pos size = inner.size;
    memcpy(at, address(&inner, size), size);
    pop(&inner, 0);
    return push_u32(writer, out, size);
}

/* Writes a string, a nested buffer or a table, and gives its position. */
Pos write_value(Writer *writer, Builder *out, Column *column, Pos row) {
    switch (column->kind) {
    case COLUMN_STRING: return write_string(writer, out, column, row);
    case COLUMN_NESTED: return write_nested(writer, out, column, row);
    default: return write_tables(writer, out, column, row, 1) ? out->table : -1;
    }
}

/* Appends rows to `data`, and their ends to `bounds`. Gives the size that `data` needs for the next
 * row if that is why it stops, and else 0. */
static Pos write_groups(Writer *writer, Py_buffer *memories, Py_buffer *data, Pos *bounds,
                        Pos prefix_size, const char *identifier) {
    Job *job = &writer->job;
    Builder outs[GROUP_SIZE];
    /* Large records go one by one, so that only one builder grows large. */
    for (int wanted = 1; job->row < job->rows;) {
        wanted = (int)Py_MIN(wanted, job->rows - job->row);
        writer->first_builder = writer->builders + 1;
        writer->pooled = 0;
        for (int i = 0; i < wanted; i++) start_buffer(writer, outs + i, memories + i);
        int count = write_tables(writer, outs, job->columns, job->row, wanted);
        for (Builder *out = outs; out < outs + count; out++) {
            if (add_header(writer, out, prefix_size, identifier) < 0) return 0;
            Pos start = bounds[job->row], end = start + out->size;
            if (end > data->len) return end;
            prefetch_ahead((uint8_t *)data->buf + start);
            memcpy((uint8_t *)data->buf + start, address(out, out->size), out->size);
            bounds[++job->row] = end;
            pop(out, 0);
        }
        if (count < wanted) break;
        wanted = bounds[job->row] - bounds[job->row - 1] < LARGE_RECORD ? GROUP_SIZE : 1;
    }
    return 0;
}

static int take_buffers(Column *column, PyObject *buffers) {
    PyObject *validity, *values;
    if (!PyArg_ParseTuple(buffers, "LOOL", &column->rows, &validity, &values, &column->first))
        return -1;
    if (validity != Py_None && PyObject_GetBuffer(validity, &column->validity, PyBUF_SIMPLE) < 0)
        return -1;
    return values == Py_None ? 0 : PyObject_GetBuffer(values, &column->values, PyBUF_SIMPLE);
}

PyObject *write_records(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tree, *buffers, *allocate;
    Pos first, prefix_size, needed = 0;
    const char *identifier;
    Py_ssize_t identifier_size;
    Py_buffer data, bounds, memories[GROUP_SIZE] = {{0}};
    Writer writer = {0};
    Job *job = &writer.job;
    if (!PyArg_ParseTuple(arguments, "OOL(w*w*Ly#)O", &tree, &buffers, &first, &data, &bounds,
                          &prefix_size, &identifier, &identifier_size, &allocate))
        return NULL;
    int status = job_open(job, tree, allocate);
    for (Column *column = job->columns; column != job->end && status == 0; column++) {
        PyObject *one = PyList_GetItem(buffers, column - job->columns);
        status = one ? take_buffers(column, one) : -1;
    }
    if (status == 0) {
        job->row = first;
        job->rows = Py_MIN(job->columns->rows, bounds.len / (Pos)sizeof(Pos) - 1);
        job->thread = PyEval_SaveThread();
        needed = write_groups(&writer, memories, &data, bounds.buf, prefix_size,
                              identifier_size ? identifier : NULL);
        PyEval_RestoreThread(job->thread);
    }
    job_close(job);
    for (int i = 0; i < GROUP_SIZE; i++) PyBuffer_Release(memories + i);
    PyBuffer_Release(&writer.pool);
    PyBuffer_Release(&data);
    PyBuffer_Release(&bounds);
    return PyErr_Occurred() ? NULL : Py_BuildValue("LL", job->row, needed);
}
