/* Writes the tables of a group: what their fields lead to, the fields, and the vtables. */
#include "write.h"

/* Writes what a field of the group's table `i` leads to, and notes its position. That is 1 for what
 * the table holds itself. */
INLINE int prepare_field(Writer *writer, Builder *out, Column *field, Pos row, int i) {
    Pos position;
    int32_t *tag = &field->positions[1][i];
    field->positions[0][i] = *tag = 0;
    if (is_null(field, row)) return field->slot.required || field->fallback ? -1 : 0;
    if (field->far) return -1; /* These are for huge records, so the twin's speed will do. */
    switch (field->kind) {
    case COLUMN_STRING: position = write_string(writer, out, field, row); break;
    case COLUMN_VECTOR: position = write_vector(writer, out, field, row, tag); break;
    case COLUMN_STRUCT: position = push(writer, out, 0, field->slot.alignment) ? 1 : -1; break;
    case COLUMN_UNION:
        *tag = 1;
        position = write_member(writer, out, field, row, !field->slot.required);
        break;
    default: position = write_value(writer, out, field, row);
    }
    field->positions[0][i] = (int32_t)position;
    return position < 0 ? -1 : 0;
}

/* Takes the next aligned place in a table for a field that is present, and gives its position.
 * It does not branch, because whether a scalar has its default is often unpredictable. */
INLINE Pos place(Builder *out, Pos size, Pos alignment, Pos vtable_offset, bool is_present) {
    Pos mask = -(Pos)is_present, position = aligned(out->size + size, alignment) & mask;
    out->size = Py_MAX(out->size, position);
    if (alignment > OFFSET_SIZE) out->alignment = Py_MAX(out->alignment, alignment & mask);
    out->vtable_size = Py_MAX(out->vtable_size, (vtable_offset + 2) & mask);
    return position;
}

/* One scalar field of a group. Its size is a constant wherever this is inlined. */
INLINE int place_scalars(Builder *outs, Column *field, Pos row, int count, Pos size) {
    const uint8_t *from = scalar_at(field, row);
    prefetch_ahead(from);
    bool is_optional = !field->fallback;
    uint64_t omitted = is_optional ? 0 : scalar_bits(field->fallback, size);
    Pos vtable_offset = field->slot.offset;
    for (int i = 0; i < count; i++, from += size) {
        uint64_t bits = scalar_bits(from, size);
        bool is_absent = is_null(field, row + i);
        if (is_absent && !is_optional) return i;
        bool is_present = is_optional ? !is_absent : bits != omitted;
        /* For a field that is left out, this stores zeros where zeros are. */
        uint8_t *to = outs[i].end - aligned(outs[i].size + size, size);
        field->positions[0][i] = (int32_t)place(outs + i, size, size, vtable_offset, is_present);
        bits &= (uint64_t)-(Pos)is_present;
        memcpy(to, &bits, size);
    }
    return count;
}

/* Any other field of a group, or its tag. Its position becomes the one in the table. */
static int place_others(Builder *outs, Column *field, bool is_tag, Pos row, int count) {
    Column *held = field + is_tag;
    const Pos size = held->slot.size, alignment = held->slot.alignment;
    const Pos vtable_offset = is_tag ? field->tag_slot.offset : field->slot.offset;
    const bool is_inline = held->kind <= COLUMN_ARRAY;
    for (int i = 0; i < count; i++) {
        int32_t *position = &field->positions[is_tag][i], target = *position;
        if (!target) continue;
        *position = (int32_t)place(outs + i, size, alignment, vtable_offset, true);
        uint8_t *at = outs[i].end - *position;
        if (!is_inline)
            memcpy(at, &(int32_t){*position - target}, OFFSET_SIZE);
        else if (pack(held, row + i, at) < 0)
            return i;
    }
    return count;
}

INLINE void fill_entries(Builder *outs, const int32_t *positions, Pos vtable_offset, int count) {
    for (int i = 0; i < count; i++) {
        uint16_t entry = (uint16_t)((outs[i].table - positions[i]) & -(Pos)(positions[i] != 0));
        if (vtable_offset < outs[i].vtable_size)
            memcpy(outs[i].end - outs[i].size + vtable_offset, &entry, 2);
    }
}

/* Adds its vtable to each table of a group, whose fields are placed. */
static int add_vtables(Writer *writer, Builder *outs, Column *column, int count) {
    for (int i = 0; i < count; i++) {
        Builder *out = outs + i;
        out->table = aligned(out->size, OFFSET_SIZE) + OFFSET_SIZE;
        out->size = out->table + out->vtable_size;
        Pos table_size = out->table - out->before_table;
        uint32_t header = (uint32_t)(out->vtable_size | table_size << 16);
        memcpy(out->end - out->size, &header, VTABLE_HEADER_SIZE);
        if (table_size > LARGEST_TABLE) count = i;
    }
    for (EACH_CHILD(field, column)) {
        fill_entries(outs, field->positions[0], field->slot.offset, count);
        if (field->tag_slot.offset)
            fill_entries(outs, field->positions[1], field->tag_slot.offset, count);
    }
    for (int i = 0; i < count; i++) {
        Builder *out = outs + i;
        bool is_alone = column == writer->job.columns && !out->has_pooled;
        Pos vtable =
            is_alone ? out->size : share_last(writer, out, out->vtable_size, out->table, false);
        if (vtable < 0) return i;
        memcpy(out->end - out->table, &(int32_t){(int32_t)(vtable - out->table)}, OFFSET_SIZE);
    }
    return count;
}

/* Writes a group of rows, each as a table in its own builder. Gives `count`, or else the index of
 * the first that cannot be written. */
int write_tables(Writer *writer, Builder *outs, Column *column, Pos row, int count) {
    Pos most = 2 * OFFSET_SIZE, last_entry = VTABLE_HEADER_SIZE;
    for (EACH_CHILD(field, column)) {
        most += field->slot.size + field->slot.alignment + 2 * field->tag_slot.size;
        last_entry = field->slot.offset;
        for (int i = 0; i < count && field->kind != COLUMN_SCALAR; i++) {
            if (prepare_field(writer, outs + i, field, row + i, i) < 0) count = i;
        }
    }
    for (int i = 0; i < count; i++) {
        if (make_room(writer, outs + i, most + last_entry + 2) < 0) count = i;
        outs[i].end = i < count ? address(outs + i, 0) : NULL;
        outs[i].before_table = outs[i].size;
        outs[i].vtable_size = VTABLE_HEADER_SIZE;
    }
    for (Py_ssize_t at = 0; at < column->write_order_size; at += 4) {
        uint32_t number = load_u32((const uint8_t *)column->write_order + at);
        Column *field = writer->job.columns + number / 2;
        switch (field->kind == COLUMN_SCALAR ? field->slot.size : 0) {
        case 1: count = place_scalars(outs, field, row, count, 1); break;
        case 2: count = place_scalars(outs, field, row, count, 2); break;
        case 4: count = place_scalars(outs, field, row, count, 4); break;
        case 8: count = place_scalars(outs, field, row, count, 8); break;
        default: count = place_others(outs, field, number % 2, row, count);
        }
    }
    return add_vtables(writer, outs, column, count);
}
