/* Writes each row as a buffer, in the order and with the padding of encode.c. */
#include "columns.h"

/* A buffer under construction, at the end of `memory`. A position is a distance from that end. */
typedef struct {
    Py_buffer *memory;
    Pos size, alignment, number;
} Builder;

/* A vtable or a shared string that the builder with this number has written. */
typedef struct {
    Pos builder, position, size;
    uint64_t hash;
} Written;

/* `pool` is a hash table. An entry from before the current record counts as free. */
typedef struct {
    Job job;
    Py_buffer pool;
    Pos pooled, builders, record;
} Writer;

static Pos write_value(Writer *writer, Builder *out, Column *column, Pos row);

INLINE uint8_t *address(const Builder *out, Pos position) {
    return (uint8_t *)out->memory->buf + out->memory->len - position;
}

static COLD int enlarge(Writer *writer, Builder *out, Pos size) {
    Pos old_size = out->memory->len;
    if (size > LARGEST_PAYLOAD - out->size
        || job_resize(&writer->job, out->memory,
                      Py_MIN(2 * (out->size + size) + 256, LARGEST_PAYLOAD))
               < 0)
        return -1;
    memmove(address(out, out->size), (uint8_t *)out->memory->buf + old_size - out->size, out->size);
    return 0;
}

/* Makes room for `size` bytes at an aligned position, and gives their address. */
INLINE uint8_t *push(Writer *writer, Builder *out, Pos size, Pos alignment) {
    Pos padding = -(out->size + size) & (alignment - 1), all = size + padding;
    if (UNLIKELY(out->size + all >= out->memory->len) && enlarge(writer, out, all) < 0) return NULL;
    out->alignment = Py_MAX(out->alignment, alignment);
    uint8_t *at = address(out, out->size += all);
    if (padding) memset(at + size, 0, padding);
    return at;
}

INLINE Pos push_u32(Writer *writer, Builder *out, Pos value) {
    uint32_t narrow = (uint32_t)value;
    uint8_t *at = push(writer, out, OFFSET_SIZE, OFFSET_SIZE);
    if (!at) return -1;
    memcpy(at, &narrow, OFFSET_SIZE);
    return out->size;
}

INLINE Pos push_offset(Writer *writer, Builder *out, Pos target) {
    Pos position = out->size + (-out->size & (OFFSET_SIZE - 1)) + OFFSET_SIZE;
    return push_u32(writer, out, target ? position - target : 0);
}

INLINE bool is_null(const Column *column, Pos row) {
    const uint8_t *bits = column->validity.buf;
    return bits && !(bits[(column->first + row) / 8] >> (column->first + row) % 8 & 1);
}

INLINE const uint8_t *scalar_at(const Column *column, Pos row) {
    return (const uint8_t *)column->values.buf + (column->first + row) * column->slot.size;
}

/* The entry for these bytes: an earlier one, or else a free one. */
static Written *find_written(Writer *writer, const Builder *out, const uint8_t *bytes,
                             Written key) {
    size_t mask = writer->pool.len / sizeof(Written) - 1;
    for (size_t i = (size_t)(key.hash >> 32);; i++) {
        Written *entry = (Written *)writer->pool.buf + (i & mask);
        if (entry->builder < writer->record) return entry;
        if (bytes && entry->hash == key.hash && entry->builder == key.builder
            && entry->size == key.size && !memcmp(address(out, entry->position), bytes, key.size))
            return entry;
    }
}

static COLD int enlarge_pool(Writer *writer) {
    Pos count = writer->pool.len / (Pos)sizeof(Written);
    Py_buffer old = writer->pool;
    writer->pool = (Py_buffer){0};
    int status = job_resize(&writer->job, &writer->pool, Py_MAX(2 * count, 64) * sizeof(Written));
    if (status == 0) memset(writer->pool.buf, 0, writer->pool.len);
    for (Pos i = 0; i < count && status == 0; i++) {
        Written entry = ((Written *)old.buf)[i];
        if (entry.builder >= writer->record) *find_written(writer, NULL, NULL, entry) = entry;
    }
    PyEval_RestoreThread(writer->job.thread);
    PyBuffer_Release(&old);
    writer->job.thread = PyEval_SaveThread();
    return status;
}

/* Gives the position of the `size` bytes that were pushed last. If equal ones were written before,
 * it gives theirs, and takes the builder back to the size `before`. */
static Pos share_last(Writer *writer, Builder *out, Pos size, Pos before, bool is_string) {
    if (2 * writer->pooled * (Pos)sizeof(Written) >= writer->pool.len && enlarge_pool(writer) < 0)
        return -1;
    const uint8_t *bytes = address(out, out->size);
    uint64_t hash = (uint64_t)out->number;
    Pos i = 0;
    for (; i + 8 <= size; i += 8) hash = (hash ^ hash >> 32 ^ load_u64(bytes + i)) * GOLDEN_RATIO;
    for (; i < size; i++) hash = (hash ^ hash >> 32 ^ bytes[i]) * GOLDEN_RATIO;
    Written key = {out->number, out->size, size, (hash & ~1ULL) | is_string};
    Written *entry = find_written(writer, out, bytes, key);
    if (entry->builder == out->number) {
        out->size = before;
    } else {
        *entry = key;
        writer->pooled++;
    }
    return entry->position;
}

/* Stores a scalar, a struct or an array in bytes that are zero. */
static int pack(Column *column, Pos row, uint8_t *at) {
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
    memset(at, 0, rows.count * size);
    for (Pos i = 0; i < rows.count; i++) {
        if (pack(column, rows.start + i, at + i * size) < 0) return -1;
    }
    return 0;
}

/* Which of its child's rows a string or a vector holds. */
INLINE int items_of(const Column *column, Pos row, Span *items) {
    const uint8_t *at = (const uint8_t *)column->values.buf + (column->first + row) * sizeof(Pos);
    uint64_t start = load_u64(at), end = load_u64(at + sizeof(Pos));
    *items = (Span){(Pos)start, (Pos)(end - start)};
    return start <= end && end <= (uint64_t)column[1].rows ? 0 : -1;
}

static Pos write_string(Writer *writer, Builder *out, Column *column, Pos row) {
    Span text;
    Pos before = out->size;
    uint8_t *at;
    if (items_of(column, row, &text) < 0 || !(at = push(writer, out, text.count + 1, OFFSET_SIZE)))
        return -1;
    if (text.count) memcpy(at, scalar_at(column + 1, text.start), text.count);
    at[text.count] = 0;
    if (!is_utf8(at, text.count) || push_u32(writer, out, text.count) < 0) return -1;
    return column->shared ? share_last(writer, out, OFFSET_SIZE + text.count, before, true)
                          : out->size;
}

/* Gives 0 for a member that has no value. */
static Pos write_member(Writer *writer, Builder *out, Column *column, Pos row, bool may_be_empty) {
    Column *tags = column + 1;
    Column *held = member_column(column, scalar_bits(scalar_at(tags, row), tags->slot.size));
    if (!held || is_null(tags, row)) return -1;
    if (is_null(held, row)) return may_be_empty && held->kind != COLUMN_STRUCT ? 0 : -1;
    if (held->kind != COLUMN_STRUCT) return write_value(writer, out, held, row);
    return push_inline(writer, out, held, (Span){row, 1}, held->slot.alignment) < 0 ? -1
                                                                                    : out->size;
}

static Pos write_vector(Writer *writer, Builder *out, Column *column, Pos row) {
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
            || (column->tag_position = push_u32(writer, out, items.count)) < 0)
            return -1;
    }
    if (job_reserve(&writer->job, &column->scratch, items.count * (Pos)sizeof(Pos)) < 0) return -1;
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

/* Writes what a field points to. Its `position` and `tag_position` are then 0 for what is left
 * out, 1 for what the table holds itself, and else where the offset must lead. */
INLINE int prepare_field(Writer *writer, Builder *out, Column *field, Pos row) {
    field->position = field->tag_position = 0;
    if (is_null(field, row)) return field->slot.required || field->fallback ? -1 : 0;
    if (field->kind == COLUMN_SCALAR) {
        Pos size = field->slot.size;
        field->position =
            !field->fallback
            || scalar_bits(scalar_at(field, row), size) != scalar_bits(field->fallback, size);
    } else if (field->kind == COLUMN_STRUCT) {
        field->position = push(writer, out, 0, field->slot.alignment) ? 1 : -1;
    } else if (field->kind == COLUMN_UNION) {
        field->tag_position = 1;
        field->position = write_member(writer, out, field, row, !field->slot.required);
    } else {
        field->position = write_value(writer, out, field, row);
    }
    return field->position < 0 ? -1 : 0;
}

static Pos write_table(Writer *writer, Builder *out, Column *column, Pos row) {
    Pos vtable_size = VTABLE_HEADER_SIZE;
    for (EACH_CHILD(field, column)) {
        if (prepare_field(writer, out, field, row) < 0) return -1;
        if (field->tag_position) vtable_size = field->tag_slot.offset + 2;
        if (field->position) vtable_size = field->slot.offset + 2;
    }
    /* From here on, a field's positions say where the table stores it. */
    Pos end = out->size;
    for (Py_ssize_t i = 0; i < column->write_order_size; i += 4) {
        uint32_t number = load_u32((const uint8_t *)column->write_order + i);
        Column *field = writer->job.columns + number / 2;
        Pos *position = number % 2 ? &field->tag_position : &field->position;
        if (!*position) continue;
        Column *held = number % 2 ? field + 1 : field;
        if (held->kind > COLUMN_ARRAY) {
            if (push_offset(writer, out, *position) < 0) return -1;
        } else if (held->kind == COLUMN_SCALAR) {
            uint8_t *at = push(writer, out, held->slot.size, held->slot.size);
            if (!at) return -1;
            copy_scalar(at, scalar_at(held, row), held->slot.size);
        } else if (push_inline(writer, out, held, (Span){row, 1}, held->slot.alignment) < 0) {
            return -1;
        }
        *position = out->size;
    }
    Pos table = push_u32(writer, out, 0);
    uint8_t *entries = table < 0 ? NULL : push(writer, out, vtable_size, 2);
    if (!entries || table - end > LARGEST_TABLE) return -1;
    memset(entries, 0, vtable_size);
    memcpy(entries, (uint16_t[]){(uint16_t)vtable_size, (uint16_t)(table - end)}, 4);
    for (EACH_CHILD(field, column)) {
        uint16_t value = (uint16_t)(table - field->position);
        uint16_t tag = (uint16_t)(table - field->tag_position);
        if (field->position) memcpy(entries + field->slot.offset, &value, 2);
        if (field->tag_position) memcpy(entries + field->tag_slot.offset, &tag, 2);
    }
    Pos vtable = share_last(writer, out, vtable_size, table, false);
    if (vtable < 0) return -1;
    memcpy(address(out, table), &(int32_t){(int32_t)(vtable - table)}, OFFSET_SIZE);
    return table;
}

/* A whole buffer in `out`, whose root is a row of `table`. */
static int write_buffer(Writer *writer, Builder *out, Column *table, Pos row, Pos prefix_size,
                        const char *identifier, Pos identifier_size) {
    out->alignment = OFFSET_SIZE;
    out->number = ++writer->builders;
    Pos root = write_value(writer, out, table, row);
    Pos header_size = prefix_size + OFFSET_SIZE + identifier_size;
    uint8_t *at =
        root < 0 ? NULL : push(writer, out, header_size, Py_MAX(out->alignment, prefix_size));
    if (!at) return -1;
    Pos size = out->size - prefix_size, offset = size - root;
    if (prefix_size) copy_scalar(at, &size, prefix_size);
    memcpy(at + prefix_size, &offset, OFFSET_SIZE);
    if (identifier_size) memcpy(at + prefix_size + OFFSET_SIZE, identifier, IDENTIFIER_SIZE);
    return 0;
}

static Pos write_nested(Writer *writer, Builder *out, Column *column, Pos row) {
    Builder inner = {.memory = &column->scratch};
    if (write_buffer(writer, &inner, column + 1, row, 0, NULL, 0) < 0) return -1;
    uint8_t *at = push(writer, out, inner.size, Py_MAX(inner.alignment, column->content_alignment));
    if (!at) return -1;
    memcpy(at, address(&inner, inner.size), inner.size);
    return push_u32(writer, out, inner.size);
}

/* Writes a value that is stored behind an offset, and gives its position. */
static Pos write_value(Writer *writer, Builder *out, Column *column, Pos row) {
    if (column->far) return -1; /* These are for huge records, so the twin's speed will do. */
    switch (column->kind) {
    case COLUMN_STRING: return write_string(writer, out, column, row);
    case COLUMN_VECTOR: return write_vector(writer, out, column, row);
    case COLUMN_NESTED: return write_nested(writer, out, column, row);
    default: return write_table(writer, out, column, row);
    }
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
    PyObject *tree, *buffers, *allocate, *result = NULL;
    Pos first, prefix_size, used = 0;
    const char *identifier;
    Py_ssize_t identifier_size;
    Py_buffer ends = {0}, data = {0}, memory = {0};
    Writer writer = {0};
    Job *job = &writer.job;
    if (!PyArg_ParseTuple(arguments, "OOLLy#O", &tree, &buffers, &first, &prefix_size, &identifier,
                          &identifier_size, &allocate))
        return NULL;
    int status = job_open(job, tree, allocate);
    for (Column *column = job->columns; column != job->end && status == 0; column++) {
        PyObject *one = PyList_GetItem(buffers, column - job->columns);
        status = one ? take_buffers(column, one) : -1;
    }
    if (status == 0) {
        job->rows = job->columns->rows - first;
        job->thread = PyEval_SaveThread();
        status = job_resize(job, &ends, (job->rows + 1) * (Pos)sizeof(Pos));
        for (; status == 0; job->row++) {
            ((Pos *)ends.buf)[job->row] = used;
            Builder out = {.memory = &memory};
            writer.record = writer.builders + 1;
            writer.pooled = 0;
            if (job->row == job->rows
                || write_buffer(&writer, &out, job->columns, first + job->row, prefix_size,
                                identifier, identifier_size)
                       < 0
                || job_reserve(job, &data, used + out.size) < 0)
                break;
            memcpy((uint8_t *)data.buf + used, address(&out, out.size), out.size);
            used += out.size;
        }
        PyEval_RestoreThread(job->thread);
        if (!PyErr_Occurred())
            result = Py_BuildValue("LOO", job->row, ends.obj, data.obj ? data.obj : Py_None);
    }
    job_close(job);
    Py_buffer *owned[] = {&ends, &data, &memory, &writer.pool};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(owned); i++) PyBuffer_Release(owned[i]);
    return result;
}
