/* All that differs on a Python without the GIL. With the GIL, these functions cost nothing.
 *
 * Users' lists, dicts and instances may change at any time: a hook can change them, and without the
 * GIL so can another thread. So each is read through a function below. STORAGE is only for an
 * instance that is being built, or that is frozen and ours.
 *
 * The engine's own state is written once before it is published, or is ATOMIC, or is PER_THREAD. */
#ifndef REFLECTFB_THREADS_H
#define REFLECTFB_THREADS_H

#include "cpython.h"

/* SET_LOOSELY is a quicker assignment to an ATOMIC, which other threads may see a little later.
 *
 * LOCKED runs a statement while no other thread can change the object. Python gives the lock up
 * whenever the thread waits, so the statement must not run Python code or read another object that
 * may change, unless it is done with the first. */
#ifdef Py_GIL_DISABLED
#if PY_VERSION_HEX < 0x030E0000
#error "Without the GIL, the C engine needs Python 3.14."
#endif
#include <stdatomic.h>
#define ATOMIC(type) _Atomic(type)
#define SET_LOOSELY(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_release)
#define PER_THREAD _Thread_local
#define NEEDS_NO_GIL {Py_mod_gil, Py_MOD_GIL_NOT_USED}
#define LOCKED(object, statement)                                                                  \
    Py_BEGIN_CRITICAL_SECTION((PyObject *)(object));                                               \
    statement;                                                                                     \
    Py_END_CRITICAL_SECTION()
#else
#define ATOMIC(type) type
#define SET_LOOSELY(atomic, value) ((atomic) = (value))
#define PER_THREAD
#define NEEDS_NO_GIL {0}
#define LOCKED(object, statement) statement
#endif

typedef ATOMIC(PyObject *) LazyObject;

/* Instances. `peek_slot` gives an attribute, or NULL if it is unset, for a look that runs no Python
 * code. `end_peek` ends that look, or else `keep_peeked` turns it into a new reference.
 * `peek_held` starts such a look at an object that the caller holds.
 *
 * `glance_at_slot` is for a look that waits for no lock either. It changes a count only if it must,
 * and then sets `held` to a new reference. `usual` is an object that the caller keeps alive. */
#ifdef Py_GIL_DISABLED
#define ATOMIC_STORAGE(instance, offset) (*(_Atomic(PyObject *) *)&STORAGE(instance, offset))

/* As CPython reads a slot. `value` may have been freed, but its header is still readable. */
static Py_NO_INLINE PyObject *hold_foreign(PyObject *instance, Py_ssize_t storage,
                                           PyObject *value) {
    if (PyUnstable_TryIncRef(value)) {
        if (value == ATOMIC_STORAGE(instance, storage)) return value;
        Py_DECREF(value);
    }
    LOCKED(instance, value = Py_XNewRef(ATOMIC_STORAGE(instance, storage)));
    if (value) PyUnstable_EnableTryIncRef(value);
    return value;
}

/* No other thread can free an object that this one made, until this one waits. */
INLINE bool is_safe_from_others(PyObject *value) {
#ifdef REFLECTFB_PUBLIC_API_ONLY
    (void)value;
    return false;
#else
    return _Py_IsOwnedByCurrentThread(value) || _Py_IsImmortal(value);
#endif
}

INLINE PyObject *peek_slot(PyObject *instance, Py_ssize_t storage) {
    PyObject *value = ATOMIC_STORAGE(instance, storage);
    if (!value || is_safe_from_others(value)) return Py_XNewRef(value);
    return hold_foreign(instance, storage, value);
}

INLINE PyObject *glance_at_slot(PyObject *instance, Py_ssize_t storage, PyObject *usual,
                                PyObject **held) {
    PyObject *value = ATOMIC_STORAGE(instance, storage);
    if (!value || value == usual || is_safe_from_others(value)) return value;
    return *held = hold_foreign(instance, storage, value);
}

INLINE PyObject *peek_held(PyObject *value) { return Py_NewRef(value); }
INLINE void end_peek(PyObject *value) { Py_XDECREF(value); }
INLINE PyObject *keep_peeked(PyObject *value) { return value; }
#else
#define ATOMIC_STORAGE STORAGE
INLINE PyObject *peek_slot(PyObject *instance, Py_ssize_t storage) {
    return STORAGE(instance, storage);
}
INLINE PyObject *glance_at_slot(PyObject *instance, Py_ssize_t storage, PyObject *Py_UNUSED(usual),
                                PyObject **Py_UNUSED(held)) {
    return STORAGE(instance, storage);
}
INLINE PyObject *peek_held(PyObject *value) { return value; }
INLINE void end_peek(PyObject *Py_UNUSED(value)) {}
INLINE PyObject *keep_peeked(PyObject *value) { return Py_XNewRef(value); }
#endif

/* A new reference, or NULL if the slot is unset. */
INLINE PyObject *slot_value(PyObject *instance, Py_ssize_t storage) {
    return keep_peeked(peek_slot(instance, storage));
}

/* Lists and tuples. */

/* A new reference to an item, or NULL past the end. */
INLINE PyObject *item_at(PyObject *items, Py_ssize_t index) {
#ifdef Py_GIL_DISABLED
    if (PyList_Check(items)) {
        if (index >= PyList_GET_SIZE(items)) return NULL;
        PyObject *item = PyList_GetItemRef(items, index);
        if (!item) PyErr_Clear();
        return item;
    }
#endif
    return index < Py_SIZE(items) ? Py_NewRef(PySequence_Fast_GET_ITEM(items, index)) : NULL;
}

INLINE Py_ssize_t length_of(PyObject *items) {
    return PyList_Check(items) ? PyList_GET_SIZE(items) : PyTuple_GET_SIZE(items);
}

/* A new reference to the same items, which stay as they are until Python code runs. Without the
 * GIL, that takes a copy of a list. Any other value is given back. */
INLINE PyObject *steady(PyObject *value) {
#ifdef Py_GIL_DISABLED
    if (PyList_Check(value)) return PyList_AsTuple(value);
#endif
    return Py_NewRef(value);
}

/* Dicts. Both functions give new references. */

INLINE bool next_entry(PyObject *dict, Py_ssize_t *position, PyObject **key, PyObject **item) {
    bool is_found;
    LOCKED(dict, is_found =
                     PyDict_Next(dict, position, key, item) && Py_NewRef(*item) && Py_NewRef(*key));
    return is_found;
}

/* NULL if the key is absent, or after a failure. */
INLINE PyObject *value_under(PyObject *dict, PyObject *key) {
#ifdef Py_GIL_DISABLED
    PyObject *value;
    PyDict_GetItemRef(dict, key, &value);
    return value;
#else
    return Py_XNewRef(PyDict_GetItemWithError(dict, key));
#endif
}

/* A new memoryview of a buffer's bytes, in any format. CPython counts the memoryviews that stem
 * from one without a lock, and lets go of the bytes when that count goes wrong. So a view of a view
 * is made from the object under it. */
static inline PyObject *own_view(PyObject *source) {
#ifdef Py_GIL_DISABLED
    Py_buffer part;
    if (PyMemoryView_Check(source) && PyObject_GetBuffer(source, &part, PyBUF_SIMPLE) == 0) {
        PyObject *base = PyMemoryView_GET_BASE(source), *view = base ? own_view(base) : NULL;
        if (view) Py_SETREF(view, PyObject_CallMethod(view, "cast", "s", "B"));
        const Py_buffer *whole = view ? PyMemoryView_GET_BUFFER(view) : NULL;
        Py_ssize_t start = view ? (char *)part.buf - (char *)whole->buf : 0;
        if (view && (start < 0 || start > whole->len - part.len)) Py_CLEAR(view);
        if (view) Py_SETREF(view, PySequence_GetSlice(view, start, start + part.len));
        if (view && part.readonly) Py_SETREF(view, PyObject_CallMethod(view, "toreadonly", NULL));
        PyBuffer_Release(&part);
        if (view) return view;
    }
    PyErr_Clear();
#endif
    return PyMemoryView_FromObject(source);
}

/* Reference counts. Threads that all change one count wait for each other at every change. */

/* For a new object that all threads will use and that is never freed. It stops the counting. */
INLINE PyObject *for_all_threads(PyObject *object) {
#ifdef Py_GIL_DISABLED
    if (object && _Py_IsOwnedByCurrentThread(object)) Py_SET_REFCNT(object, PY_SSIZE_T_MAX);
#endif
    return object;
}

/* For a new object that Python code will load from a module and call. Those loads go uncounted. */
INLINE void for_all_callers(PyObject *object) {
#ifdef Py_GIL_DISABLED
    PyUnstable_Object_EnableDeferredRefcount(object);
#else
    (void)object;
#endif
}

/* A handle keeps an object alive, and has a count that only one thread changes. With the GIL, an
 * object is its own handle. `handles` is a dict in the object, and owns the result. */
#ifdef Py_GIL_DISABLED
INLINE PyObject *thread_key(void) { return PyLong_FromUnsignedLong(PyThread_get_thread_ident()); }

static inline PyObject *handle_on(PyObject *object, PyObject *handles) {
    PyObject *thread = thread_key();
    PyObject *fresh = thread ? PyTuple_Pack(1, object) : NULL;
    PyObject *handle = fresh ? PyDict_SetDefault(handles, thread, fresh) : NULL;
    Py_XDECREF(thread);
    Py_XDECREF(fresh);
    return handle;
}
INLINE void *handled(PyObject *handle) { return PyTuple_GET_ITEM(handle, 0); }
#else
INLINE PyObject *thread_key(void) { return Py_NewRef(Py_None); }
INLINE PyObject *handle_on(PyObject *object, PyObject *Py_UNUSED(handles)) { return object; }
INLINE void *handled(PyObject *handle) { return handle; }
#endif

/* CPython gives a class a new version with each change to it, never gives one out twice, and uses 0
 * for none. So while a class has a version listed here, it still owns the handle beside it. */
#define RECENT_CLASSES 256
typedef struct {
    unsigned int version;
    PyObject *handle;
} RecentClass;

INLINE unsigned int version_of(PyTypeObject *cls) {
    return *(ATOMIC(unsigned int) *)&cls->tp_version_tag;
}

/* Looking up any attribute gives a version to a class that has none. */
static inline unsigned int fresh_version_of(PyTypeObject *cls, PyObject *name) {
    if (!version_of(cls)) Py_XDECREF(PyType_Type.tp_getattro((PyObject *)cls, name));
    PyErr_Clear();
    return version_of(cls);
}

/* A new reference, or NULL. `recent` is PER_THREAD. */
INLINE PyObject *recall_handle(const RecentClass *recent, PyTypeObject *cls) {
    unsigned int version = version_of(cls);
    recent += version % RECENT_CLASSES;
    return UNLIKELY(!version || recent->version != version) ? NULL : Py_NewRef(recent->handle);
}

/* `version` must have been read before the object was looked up in its class. */
INLINE PyObject *note_handle(RecentClass *recent, unsigned int version, PyObject *handle) {
    if (handle) recent[version % RECENT_CLASSES] = (RecentClass){version, handle};
    if (!handle) PyErr_Clear();
    return Py_XNewRef(handle);
}

/* What frees PER_THREAD variables. */
typedef struct {
    void (*release)(void);
    bool is_due;
} Cleanup;

/* Has a PER_THREAD cleanup run when its thread ends. No exception may be set. */
#ifdef Py_GIL_DISABLED
static inline void run_cleanup(PyObject *capsule) {
    /* After a fork, and when Python exits, one thread clears the state of all others. */
    if (PyCapsule_GetContext(capsule) != PyThreadState_Get()) return;
    Cleanup *cleanup = PyCapsule_GetPointer(capsule, NULL);
    cleanup->is_due = false;
    cleanup->release();
}

static inline void at_thread_end(Cleanup *cleanup) {
    if (cleanup->is_due) return;
    PyObject *state = PyThreadState_GetDict(), *capsule = PyCapsule_New(cleanup, NULL, run_cleanup);
    cleanup->is_due = state && capsule && PyDict_SetItem(state, capsule, Py_None) == 0
                      && PyCapsule_SetContext(capsule, PyThreadState_Get()) == 0;
    Py_XDECREF(capsule);
    PyErr_Clear();
}
#else
INLINE void at_thread_end(Cleanup *Py_UNUSED(cleanup)) {}
#endif

#endif
