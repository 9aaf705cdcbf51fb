/* Appends each record to the columns, with the checks and the charges of decode.c. */
#include "read.h"

/* A batch ends with the group of rows that takes its buffers past this size. */
#define LARGEST_BATCH (32 << 20)

/* Bits start as ones, so a row that is not null costs nothing here. */
static int extend_validity(Job *job, Column *column) {
    Pos known = column->validity.len;
    if (job_reserve(job, &column->validity, column->rows / 8 + 1) < 0) return -1;
    if (column->validity.len > known)
        memset((uint8_t *)column->validity.buf + known, 0xFF, column->validity.len - known);
    return 0;
}

/* All that lies within a null is null too. */
int add_null(Job *job, Column *column) {
    static const uint64_t zero = 0;
    if (extend_validity(job, column) < 0) return -1;
    ((uint8_t *)column->validity.buf)[column->rows / 8] &= ~(1 << column->rows % 8);
    if (column->kind == COLUMN_SCALAR) return add_scalar(job, column, &zero);
    if (column->kind == COLUMN_STRING || column->kind == COLUMN_VECTOR)
        return end_list(job, column);
    column->rows++;
    for (Pos i = 0; i < Py_MAX(column->length, 1); i++) {
        for (EACH_CHILD(child, column)) {
            if (add_null(job, child) < 0) return -1;
        }
    }
    return 0;
}

static int read_content(Job *job, Region *region, Column *column, Pos position, int depth);

static int read_items(Job *job, Region *region, Column *element, Span items, int depth) {
    if (element->kind == COLUMN_SCALAR)
        return add_scalars(job, element, region->data + items.start, items.count);
    for (Pos i = 0; i < items.count; i++) {
        if (read_value(job, region, element, items.start + i * element->slot.size, depth) < 0)
            return -1;
    }
    return 0;
}

int read_union(Job *job, Region *region, Column *column, Pos tag_at, Pos position, int depth) {
    Column *tags = column + 1;
    uint64_t tag = tag_at ? scalar_bits(region->data + tag_at, tags->slot.size) : 0;
    /* All members but one are null. */
    if (charge(region, column->null_cost, position) < 0) return -1;
    if (!tag) return column->slot.required ? -1 : add_null(job, column);
    column->rows++;
    if (add_scalar(job, tags, &tag) < 0) return -1;
    Column *held = position ? member_column(column, tag) : NULL;
    for (Column *member = tags->next; member < column->next; member = member->next) {
        if (member != held && add_null(job, member) < 0) return -1;
    }
    if (!held) return 0;
    Pos target = follow(region, position, false);
    if (target < 0) return -1;
    if (held->kind == COLUMN_STRUCT
        && (require(region, "", target, held->slot.size, held->slot.alignment) < 0
            || charge(region, held->slot.size, target) < 0))
        return -1;
    return read_content(job, region, held, target, depth);
}

static int find_items(Region *region, Pos position, const Column *vector, Pos size, Span *items) {
    Pos target = position ? follow(region, position, vector->far) : -1;
    return target < 0 ? -1 : find_vector(region, "", target, size, vector->count_size, items);
}

int read_unions(Job *job, Region *region, Column *column, Pos tags_at, Pos position, int depth) {
    Span tags, values;
    Pos tag_size = column[2].slot.size;
    if (find_items(region, tags_at, column, tag_size, &tags) < 0
        || find_items(region, position, column, OFFSET_SIZE, &values) < 0
        || tags.count != values.count || charge(region, values.count * OFFSET_SIZE, position) < 0)
        return -1;
    for (Pos i = 0; i < values.count; i++) {
        Pos value_at = values.start + i * OFFSET_SIZE;
        if (read_union(job, region, column + 1, tags.start + i * tag_size, value_at, depth) < 0)
            return -1;
    }
    return end_list(job, column);
}

static int read_nested(Job *job, Region *region, Column *column, Pos position, int depth) {
    Span bytes;
    if (find_vector(region, "", position, 1, column->count_size, &bytes) < 0
        || bytes.count < SMALLEST_BUFFER)
        return -1;
    Region inner = *region;
    inner.base = bytes.start;
    inner.end = bytes.start + bytes.count;
    int status = read_value(job, &inner, column + 1, bytes.start, depth);
    region->budget = inner.budget;
    column->rows++;
    return status;
}

/* Reads the value that starts at the position. */
static int read_content(Job *job, Region *region, Column *column, Pos position, int depth) {
    Column *child = column + 1;
    Span items = {position, column->length};
    switch (column->kind) {
    case COLUMN_SCALAR: return add_scalar(job, column, region->data + position);
    case COLUMN_STRING:
        child->rows = add_text(job, region, position, child, child->rows);
        return child->rows < 0 ? -1 : end_list(job, column);
    case COLUMN_TABLE: {
        Table table = {.region = region, .position = position};
        return read_tables(job, column, &table, 1, depth) ? 0 : -1;
    }
    case COLUMN_NESTED: return read_nested(job, region, column, position, depth);
    case COLUMN_ARRAY: column->rows++; return read_items(job, region, child, items, depth);
    case COLUMN_VECTOR:
        if (find_vector(region, "", position, child->slot.size, column->count_size, &items) < 0
            || charge(region, items.count * child->slot.size, position) < 0
            || read_items(job, region, child, items, depth) < 0)
            return -1;
        return end_list(job, column);
    default:
        column->rows++;
        for (EACH_CHILD(field, column)) {
            if (read_content(job, region, field, position + field->slot.offset, depth) < 0)
                return -1;
        }
        return 0;
    }
}

/* Reads the value whose parent holds it, or an offset to it, at the position. */
int read_value(Job *job, Region *region, Column *column, Pos position, int depth) {
    if (column->kind > COLUMN_ARRAY && (position = follow(region, position, column->far)) < 0)
        return -1;
    return read_content(job, region, column, position, depth);
}

static PyObject *or_none(PyObject *object) { return object ? object : Py_None; }

/* Takes the GIL again, and gives the fields of a `columns.Outcome`. */
static PyObject *outcome(Job *job, int status, Pos budget) {
    for (Column *column = job->columns; column < job->end && status == 0; column++) {
        if (column->validity.obj) status = extend_validity(job, column);
    }
    PyEval_RestoreThread(job->thread);
    if (status < 0)
        return PyErr_Occurred() ? NULL : Py_BuildValue("LOL", job->row, Py_None, budget);
    PyObject *all = PyList_New(job->end - job->columns);
    for (Column *column = job->columns; all && column < job->end; column++) {
        PyObject *one = Py_BuildValue("LOO", column->rows, or_none(column->validity.obj),
                                      or_none(column->values.obj));
        if (!one || PyList_SetItem(all, column - job->columns, one) < 0) Py_CLEAR(all);
    }
    return all ? Py_BuildValue("LNL", job->row, all, budget) : NULL;
}

static int limits_from(PyObject *tuple, void *address) {
    ReadOptions *options = address;
    PyObject *used = PyTuple_GetSlice(tuple, 0, 4);
    int ok = used
             && PyArg_ParseTuple(used, "iLsL", &options->max_depth, &options->max_expansion,
                                 &options->errors, &options->smallest_charged_size);
    Py_XDECREF(used);
    return ok;
}

/* The checks of `roots.find_root`. */
INLINE Pos find_root(Region *region, Pos prefix_size, const char *identifier) {
    if (region->end < prefix_size) return -1;
    prefix_size = prefix_width(region->data, region->end, prefix_size);
    if (prefix_size) {
        uint64_t stated = scalar_bits(region->data, prefix_size);
        if (stated > (uint64_t)(region->end - prefix_size)) return -1;
        region->end = prefix_size + (Pos)stated;
    }
    if (region->end - prefix_size < SMALLEST_BUFFER) return -1;
    if (!prefix_size && may_have_prefix(region->data)) return -1;
    if (identifier && memcmp(region->data + prefix_size + OFFSET_SIZE, identifier, IDENTIFIER_SIZE))
        return -1;
    return follow(region, prefix_size, false);
}

static int read_groups(Job *job, const Py_buffer *data, const uint8_t *bounds, Pos end_row,
                       Pos prefix_size, const char *identifier, const ReadOptions *options) {
    Region regions[GROUP_SIZE];
    Table roots[GROUP_SIZE];
    Pos largest_charged_size = LLONG_MAX / options->max_expansion;
    while (job->row < end_row && job->allocated < LARGEST_BATCH) {
        Pos first = job->row;
        int wanted = (int)Py_MIN(end_row - first, GROUP_SIZE), count = 0;
        for (; count < wanted; count++, bounds += sizeof(Pos)) {
            uint64_t start = load_u64(bounds), end = load_u64(bounds + sizeof(Pos));
            if (start > end || end > (uint64_t)data->len) break;
            Pos size = (Pos)(end - start), charged = Py_MAX(size, options->smallest_charged_size);
            Region *region = roots[count].region = regions + count;
            *region = (Region){
                .data = (const uint8_t *)data->buf + start, .end = size, .options = options};
            region->budget = Py_MIN(charged, largest_charged_size) * options->max_expansion;
            prefetch_ahead(region->data);
            if ((roots[count].position = find_root(region, prefix_size, identifier)) < 0) break;
        }
        /* Buffers that must grow go by the rows read so far, which now include this group. */
        job->row = first + wanted - 1;
        count = read_tables(job, job->columns, roots, count, 0);
        job->row = first + count;
        if (count < wanted) return -1;
    }
    return 0;
}

PyObject *read_records(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tree, *blocks, *allocate, *locate, *block, *result = NULL;
    Pos expected_rows, prefix_size;
    const char *identifier;
    Py_ssize_t identifier_size;
    ReadOptions options = {0};
    Job job;
    if (!PyArg_ParseTuple(arguments, "O(OLLy#O&O)O", &tree, &blocks, &expected_rows, &prefix_size,
                          &identifier, &identifier_size, limits_from, &options, &locate, &allocate))
        return NULL;
    if (!PyIter_Check(blocks)) return PyErr_Format(PyExc_TypeError, "expected an iterator");
    int status = job_open(&job, tree, allocate);
    while (status == 0 && job.allocated < LARGEST_BATCH && (block = PyIter_Next(blocks))) {
        Py_buffer data, bounds;
        status = PyArg_ParseTuple(block, "y*y*", &data, &bounds) ? 0 : -1;
        Py_DECREF(block);
        if (status < 0) break;
        Pos end_row = job.row + bounds.len / (Pos)sizeof(Pos) - 1;
        job.rows = Py_MAX(expected_rows, end_row);
        job.source_end = (const uint8_t *)data.buf + data.len;
        job.thread = PyEval_SaveThread();
        status = read_groups(&job, &data, bounds.buf, end_row, prefix_size,
                             identifier_size ? identifier : NULL, &options);
        PyEval_RestoreThread(job.thread);
        PyBuffer_Release(&data);
        PyBuffer_Release(&bounds);
    }
    if (!PyErr_Occurred()) {
        job.thread = PyEval_SaveThread();
        result = outcome(&job, status, 0);
    }
    job_close(&job);
    return result;
}

PyObject *read_elements(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tree, *allocate, *result = NULL;
    Py_buffer data;
    Pos position, stride, length;
    int depth;
    ReadOptions options = {0};
    Region region = {.options = &options};
    Job job;
    if (!PyArg_ParseTuple(arguments, "O(y*LLLLLiLO&)O", &tree, &data, &region.base, &region.end,
                          &position, &stride, &length, &depth, &region.budget, limits_from,
                          &options, &allocate))
        return NULL;
    if (job_open(&job, tree, allocate) == 0) {
        int status = 0;
        region.data = data.buf;
        region.end = Py_MIN(region.end, data.len);
        job.rows = length;
        job.source_end = (const uint8_t *)data.buf + data.len;
        job.thread = PyEval_SaveThread();
        for (; job.row < job.rows && job.allocated < LARGEST_BATCH; job.row++, position += stride) {
            status = require(&region, "", position, job.columns->slot.size, 1);
            if (status < 0
                || (status = read_value(&job, &region, job.columns, position, depth)) < 0)
                break;
        }
        result = outcome(&job, status, region.budget);
    }
    job_close(&job);
    PyBuffer_Release(&data);
    return result;
}
