/* What the parts of the writing loop share. */
#ifndef REFLECTFB_COLUMNS_WRITE_H
#define REFLECTFB_COLUMNS_WRITE_H

#include "builder.h"

/* write.c */
int pack(Column *column, Pos row, uint8_t *at);
Pos write_member(Writer *writer, Builder *out, Column *column, Pos row, bool may_be_empty);
Pos write_vector(Writer *writer, Builder *out, Column *column, Pos row, int32_t *tags);
Pos write_value(Writer *writer, Builder *out, Column *column, Pos row);

/* write_tables.c */
int write_tables(Writer *writer, Builder *outs, Column *column, Pos row, int count);

INLINE bool is_null(const Column *column, Pos row) {
    const uint8_t *bits = column->validity.buf;
    return bits && !(bits[(column->first + row) / 8] >> (column->first + row) % 8 & 1);
}

INLINE const uint8_t *scalar_at(const Column *column, Pos row) {
    return (const uint8_t *)column->values.buf + (column->first + row) * column->slot.size;
}

/* Which of its child's rows a string or a vector holds. */
INLINE int items_of(const Column *column, Pos row, Span *items) {
    const uint8_t *at = (const uint8_t *)column->values.buf + (column->first + row) * sizeof(Pos);
    uint64_t start = load_u64(at), end = load_u64(at + sizeof(Pos));
    *items = (Span){(Pos)start, (Pos)(end - start)};
    return start <= end && end <= (uint64_t)column[1].rows ? 0 : -1;
}

INLINE Pos write_string(Writer *writer, Builder *out, Column *column, Pos row) {
    Span text;
    if (items_of(column, row, &text) < 0) return -1;
    Pos before = out->size, size = OFFSET_SIZE + text.count;
    if (make_room(writer, out, size + OFFSET_SIZE + SHORT_TEXT) < 0) return -1;
    uint8_t *at = address(out, out->size = aligned(before + size + 1, OFFSET_SIZE));
    if (text.count <= SHORT_TEXT && text.start + text.count >= SHORT_TEXT) {
        /* This takes bytes from before the string too, and stores zeros for them. */
        const uint8_t *from = scalar_at(column + 1, text.start + text.count - SHORT_TEXT);
        const uint8_t *others = first_bytes_mask(SHORT_TEXT - text.count);
        for (int i = 0; i < SHORT_TEXT; i += 8) {
            uint64_t word = load_u64(from + i) & ~load_u64(others + i);
            memcpy(at + size - SHORT_TEXT + i, &word, 8);
        }
    } else if (text.count) {
        memcpy(at + OFFSET_SIZE, scalar_at(column + 1, text.start), text.count);
    }
    memcpy(at, &text.count, OFFSET_SIZE);
    return column->shared ? share_last(writer, out, size, before, true) : out->size;
}

#endif
