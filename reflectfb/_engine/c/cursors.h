/* The reading half of views. */
#ifndef REFLECTFB_CURSORS_H
#define REFLECTFB_CURSORS_H

#include "region.h"

/* A cursor owns only its parent. The root at the end of that chain owns the buffer, the options
 * and, through its node, every other node. */
typedef struct Cursor {
    PyObject_HEAD
    Place place;
    struct Cursor *parent, *root;
    PyObject *name, *member; /* The step from the parent: a name or else `index`, then a member. */
    Pos index;
    PyObject *source; /* This and `options` are set in a root only. */
    ReadOptions options;
    PyObject *notes; /* A root's dict for `_fb_notes`, once that was called. */
} Cursor;

/* cursors.c */
extern PyTypeObject RecordCursorType, VectorCursorType, CursorIteratorType;
extern ATOMIC(PyTypeObject *) record_view_class;
extern ATOMIC(PyTypeObject *) vector_view_class;

/* cursor_reads.c */
PyObject *view_place(PyObject *source, const Place *place, const ReadOptions *options);
PyObject *read_field(Cursor *cursor, const Slot *slot);
PyObject *read_element(Cursor *cursor, Pos index);
PyObject *read_presence(Cursor *cursor, const Slot *slot);
PyObject *read_extent(Cursor *cursor, PyObject *ignored);
PyObject *read_key_order(Cursor *cursor, PyObject *ignored);
PyObject *read_whole(Cursor *cursor, PyObject *ignored);
PyObject *read_as_root(Cursor *cursor, PyObject *ignored);

#endif
