/* Writes dicts, sets and inner lists, with no object for a dict's entry or for a wrapper.
 *
 * The bytes and the errors are those of _python_types/containers.py, which also takes whatever is
 * not an exact dict or set of exact strings or integers. */
#include "values.h"

#define FEW_ENTRIES 16

/* A key and its value, or a set's element alone. Keys with different ranks are in that order. */
typedef struct {
    uint64_t rank;
    PyObject *pair[2];
} Entry;

/* A container's contents, held so that users' code cannot take them away. */
typedef struct {
    Py_ssize_t count;
    Entry *entries, few_entries[FEW_ENTRIES];
    Pos *positions, few_positions[FEW_ENTRIES];
} Contents;

INLINE int contents_start(Contents *contents, Py_ssize_t room) {
    contents->count = 0;
    contents->entries = contents->few_entries;
    contents->positions = contents->few_positions;
    if (room <= FEW_ENTRIES) return 0;
    if (!(contents->entries = PyMem_Calloc((size_t)room, sizeof(Entry) + sizeof(Pos)))) {
        PyErr_NoMemory();
        return -1;
    }
    contents->positions = (Pos *)(contents->entries + room);
    return 0;
}

INLINE void contents_release(Contents *contents) {
    for (Entry *entry = contents->entries, *end = entry + contents->count; entry < end; entry++) {
        Py_DECREF(entry->pair[0]);
        Py_XDECREF(entry->pair[1]);
    }
    if (contents->entries != contents->few_entries) PyMem_Free(contents->entries);
}

/* Runs no Python code, so the dict cannot change meanwhile. */
INLINE int hold_dict(Contents *contents, PyObject *dict) {
    Py_ssize_t count = PyDict_GET_SIZE(dict), cursor = 0;
    if (contents_start(contents, count) < 0) return -1;
    for (PyObject *key, *value;
         contents->count < count && PyDict_Next(dict, &cursor, &key, &value);)
        contents->entries[contents->count++] = (Entry){0, {Py_NewRef(key), Py_NewRef(value)}};
    return 0;
}

static int hold_set(Contents *contents, PyObject *set) {
    PyObject *iterator = PyObject_GetIter(set), *element;
    Py_ssize_t count = PySet_GET_SIZE(set);
    int status = iterator ? contents_start(contents, count) : -1;
    while (status == 0 && contents->count < count && (element = PyIter_Next(iterator)))
        contents->entries[contents->count++] = (Entry){0, {element, NULL}};
    Py_XDECREF(iterator);
    if (status < 0 || contents->count == count || !PyErr_Occurred()) return status;
    contents_release(contents);
    return -1;
}

/* An integer's rank is the number itself, and a string's is its first bytes in UTF-8. */
INLINE bool find_rank(const Node *stored, PyObject *key, uint64_t *rank) {
    if (stored->kind != KIND_STRING) {
        if (stored->usual != USUAL_INTEGER || !PyLong_CheckExact(key) || stored->members
            || !exact_scalar(stored, KIND_INT64, key, rank))
            return false;
        if (stored->minimum < 0) *rank ^= 1ULL << 63;
        return true;
    }
    if (!PyUnicode_CheckExact(key)) return false;
    Py_ssize_t size = PyUnicode_GET_LENGTH(key);
    const char *text =
        PyUnicode_IS_COMPACT_ASCII(key) ? PyUnicode_DATA(key) : PyUnicode_AsUTF8AndSize(key, &size);
    if (!text) {
        PyErr_Clear();
        return false;
    }
    *rank = 0;
    for (int i = 0; i < Py_MIN(size, 4); i++) *rank |= (uint64_t)(uint8_t)text[i] << (56 - 8 * i);
    return true;
}

/* Only strings can have equal ranks. Their code points are in the order of their UTF-8. */
static inline int order_of_entries(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    if (a->rank != b->rank) return a->rank < b->rank ? -1 : 1;
    return PyUnicode_Check(a->pair[0]) ? PyUnicode_Compare(a->pair[0], b->pair[0]) : 0;
}

/* False if a key is unusual. It runs no Python code. */
static bool sort_contents(Contents *contents, const Node *stored) {
    Entry *entries = contents->entries;
    for (Py_ssize_t i = 0; i < contents->count; i++) {
        if (!find_rank(stored, entries[i].pair[0], &entries[i].rank)) return false;
    }
    /* Insertion is the fastest for few entries, and for many that are nearly in order. */
    Py_ssize_t moves_left = FEW_ENTRIES * FEW_ENTRIES + contents->count;
    for (Py_ssize_t i = 1; i < contents->count && moves_left > 0; i++) {
        Entry entry = entries[i], *place = &entries[i];
        for (; place > entries && order_of_entries(&entry, place - 1) < 0; place--, moves_left--)
            *place = place[-1];
        *place = entry;
    }
    if (moves_left <= 0) qsort(entries, (size_t)contents->count, sizeof(Entry), order_of_entries);
    return true;
}

static Pos write_entries(Output *out, Node *vector, Contents *contents, int depth) {
    for (Py_ssize_t i = 0; i < contents->count; i++) {
        contents->positions[i] = write_bare(out, vector->element, contents->entries[i].pair, depth);
        if (UNLIKELY(contents->positions[i] == FAILED)) {
            within_index(shared.encode_error, i);
            return FAILED;
        }
    }
    return write_offsets(out, vector, contents->positions, contents->count);
}

static Py_NO_INLINE Pos write_dict(Output *out, Node *vector, PyObject *dict, int depth) {
    Contents contents;
    if (node_prepare(vector->element) < 0) return FAILED;
    if (!is_bare_entry(vector->element)) return 0;
    int status;
    LOCKED(dict, status = hold_dict(&contents, dict));
    if (status < 0) return FAILED;
    bool is_usual = sort_contents(&contents, vector->element->slots->node);
    Pos position = is_usual ? write_entries(out, vector, &contents, depth) : 0;
    contents_release(&contents);
    return position;
}

static Py_NO_INLINE Pos write_set(Output *out, Node *vector, PyObject *set, int depth) {
    Contents contents;
    int status;
    LOCKED(set, status = hold_set(&contents, set));
    if (status < 0) return FAILED;
    Pos position = 0;
    if (sort_contents(&contents, vector->element)) {
        PyObject *sorted = PyTuple_New(contents.count);
        for (Py_ssize_t i = 0; sorted && i < contents.count; i++)
            PyTuple_SET_ITEM(sorted, i, Py_NewRef(contents.entries[i].pair[0]));
        position = sorted ? write_vector(out, vector, sorted, depth) : FAILED;
        Py_XDECREF(sorted);
    }
    contents_release(&contents);
    return position;
}

/* Writes a dict, a set or a wrapper. Returns 0 if the value is left to the adapter. */
Pos write_container(Output *out, Node *node, PyObject *value, int depth) {
    Node *stored = node->element;
    if (UNLIKELY(out->options.share || stored->far)) return 0;
    if (node->form == FORM_DICT)
        return PyDict_CheckExact(value) ? write_dict(out, stored, value, depth) : 0;
    if (node->form == FORM_SET)
        return PyAnySet_CheckExact(value) ? write_set(out, stored, value, depth) : 0;
    if (node_prepare(stored) < 0) return FAILED;
    return is_bare(stored, 1) ? write_bare(out, stored, &value, depth) : 0;
}
