/* The C engine: the hot loops of ../python, driven by the same plans.
 *
 * It knows no schema. Checks that are off the hot path, and the messages for bad input, are calls
 * into ../../_runtime. A function that fails sets an exception and returns NULL or -1, unless it
 * says otherwise. */
#ifndef REFLECTFB_ENGINE_H
#define REFLECTFB_ENGINE_H

#include "threads.h"

/* From _layout/wire.py. */
#define OFFSET_SIZE 4
#define IDENTIFIER_SIZE 4
#define VTABLE_HEADER_SIZE 4
#define SMALLEST_BUFFER 12
#define LARGEST_OFFSET INT32_MAX
#define LARGEST_PAYLOAD (LARGEST_OFFSET - 128)
#define LARGEST_TABLE 0xFFFF
#define MOST_TRAILING_ZEROS 63
#define ALWAYS_KEPT_ALIGNMENT 64
/* From _runtime/options.py. */
#define SMALLEST_CHARGED_SIZE (32 * 1024)

typedef long long Pos;

/* The inline kinds come first, and of those the scalars. */
typedef enum {
    KIND_BOOL,
    KIND_INT8,
    KIND_UINT8,
    KIND_INT16,
    KIND_UINT16,
    KIND_INT32,
    KIND_UINT32,
    KIND_INT64,
    KIND_UINT64,
    KIND_FLOAT32,
    KIND_FLOAT64,
    KIND_STRUCT,
    KIND_ARRAY,
    KIND_STRING,
    KIND_VECTOR,
    KIND_NESTED,
    KIND_TABLE,
    KIND_UNION,
    KIND_ADAPTED,
} Kind;
#define IS_SCALAR(kind) ((kind) <= KIND_FLOAT64)

/* Which of its inline paths the encoder tries first for a field. */
typedef enum {
    USUAL_NOTHING,
    USUAL_INTEGER,
    USUAL_SCALAR,
    USUAL_STRING,
    USUAL_SCALAR_LIST,
    USUAL_TABLE
} Usual;

/* The Python types that C converts; see `layout.Form.in_c`. The containers come last. */
typedef enum {
    FORM_OTHER,
    FORM_DATETIME,
    FORM_DATE,
    FORM_UUID,
    FORM_DECIMAL,
    FORM_DICT,
    FORM_SET,
    FORM_WRAPPER
} Form;
#define IS_CONTAINER(form) ((form) >= FORM_DICT)

typedef struct Node Node;

/* A `plans.Slot`. */
typedef struct Slot {
    Node *node;
    PyObject *name;
    Pos offset;
    Py_ssize_t storage; /* Where an instance keeps the attribute; 0 if not in a slot. */
    PyObject *fallback; /* The default, unless `make_default` is set. */
    PyObject *make_default;
    PyObject *skipped[2];     /* The value that is left out, without and with `force_defaults`. */
    uint64_t omitted, mask;   /* A scalar's default as stored, and a mask of its width. */
    struct Slot *next_offset; /* The next slot that is an offset or a tag. */
    Pos size, alignment;      /* Copies of the node's, which save a load in the inner loops. */
    int rank;                 /* Its place in the write order. */
    Kind kind;
    Usual usual;
    bool is_inline, is_tag, is_union, required, has_omitted, forced;
    bool is_plain; /* Whether it has `storage`, and is no part of a union. */
} Slot;

/* What one call of `verify` learned of the tables with one vtable and one misalignment. */
typedef struct {
    uint64_t call;
    Pos key;    /* The vtable's position and the misalignment. */
    Pos extent; /* How far such a table's bytes reach from its start. */
    Pos work;   /* What it counts against the budget. */
} CheckedMap;

#define GOLDEN_RATIO 0x9E3779B97F4A7C15ULL /* The multiplier of Fibonacci hashing. */
#define CACHED_CHECKED_MAPS 32
#define SMALL_NUMBERS 256
#define CACHED_WRITE_MAPS 64

/* The maps of one type of table. Each use may change them. */
typedef struct {
    uint64_t serial; /* The node's. */
    CheckedMap checked[CACHED_CHECKED_MAPS];
    struct WriteMap *write[CACHED_WRITE_MAPS];
} Maps;

/* A `plans.Plan`. `kept` owns every object that a node and its slots point to. */
struct Node {
    PyObject_HEAD
    Kind kind;
    Usual usual;
    bool is_inline, is_struct, far, shared, may_borrow, is_users;
    ATOMIC(bool) ready;      /* For a struct, table or union: whether the second group is filled. */
    ATOMIC(bool) had_origin; /* Whether an instance has been given an origin yet. */
    ATOMIC(int) keyed;       /* -1 until it is needed. */
    Pos size, alignment, count_size, content_alignment, length;
    int64_t minimum, maximum;
    Node *element;
    PyObject *gathers, *members, *zero;
    Form form;
    ATOMIC(LazyObject *) small_members; /* Borrowed from `members`. */
    ATOMIC(Pos) prefix_size;            /* 0 until it is needed. */
    PyObject *plan, *kept;

    /* A node of any other kind has the first two from the start. */
    PyTypeObject *cls;
    PyObject *finish;
    Slot *slots, *slots_end, *key, *first_offset;
    Slot **by_rank;
    Slot **by_number;   /* A union's members with small tags. */
    Slot **by_identity; /* A hash table on the address of the interned name. */
    size_t identity_mask;
    PyObject *by_name, *checks, *validate, *write_checks;
    bool all_in_slots, is_hidden, has_identity, is_exact;
    int bare_slots;    /* See `is_bare`. */
    int leading_slots; /* How many lie within `known_size`. */
    Pos known_size, widest_alignment, weight;
    uint64_t serial; /* No other table has the same. */
    Maps *maps;
    Py_ssize_t value_storage, tag_storage, origin_storage;
    PyObject *identifier, *handles;
    /* The identifier of a format all of whose position fields this root is known to have, or 0. */
    ATOMIC(uint32_t) declared_format;
};

/* node.c */
extern PyTypeObject NodeType;
Node *node_of(PyObject *plan); /* Borrowed from the plan. */
int node_fill(Node *node);
Py_ssize_t storage_of(PyObject *descriptor, PyTypeObject *cls);
Py_ssize_t named_storage(PyObject *cls, const char *name);
Slot *node_member(const Node *node, uint64_t tag);
int read_keyed(Node *vector);

/* Whether a vector's elements have a key: 1 or 0, or -1 with an exception. */
INLINE int is_keyed(Node *vector) {
    return UNLIKELY(vector->keyed < 0) ? read_keyed(vector) : vector->keyed;
}

/* The node of what is really stored: this one, unless the type is adapted. */
INLINE Node *stored_node(Node *node) {
    while (node->kind == KIND_ADAPTED) node = node->element;
    return node;
}

/* Whether a prepared synthetic table is only this many values, with no union and no validator. Such
 * a table needs no instance. */
INLINE bool is_bare(const Node *node, int count) { return node->bare_slots == count; }
INLINE bool is_bare_entry(const Node *node) { return is_bare(node, 2) && node->key == node->slots; }

INLINE int node_prepare(Node *node) { return UNLIKELY(!node->ready) ? node_fill(node) : 0; }
INLINE size_t identity_hash(const PyObject *name) {
    return (size_t)((uintptr_t)name * GOLDEN_RATIO >> 32);
}

/* The slot whose name is this very object, as an interned name is; else NULL. */
INLINE Slot *slot_by_identity(const Node *node, const PyObject *name) {
    for (size_t at = identity_hash(name);; at++) {
        Slot *slot = node->by_identity[at & node->identity_mask];
        if (!slot || slot->name == name) return slot;
    }
}

/* maps.c. Without the GIL, each thread has maps of its own, for as many tables as fit. So the
 * result of `maps_of` is good only until the next call, and is NULL after a failure. */
void maps_clear(Maps *maps);
#ifdef Py_GIL_DISABLED
#define TABLES_PER_THREAD 512
extern PER_THREAD Maps *thread_maps[TABLES_PER_THREAD];
COLD Maps *maps_take_over(const Node *node);

INLINE Maps *maps_of(const Node *node) {
    Maps *maps = thread_maps[node->serial % TABLES_PER_THREAD];
    return maps && maps->serial == node->serial ? maps : maps_take_over(node);
}
#else
INLINE Maps *maps_of(const Node *node) {
    if (!node->maps) Py_UNREACHABLE();
    return node->maps;
}
#endif

/* shared.c: the way back to the Python modules. */
typedef struct {
    PyObject *messages, *missing, *place_type, *report_type, *decode_error, *encode_error;
    PyObject *settings, *no_header, *coerce_name;
    PyObject *source_type, *source_to_keep, *listed_origins, *set_origin, *unknown_member_origin;
    PyObject *keep_containers;
} Shared;
extern Shared shared;
int shared_load(void);
PyObject *call_function(PyObject *callable, const char *format, ...);
PyObject *call_method(PyObject *object, const char *name, const char *format, ...);
COLD int raise_message(const char *name, const char *format, ...);
PyObject *take_exception(void);
int forget_error(void);
COLD void within_name(PyObject *error_type, PyObject *name);
COLD void within_index(PyObject *error_type, Pos index);
#if PY_VERSION_HEX < 0x030C0000
extern bool collector_paused;
INLINE void pause_collector(void) { collector_paused |= PyGC_Disable(); }

INLINE void resume_collector(void) {
    if (!collector_paused) return;
    PyGC_Enable();
    collector_paused = false;
}
#else
INLINE void pause_collector(void) {}
INLINE void resume_collector(void) {}
#endif

/* Other threads may run during a copy of this size or more, as they do in `bytes.join`. For less,
 * getting the GIL back could take longer than the copy. */
#define SMALLEST_BULK_COPY (1 << 20)

INLINE PyThreadState *start_bulk_copy(Pos size) {
    if (size < SMALLEST_BULK_COPY) return NULL;
    resume_collector();
    return PyEval_SaveThread();
}

INLINE void end_bulk_copy(PyThreadState *thread) {
    if (thread) PyEval_RestoreThread(thread);
}

/* growable.c */
typedef struct {
    char *start;
    size_t used, capacity;
} Growable;
void *growable_add(Growable *memory, size_t size);
int positions_add(Growable *positions, Pos position);
size_t positions_sort(Growable *positions);
bool positions_have(const Growable *sorted, Pos position);

/* standard_types.c */
int standard_types_load(Form form);
int pack_standard(const Node *node, PyObject *value, uint8_t *target);
PyObject *read_standard(const Node *node, const uint8_t *at);

/* validate.c */
int run_validators(const Node *node, PyObject *record);
int run_finisher(const Node *node, PyObject *record, Pos position);

/* stack.c */
#define DEPTH_THAT_ALWAYS_FITS 12
bool stack_is_low(int depth);

#endif
