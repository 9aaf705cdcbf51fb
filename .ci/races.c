/* Lets ThreadSanitizer watch our modules in a CPython that was built without it. `.ci/races` has
 * the linker send each call of a function to its `__wrap_` here.
 *
 * The sanitizer cannot see how such a CPython hands objects from thread to thread, or reuses their
 * memory. So it is told of the locks and dicts that we rely on, our own memory comes from `malloc`,
 * and of Python's objects it watches only nodes. */
#include <Python.h>
#include <sanitizer/tsan_interface.h>
#include <stdbool.h>

#define UNWATCHED __attribute__((no_sanitize_thread))
#define WRAP(result, name, ...)                                                                    \
    result __real_##name(__VA_ARGS__);                                                             \
    UNWATCHED result __wrap_##name(__VA_ARGS__)
#define GRANULE 16

/* The mapping that holds Python's objects, with a flag for each granule that belongs to a node. */
static uintptr_t heap_start, heap_size;
static bool *is_in_node;

__attribute__((constructor)) UNWATCHED static void find_heap(void) {
    uintptr_t sample = (uintptr_t)PyObject_Malloc(1), end = 0;
    FILE *mappings = fopen("/proc/self/maps", "r");
    while (end <= sample && fscanf(mappings, "%lx-%lx%*[^\n]", &heap_start, &end) == 2) continue;
    fclose(mappings);
    heap_size = end - heap_start;
    is_in_node = calloc(heap_size / GRANULE, 1);
}

UNWATCHED static inline bool is_watched(const void *address) {
    uintptr_t offset = (uintptr_t)address - heap_start;
    return offset >= heap_size || is_in_node[offset / GRANULE];
}

#define WATCH(name)                                                                                \
    WRAP(void, name, void *address) {                                                              \
        if (is_watched(address)) __real_##name(address);                                           \
    }
#define WATCH_RANGE(name)                                                                          \
    WRAP(void, name, void *address, size_t size) {                                                 \
        if (is_watched(address)) __real_##name(address, size);                                     \
    }
// clang-format off
WATCH(__tsan_read1) WATCH(__tsan_read2) WATCH(__tsan_read4) WATCH(__tsan_read8) WATCH(__tsan_read16)
WATCH(__tsan_write1) WATCH(__tsan_write2) WATCH(__tsan_write4) WATCH(__tsan_write8)
WATCH(__tsan_write16) WATCH_RANGE(__tsan_read_range) WATCH_RANGE(__tsan_write_range)
    // clang-format on

    /* The sanitizer ignores the C library, because CPython calls that too. */
    WRAP(void *, memcpy, void *target, const void *source, size_t size) {
    __wrap___tsan_read_range((void *)source, size);
    __wrap___tsan_write_range(target, size);
    return __real_memcpy(target, source, size);
}

WRAP(void *, memset, void *target, int byte, size_t size) {
    __wrap___tsan_write_range(target, size);
    return __real_memset(target, byte, size);
}

/* Memory. */

WRAP(void *, PyMem_Malloc, size_t size) { return malloc(size); }
WRAP(void *, PyMem_Calloc, size_t count, size_t size) { return calloc(count, size); }
WRAP(void *, PyMem_Realloc, void *memory, size_t size) { return realloc(memory, size); }
WRAP(void, PyMem_Free, void *memory) { (is_watched(memory) ? free : __real_PyMem_Free)(memory); }

UNWATCHED static bool is_node(PyObject *object) {
    return object && strcmp(Py_TYPE(object)->tp_name, "reflectfb._engine._native.Node") == 0;
}

WRAP(PyObject *, PyType_GenericAlloc, PyTypeObject *cls, Py_ssize_t count) {
    PyObject *object = __real_PyType_GenericAlloc(cls, count);
    for (Py_ssize_t at = sizeof(PyObject); is_node(object) && at < cls->tp_basicsize; at += GRANULE)
        is_in_node[((uintptr_t)object + (uintptr_t)at - heap_start) / GRANULE] = true;
    return object;
}

/* A node's memory is never reused, since its history would stay with it. */
WRAP(void, PyObject_GC_Del, void *object) {
    if (!is_node(object)) __real_PyObject_GC_Del(object);
}

/* Order between threads. */

WRAP(void, PyCriticalSection_Begin, PyCriticalSection *section, PyObject *object) {
    __real_PyCriticalSection_Begin(section, object);
    __tsan_acquire(&object->ob_mutex);
}

WRAP(void, PyCriticalSection_End, PyCriticalSection *section) {
    if (section->_cs_mutex) __tsan_release(section->_cs_mutex);
    __real_PyCriticalSection_End(section);
}

UNWATCHED static PyObject *received(PyObject *object) {
    if (is_node(object)) __tsan_acquire(&object->ob_mutex);
    return object;
}

WRAP(PyObject *, PyDict_SetDefault, PyObject *dict, PyObject *key, PyObject *value) {
    if (is_node(value)) __tsan_release(&value->ob_mutex);
    return received(__real_PyDict_SetDefault(dict, key, value));
}

WRAP(PyObject *, PyDict_GetItem, PyObject *dict, PyObject *key) {
    return received(__real_PyDict_GetItem(dict, key));
}

/* The collector stops all threads before it looks at an object or frees one. */
WRAP(void, PyObject_GC_UnTrack, void *object) { __real_PyObject_GC_UnTrack(received(object)); }
