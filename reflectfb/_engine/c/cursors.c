/* The base types of views. _views adds the rest of their behaviour in subclasses. */
#include "cursors.h"

ATOMIC(PyTypeObject *) record_view_class;
ATOMIC(PyTypeObject *) vector_view_class;

static int cursor_traverse(Cursor *cursor, visitproc visit, void *arg) {
    Py_VISIT(cursor->parent);
    Py_VISIT(cursor->source);
    Py_VISIT(cursor->notes);
    if (cursor->source) Py_VISIT(cursor->place.node);
    return 0;
}

static void cursor_dealloc(Cursor *cursor) {
    PyObject_GC_UnTrack(cursor);
    Py_XDECREF(cursor->parent);
    if (cursor->source) {
        Py_DECREF(cursor->source);
        Py_XDECREF(cursor->notes);
        Py_DECREF(cursor->options.tuple);
        Py_DECREF(cursor->place.node);
    }
    Py_TYPE(cursor)->tp_free(cursor);
}

static PyObject *cursor_place(Cursor *cursor, PyObject *Py_UNUSED(ignored)) {
    const Place *place = &cursor->place;
    return call_function(shared.place_type, "(OOOLLLiLL)", place->node->plan, cursor->root->source,
                         cursor->root->options.tuple, place->base, place->end, place->position,
                         place->depth, place->length, place->tags);
}

static PyObject *cursor_steps(Cursor *cursor, PyObject *Py_UNUSED(ignored)) {
    PyObject *steps = PyList_New(0);
    for (; steps && cursor->parent; cursor = cursor->parent) {
        PyObject *step =
            cursor->name ? Py_NewRef(cursor->name) : PyLong_FromLongLong(cursor->index);
        if (!step || (cursor->member && PyList_Append(steps, cursor->member) < 0)
            || PyList_Append(steps, step) < 0) {
            Py_CLEAR(steps);
        }
        Py_XDECREF(step);
    }
    if (steps) PyList_Reverse(steps);
    return steps;
}

static PyObject *cursor_notes(Cursor *cursor, PyObject *Py_UNUSED(ignored)) {
    Cursor *root = cursor->root;
    PyObject *notes, *empty = PyDict_New();
    if (!empty) return NULL;
    LOCKED(root, notes = root->notes ? root->notes : (root->notes = Py_NewRef(empty)));
    Py_DECREF(empty);
    return Py_NewRef(notes);
}

static PyObject *cursor_plan(Cursor *cursor, void *Py_UNUSED(closure)) {
    return Py_NewRef(cursor->place.node->plan);
}

static PyObject *cursor_parent(Cursor *cursor, void *Py_UNUSED(closure)) {
    return Py_NewRef(cursor->parent ? (PyObject *)cursor->parent : Py_None);
}

static PyGetSetDef cursor_properties[] = {{.name = "_fb_plan", .get = (getter)cursor_plan},
                                          {.name = "_fb_parent", .get = (getter)cursor_parent},
                                          {0}};

/* The field of this name, or NULL. The node must be prepared. */
INLINE const Slot *slot_named(const Node *node, PyObject *name) {
    const Slot *slot = slot_by_identity(node, name);
    PyObject *index = slot ? NULL : PyDict_GetItem(node->by_name, name);
    return index ? &node->slots[PyLong_AsSsize_t(index)] : slot;
}

static PyObject *record_has(Cursor *cursor, PyObject *name) {
    if (node_prepare(cursor->place.node) < 0) return NULL;
    const Slot *slot = slot_named(cursor->place.node, name);
    if (slot) return read_presence(cursor, slot);
    /* This raises the error for a name that is no field. */
    return call_method((PyObject *)cursor, "_fb_slot", "(O)", name);
}

static PyObject *record_attribute(Cursor *cursor, PyObject *name) {
    if (node_prepare(cursor->place.node) < 0) return NULL;
    const Slot *slot = slot_named(cursor->place.node, name);
    if (slot) return read_field(cursor, slot);
    PyObject *found = PyObject_GenericGetAttr((PyObject *)cursor, name);
    if (found || !PyErr_ExceptionMatches(PyExc_AttributeError)) return found;
    PyErr_Clear();
    return call_method((PyObject *)Py_TYPE(cursor), "_fb_not_a_field", "(OO)", cursor, name);
}

static Py_ssize_t vector_length(Cursor *cursor) { return (Py_ssize_t)cursor->place.length; }

static PyObject *vector_item(Cursor *cursor, Py_ssize_t index) {
    if (index >= 0 && index < cursor->place.length) return read_element(cursor, index);
    PyErr_SetString(PyExc_IndexError, "vector index out of range");
    return NULL;
}

static PyObject *vector_subscript(Cursor *cursor, PyObject *key) {
    if (PySlice_Check(key)) return call_method((PyObject *)cursor, "_fb_slice", "(O)", key);
    Py_ssize_t index = PyNumber_AsSsize_t(key, NULL);
    if (index == -1 && PyErr_Occurred()) return NULL;
    return vector_item(cursor, index < 0 ? index + vector_length(cursor) : index);
}

typedef struct {
    PyObject_HEAD
    Cursor *vector;
    ATOMIC(Pos) next;
} CursorIterator;

static PyObject *vector_iterator(Cursor *cursor) {
    CursorIterator *iterator = PyObject_GC_New(CursorIterator, &CursorIteratorType);
    if (!iterator) return NULL;
    iterator->vector = (Cursor *)Py_NewRef(cursor);
    iterator->next = 0;
    PyObject_GC_Track(iterator);
    return (PyObject *)iterator;
}

static PyObject *iterator_next(CursorIterator *iterator) {
    /* Threads that share an iterator may get an element twice, as they may from a list's. */
    Pos index = iterator->next;
    if (index >= iterator->vector->place.length) return NULL;
    SET_LOOSELY(iterator->next, index + 1);
    return read_element(iterator->vector, index);
}

static int iterator_traverse(CursorIterator *iterator, visitproc visit, void *arg) {
    Py_VISIT(iterator->vector);
    return 0;
}

static void iterator_dealloc(CursorIterator *iterator) {
    PyObject_GC_UnTrack(iterator);
    Py_DECREF(iterator->vector);
    PyObject_GC_Del(iterator);
}

#define SEALED_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION)
// clang-format off
#define CURSOR_TYPE(name)                           \
    PyVarObject_HEAD_INIT(NULL, 0)                  \
    .tp_name = "reflectfb._engine._native." name,   \
    .tp_basicsize = sizeof(Cursor),                 \
    .tp_flags = SEALED_FLAGS | Py_TPFLAGS_BASETYPE, \
    .tp_traverse = (traverseproc)cursor_traverse,   \
    .tp_dealloc = (destructor)cursor_dealloc,       \
    .tp_getset = cursor_properties
#define CURSOR_METHODS                                              \
    {"_fb_place", (PyCFunction)cursor_place, METH_NOARGS, NULL},    \
    {"_fb_steps", (PyCFunction)cursor_steps, METH_NOARGS, NULL},    \
    {"_fb_materialize", (PyCFunction)read_whole, METH_NOARGS, NULL}

static PyMethodDef record_methods[] = {
    CURSOR_METHODS, {"_fb_has", (PyCFunction)record_has, METH_O, NULL},
    {"_fb_with_source", (PyCFunction)read_as_root, METH_NOARGS, NULL}, {0}};
static PyMethodDef vector_methods[] = {
    CURSOR_METHODS, {"_fb_extent", (PyCFunction)read_extent, METH_NOARGS, NULL},
    {"_fb_is_in_key_order", (PyCFunction)read_key_order, METH_NOARGS, NULL},
    {"_fb_notes", (PyCFunction)cursor_notes, METH_NOARGS, NULL}, {0}};
// clang-format on

PyTypeObject RecordCursorType = {
    CURSOR_TYPE("RecordCursor"),
    .tp_methods = record_methods,
    .tp_getattro = (getattrofunc)record_attribute,
};

PyTypeObject VectorCursorType = {
    CURSOR_TYPE("VectorCursor"),
    .tp_methods = vector_methods,
    .tp_as_sequence = &(PySequenceMethods){.sq_length = (lenfunc)vector_length},
    .tp_as_mapping = &(PyMappingMethods){.mp_subscript = (binaryfunc)vector_subscript},
    .tp_iter = (getiterfunc)vector_iterator,
};

PyTypeObject CursorIteratorType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "reflectfb._engine._native.CursorIterator",
    .tp_basicsize = sizeof(CursorIterator),
    .tp_flags = SEALED_FLAGS,
    .tp_traverse = (traverseproc)iterator_traverse,
    .tp_dealloc = (destructor)iterator_dealloc,
    .tp_iter = PyObject_SelfIter,
    .tp_iternext = (iternextfunc)iterator_next,
};
