/* The twin of python/positions.py. It trusts no byte, and reads each offset once, since another
 * thread may be changing the buffer. */
#include "positions.h"

/* `file_formats.SEARCHES`. Its tuples and bytes never change, so all threads may read them. */
static PyObject *searches;
enum { IDENTIFIER, MAGIC, ROUTE, NUMBERS, INLINE_FIELD, KEY };

PyObject *format_identifiers;

typedef struct {
    const uint8_t *data;
    Pos size, budget;
    PyObject *search;
    /* A vtable of at most this size has none of the fields that matter. */
    Pos first_entry;
} Walk;

int positions_load(void) {
    PyObject *formats = PyImport_ImportModule("reflectfb._runtime.file_formats");
    searches = formats ? PyObject_GetAttrString(formats, "SEARCHES") : NULL;
    format_identifiers = searches ? PyObject_GetAttrString(formats, "IDENTIFIERS") : NULL;
    Py_XDECREF(formats);
    return format_identifiers ? 0 : -1;
}

INLINE const uint8_t *part(PyObject *search, int index) {
    return (const uint8_t *)PyBytes_AS_STRING(PyTuple_GET_ITEM(search, index));
}

INLINE Pos part_size(PyObject *search, int index) {
    return PyBytes_GET_SIZE(PyTuple_GET_ITEM(search, index));
}

/* `length` must not exceed the buffer's size. */
INLINE bool is_inside(const Walk *walk, Pos at, Pos length) {
    return (uint64_t)at <= (uint64_t)(walk->size - length);
}

/* Gives the size of a table's vtable, or -1 if that lies outside the buffer. */
INLINE Pos vtable_size_of(const Walk *walk, Pos table, Pos *vtable) {
    if (!is_inside(walk, table, OFFSET_SIZE)) return -1;
    *vtable = table - (int32_t)load_u32(walk->data + table);
    return is_inside(walk, *vtable, 2) ? load_u16(walk->data + *vtable) : -1;
}

/* Where a field lies: 0 if it is absent, and -1 if anything lies outside the buffer. */
INLINE Pos field_of(const Walk *walk, Pos table, Pos entry, Pos width) {
    Pos vtable = 0, vtable_size = vtable_size_of(walk, table, &vtable);
    if (vtable_size <= entry) return vtable_size < 0 ? -1 : 0;
    if (!is_inside(walk, vtable + entry, 2)) return -1;
    Pos offset = load_u16(walk->data + vtable + entry);
    return !offset ? 0 : is_inside(walk, table + offset, width) ? table + offset : -1;
}

/* As `field_of`, for a vector's elements. It also gives -1 once the budget is spent. */
static Pos elements_of(Walk *walk, Pos table, Pos entry, Pos width, Pos *end) {
    Pos field = field_of(walk, table, entry, OFFSET_SIZE);
    if (field <= 0) return *end = field;
    Pos vector = field + load_u32(walk->data + field);
    if (!is_inside(walk, vector, OFFSET_SIZE)) return *end = -1;
    Pos length = width * load_u32(walk->data + vector);
    *end = vector + OFFSET_SIZE + length;
    return *end > walk->size || (walk->budget -= length) < 0 ? -1 : vector + OFFSET_SIZE;
}

static bool has_key(const Walk *walk, Pos at, Pos end) {
    const uint8_t *key = part(walk->search, KEY);
    for (Pos length = part_size(walk->search, KEY); at + length <= end; at++) {
        const uint8_t *found = memchr(walk->data + at, key[0], (size_t)(end - length - at + 1));
        if (!found) break;
        if (memcmp(found, key, (size_t)length) == 0) return true;
        at = found - walk->data;
    }
    return false;
}

static Py_NO_INLINE bool may_be_in(Walk *walk, Pos table) {
    for (Pos index = 0; index < part_size(walk->search, NUMBERS); index++) {
        Pos field = field_of(walk, table, part(walk->search, NUMBERS)[index], sizeof(uint64_t));
        if (field < 0 || (field && load_u64(walk->data + field))) return true;
    }
    if (!part_size(walk->search, KEY)) return false;
    Pos end, start = elements_of(walk, table, *part(walk->search, INLINE_FIELD), 1, &end);
    return start < 0 || has_key(walk, start, end);
}

static bool may_be_under(Walk *walk, Pos parent, Pos depth) {
    Pos end, at = elements_of(walk, parent, part(walk->search, ROUTE)[depth], OFFSET_SIZE, &end);
    if (at < 0) return true;
    if (depth + 1 < part_size(walk->search, ROUTE)) {
        for (; at < end; at += OFFSET_SIZE) {
            if (may_be_under(walk, at + load_u32(walk->data + at), depth + 1)) return true;
        }
        return false;
    }
    /* The compiler can keep a copy in registers. */
    const Walk fixed = *walk;
    for (; at < end; at += OFFSET_SIZE) {
        Pos vtable, table = at + load_u32(fixed.data + at);
        uint64_t vtable_size = (uint64_t)vtable_size_of(&fixed, table, &vtable);
        if (UNLIKELY(vtable_size > (uint64_t)fixed.first_entry) && may_be_in(walk, table))
            return true;
    }
    return false;
}

bool may_store_position(const uint8_t *data, Pos size, Pos prefix_size) {
    if (prefix_size < 0 || prefix_size > size - OFFSET_SIZE - IDENTIFIER_SIZE) return false;
    Pos header = prefix_size + OFFSET_SIZE + IDENTIFIER_SIZE;
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(searches); index++) {
        PyObject *search = PyTuple_GET_ITEM(searches, index);
        if (memcmp(data + header - IDENTIFIER_SIZE, part(search, IDENTIFIER), IDENTIFIER_SIZE))
            continue;
        Pos magic = part_size(search, MAGIC);
        if (magic && header + magic <= size
            && memcmp(data + header, part(search, MAGIC), (size_t)magic) == 0)
            return true;
        Walk walk = {data, size, size, search, *part(search, NUMBERS)};
        if (part_size(search, KEY))
            walk.first_entry = Py_MIN(walk.first_entry, *part(search, INLINE_FIELD));
        if (may_be_under(&walk, prefix_size + load_u32(data + prefix_size), 0)) return true;
    }
    return false;
}

PyObject *call_may_store_position(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer held;
    Py_ssize_t prefix_size;
    if (!PyArg_ParseTuple(arguments, "y*n", &held, &prefix_size)) return NULL;
    bool may_store = may_store_position(held.buf, held.len, prefix_size);
    PyBuffer_Release(&held);
    return PyBool_FromLong(may_store);
}
