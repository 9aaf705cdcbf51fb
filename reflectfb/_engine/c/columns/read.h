/* What the parts of the reading loop share. */
#ifndef REFLECTFB_COLUMNS_READ_H
#define REFLECTFB_COLUMNS_READ_H

#include "columns.h"

/* One of the tables that are read together. */
typedef struct {
    Region *region;
    Pos position, cost;
    Vtable vtable;
} Table;

/* read.c */
int add_null(Job *job, Column *column);
int read_union(Job *job, Region *region, Column *column, Pos tag_at, Pos position, int depth);
int read_unions(Job *job, Region *region, Column *column, Pos tags_at, Pos position, int depth);
int read_value(Job *job, Region *region, Column *column, Pos position, int depth);

/* read_tables.c: reads a group of tables. Gives `count`, or else
 * the index of the first table that is not sound. The columns are then of no use. */
int read_tables(Job *job, Column *column, Table *tables, int count, int depth);

INLINE int add_scalar(Job *job, Column *column, const void *value) {
    Pos size = column->slot.size, used = column->rows++ * size;
    if (job_reserve(job, &column->values, used + size) < 0) return -1;
    copy_scalar((uint8_t *)column->values.buf + used, value, size);
    return 0;
}

INLINE int add_scalars(Job *job, Column *column, const void *values, Pos count) {
    Pos size = column->slot.size, used = column->rows * size;
    if (job_reserve(job, &column->values, used + count * size) < 0) return -1;
    if (count) memcpy((uint8_t *)column->values.buf + used, values, count * size);
    column->rows += count;
    return 0;
}

/* Ends a string or a vector, whose bytes or elements were added to the child. */
INLINE int end_list(Job *job, Column *column) {
    if (job_reserve(job, &column->values, (++column->rows + 1) * (Pos)sizeof(Pos)) < 0) return -1;
    Pos *offsets = column->values.buf;
    offsets[0] = 0;
    offsets[column->rows] = column[1].rows;
    return 0;
}

INLINE int add_absent(Job *job, Column *column) {
    if (!column->fallback) return add_null(job, column);
    if (column->kind == COLUMN_SCALAR) return add_scalar(job, column, column->fallback);
    if (add_scalars(job, column + 1, column->fallback, column->fallback_size) < 0) return -1;
    return end_list(job, column);
}

/* Copies a string's bytes to follow the `used` ones of a column, and gives how many are used then.
 * What gets checked is the copy, as the source may change meanwhile. */
INLINE Pos add_text(Job *job, Region *region, Pos position, Column *bytes, Pos used) {
    Span text;
    if (find_string(region, position, &text) < 0
        || job_reserve(job, &bytes->values, used + text.count + SHORT_TEXT) < 0)
        return -1;
    const uint8_t *from = region->data + text.start;
    uint8_t *copy = (uint8_t *)bytes->values.buf + used;
    uint64_t seen = HIGH_BITS;
    if (text.count <= SHORT_TEXT && job->source_end - from >= SHORT_TEXT) {
        /* The bytes past the string's end are not checked, and the next string overwrites them. */
        uint64_t low = load_u64(from), high = load_u64(from + 8);
        const uint8_t *mask = first_bytes_mask(text.count);
        memcpy(copy, &low, 8);
        memcpy(copy + 8, &high, 8);
        seen = (low & load_u64(mask)) | (high & load_u64(mask + 8));
    } else {
        memcpy(copy, from, text.count);
    }
    return UNLIKELY(seen & HIGH_BITS) && !is_utf8(copy, text.count) ? -1 : used + text.count;
}

#endif
