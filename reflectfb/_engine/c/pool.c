/* Finds what an Output has written before: an object by its address, or equal bytes. */
#include "output.h"
#include "region.h"

#define FIRST_POOL_CAPACITY 8

static bool is_same(const Pooled *known, const Pooled *wanted) {
    if (known->hash != wanted->hash || known->form != wanted->form) return false;
    if (!wanted->payload.data) return known->payload.owner == wanted->payload.owner;
    return known->payload.size == wanted->payload.size
           && memcmp(known->payload.data, wanted->payload.data, (size_t)wanted->payload.size) == 0;
}

const Pooled *pool_find(const Pool *pool, const Pooled *wanted) {
    if (!pool->entries) return NULL;
    for (size_t at = wanted->hash;; at++) {
        const Pooled *known = &pool->entries[at & pool->mask];
        if (!known->payload.owner) return NULL;
        if (is_same(known, wanted)) return known;
    }
}

static void insert(Pool *pool, const Pooled *entry) {
    size_t at = entry->hash;
    while (pool->entries[at & pool->mask].payload.owner) at++;
    pool->entries[at & pool->mask] = *entry;
    pool->count++;
}

static int grow(Pool *pool) {
    size_t capacity = pool->entries ? pool->mask + 1 : 0;
    Pool grown = {.mask = Py_MAX(2 * capacity, FIRST_POOL_CAPACITY) - 1};
    if (!(grown.entries = PyMem_Calloc(grown.mask + 1, sizeof(Pooled)))) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t i = 0; i < capacity; i++) {
        if (pool->entries[i].payload.owner) insert(&grown, &pool->entries[i]);
    }
    PyMem_Free(pool->entries);
    *pool = grown;
    return 0;
}

/* The pool holds the entry's owner, so its bytes stay, and no other object can get its address. */
int pool_add(Pool *pool, const Pooled *entry) {
    if (4 * pool->count >= 3 * pool->mask && grow(pool) < 0) return -1;
    insert(pool, entry);
    Py_INCREF(entry->payload.owner);
    return 0;
}

void pool_release(Pool *pool) {
    for (size_t i = 0; i <= pool->mask; i++) Py_XDECREF(pool->entries[i].payload.owner);
    PyMem_Free(pool->entries);
}

static Pos charged_size(const Output *out) {
    return Py_MAX(total_size(out), SMALLEST_CHARGED_SIZE);
}

/* The twin of `Output.may_reuse`, which says why there is a bound. */
bool may_reuse(Output *out, Pos cost) {
    if ((out->work + cost) / charged_size(out) >= out->options.max_expansion * 7 / 8) return false;
    out->work += cost;
    return true;
}

int check_expansion(const Output *out) {
    if ((out->work + total_size(out) - 1) / charged_size(out) < out->options.max_expansion)
        return 0;
    raise_message("value_too_expanded", "(L)", out->options.max_expansion);
    return -1;
}

/* Python's own hash of bytes. It has a secret key, so nobody can choose values that collide. */
static uint32_t hash_of(Payload payload) {
    PyObject *owner = payload.owner;
    bool has_it_cached =
        PyBytes_CheckExact(owner) || (PyUnicode_CheckExact(owner) && PyUnicode_IS_ASCII(owner));
    if (has_it_cached) return (uint32_t)PyObject_Hash(owner);
    return (uint32_t)PyHash_GetFuncDef()->hash(payload.data, (Py_ssize_t)payload.size);
}

/* `output_payload`, unless the same bytes were written before in the same form. */
Pos output_pooled(Output *out, const Node *node, Payload payload, Pos count, Pos alignment) {
    bool is_string = node->kind == KIND_STRING;
    uint64_t element_size = is_string ? 0 : (uint64_t)(payload.size / count);
    uint64_t form = element_size << 32 | (uint64_t)vector_alignment(node, count, alignment) << 8
                    | (uint64_t)node->count_size << 1 | node->far;
    Pooled entry = {.payload = payload, .hash = hash_of(payload), .form = form};
    const Pooled *known = pool_find(&out->equal_bytes, &entry);
    Pos cost = is_string ? OFFSET_SIZE + (count >> TEXT_PER_UNIT_BITS) : payload.size;
    if (known && may_reuse(out, cost)) return known->position;
    entry.position = output_payload(out, node, payload, count, alignment);
    if (entry.position == FAILED) return FAILED;
    return known || pool_add(&out->equal_bytes, &entry) == 0 ? entry.position : FAILED;
}
