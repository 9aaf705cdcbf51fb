/* Reads the fields of a group of tables. */
#include "read.h"

/* One field of several tables. A scalar's size is a constant wherever this is inlined. */
INLINE int read_scalars(Job *job, Column *field, Table *tables, int count, Pos size) {
    const Slot slot = {.offset = field->slot.offset, .size = size, .alignment = size};
    if (job_reserve(job, &field->values, (field->rows + count) * size) < 0) return 0;
    uint8_t *to = (uint8_t *)field->values.buf + field->rows * size;
    Pos first = field->rows;
    prefetch_ahead(to);
    for (int i = 0; i < count; i++, to += size) {
        Table *table = tables + i;
        Pos position = find_field(table->region, &slot, table->position, table->vtable);
        if (position < 0) return i;
        const void *from =
            position ? (const char *)table->region->data + position : field->fallback;
        table->cost += position ? size : 0;
        if (from) {
            memcpy(to, from, size);
        } else {
            field->rows = first + i;
            if (add_null(job, field) < 0) return i;
        }
    }
    field->rows = first + count;
    return count;
}

/* What `read_field` does, for the usual string field of a group. */
static int read_strings(Job *job, Column *field, Table *tables, int count) {
    const Slot slot = {.offset = field->slot.offset,
                       .size = OFFSET_SIZE,
                       .alignment = OFFSET_SIZE,
                       .required = field->slot.required};
    Column *bytes = field + 1;
    Pos first = field->rows, used = bytes->rows;
    if (job_reserve(job, &field->values, (first + count + 1) * (Pos)sizeof(Pos)) < 0) return 0;
    Pos *offsets = (Pos *)field->values.buf + first;
    prefetch_ahead((uint8_t *)offsets);
    offsets[0] = used;
    for (int i = 0; i < count; i++) {
        Table *table = tables + i;
        Pos position = find_field(table->region, &slot, table->position, table->vtable);
        if (position > 0) {
            table->cost += OFFSET_SIZE;
            if ((position = follow(table->region, position, false)) < 0
                || (used = add_text(job, table->region, position, bytes, used)) < 0)
                return i;
            offsets[i + 1] = used;
            continue;
        }
        field->rows = first + i;
        bytes->rows = used;
        if (position < 0 || add_absent(job, field) < 0) return i;
        used = bytes->rows;
    }
    field->rows = first + count;
    bytes->rows = used;
    return count;
}

INLINE int read_field(Job *job, Column *field, Table *table, int depth) {
    Region *region = table->region;
    Pos position = find_field(region, &field->slot, table->position, table->vtable), tag_at = 0;
    if (field->tag_slot.offset)
        tag_at = find_field(region, &field->tag_slot, table->position, table->vtable);
    if (position < 0 || tag_at < 0) return -1;
    table->cost += (position ? field->slot.size : 0) + (tag_at ? field->tag_slot.size : 0);
    if (!(position || tag_at))
        return charge(region, field->null_cost, table->position) < 0 ? -1 : add_absent(job, field);
    if (!field->tag_slot.offset) return read_value(job, region, field, position, depth);
    if (field->kind == COLUMN_UNION) return read_union(job, region, field, tag_at, position, depth);
    return read_unions(job, region, field, tag_at, position, depth);
}

int read_tables(Job *job, Column *column, Table *tables, int count, int depth) {
    for (int i = 0; i < count; i++) {
        Table *table = tables + i;
        Pos heaviest = OFFSET_SIZE * (table->region->options->max_expansion - 1);
        table->cost = OFFSET_SIZE + Py_MIN(column->weight, heaviest);
        if (check_depth(table->region, table->position, depth) < 0
            || find_vtable(table->region, table->position, &table->vtable) < 0)
            count = i;
    }
    for (EACH_CHILD(field, column)) {
        if (field->kind == COLUMN_STRING && !field->far) {
            count = read_strings(job, field, tables, count);
            continue;
        }
        switch (field->kind == COLUMN_SCALAR ? field->slot.size : 0) {
        case 1: count = read_scalars(job, field, tables, count, 1); break;
        case 2: count = read_scalars(job, field, tables, count, 2); break;
        case 4: count = read_scalars(job, field, tables, count, 4); break;
        case 8: count = read_scalars(job, field, tables, count, 8); break;
        default:
            for (int i = 0; i < count; i++) {
                if (read_field(job, field, tables + i, depth + 1) < 0) count = i;
            }
        }
    }
    for (int i = 0; i < count; i++) {
        if (charge(tables[i].region, tables[i].cost, tables[i].position) < 0) count = i;
    }
    column->rows += count;
    return count;
}
