/* Turns records into Arrow's buffers, and back: the twin of python/columns.py.
 *
 * The loops run without the GIL, so they make no messages. A function that fails returns NULL or
 * -1, the loop reports the row that it stopped at, and the twin then says what is wrong with it. */
#ifndef REFLECTFB_COLUMNS_H
#define REFLECTFB_COLUMNS_H

#include "../region.h"
#include "../size_prefixes.h"
#include "../utf8.h"

/* The loops take this many records at a time, one field of all and then the next. That keeps each
 * inner loop short and predictable, while the records stay in the processor's cache. */
#define GROUP_SIZE 32

/* The inline kinds come first. */
typedef enum {
    COLUMN_SCALAR,
    COLUMN_STRUCT,
    COLUMN_ARRAY,
    COLUMN_STRING,
    COLUMN_VECTOR,
    COLUMN_NESTED,
    COLUMN_TABLE,
    COLUMN_UNION,
} ColumnKind;

/* A `columns.Column`. Its first child lies right after it, and `next` is past its last one. */
typedef struct Column {
    int kind, far, shared;
    struct Column *next;
    Pos rows;
    Py_buffer values, validity;
    Slot slot, tag_slot; /* Without a tag, the second has an offset of 0. */
    Pos count_size, content_alignment, length, weight, null_cost;
    const char *fallback, *write_order;
    Py_ssize_t fallback_size, write_order_size;

    /* For writing. No column lies within itself, so it can hold the state of its current values:
     * for each table of a group, where this field, and its tag, lead or lie. 0 is for absent. */
    Pos first;
    int32_t positions[2][GROUP_SIZE];
    Py_buffer scratch;
} Column;

#define EACH_CHILD(child, column)                                                                  \
    Column *child = (column) + 1;                                                                  \
    child < (column)->next;                                                                        \
    child = child->next

/* One call of a loop. */
typedef struct {
    Column *columns, *end;
    PyObject *allocate; /* Gives a writable buffer of a size. */
    PyThreadState *thread;
    Pos row, rows, allocated;
    const uint8_t *source_end;
} Job;

/* `job_open` and `job_close` need the GIL. The others take it for a moment, from `thread`. */
int job_open(Job *job, PyObject *tree, PyObject *allocate);
void job_close(Job *job);
COLD int job_resize(Job *job, Py_buffer *buffer, Pos size);
COLD int job_grow(Job *job, Py_buffer *buffer, Pos needed);

INLINE int job_reserve(Job *job, Py_buffer *buffer, Pos needed) {
    return UNLIKELY(needed > buffer->len) ? job_grow(job, buffer, needed) : 0;
}

/* The processor does not foresee which bytes come next, as records differ in size and columns are
 * many. This covers what a usual record, or one field of a group, takes. */
INLINE void prefetch_ahead(const uint8_t *at) {
#ifdef __GNUC__
    for (uintptr_t ahead = 2048; ahead < 2048 + 256; ahead += 64)
        __builtin_prefetch((const void *)((uintptr_t)at + ahead));
#else
    (void)at;
#endif
}

/* Most strings are short, and to move this many bytes is quicker than to call `memcpy`. */
#define SHORT_TEXT 16

/* SHORT_TEXT bytes, of which the first `count` have all their bits set. */
INLINE const uint8_t *first_bytes_mask(Pos count) {
    static const uint64_t ones_then_zeros[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    return (const uint8_t *)ones_then_zeros + SHORT_TEXT - count;
}

/* With a constant size, a copy is one instruction and not a call. */
INLINE void copy_scalar(void *to, const void *from, Pos size) {
    switch (size) {
    case 8: memcpy(to, from, 8); break;
    case 4: memcpy(to, from, 4); break;
    case 2: memcpy(to, from, 2); break;
    default: memcpy(to, from, 1);
    }
}

INLINE uint64_t scalar_bits(const void *at, Pos size) {
    return size == 8   ? load_u64(at)
           : size == 4 ? load_u32(at)
           : size == 2 ? load_u16(at)
                       : *(const uint8_t *)at;
}

/* The member of a union that a stored tag names, if it has a column. */
INLINE Column *member_column(Column *column, uint64_t tag) {
    Column *tags = column + 1;
    uint64_t mask = UINT64_MAX >> (64 - 8 * tags->slot.size);
    for (Column *member = tags->next; member < column->next; member = member->next) {
        if (((uint64_t)member->slot.offset & mask) == tag) return member;
    }
    return NULL;
}

PyObject *read_records(PyObject *module, PyObject *arguments);
PyObject *read_elements(PyObject *module, PyObject *arguments);
PyObject *write_records(PyObject *module, PyObject *arguments);

#endif
