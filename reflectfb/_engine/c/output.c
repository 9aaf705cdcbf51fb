/* The memory of an Output: its scratch, and the pieces that it refers to. */
#include "output.h"

#define FIRST_SCRATCH_SIZE 4096
#define LARGEST_SPARE_SCRATCH (1 << 20)

/* One scratch block is kept between calls, so that most of them allocate only their result. */
static uint8_t *spare_bottom, *spare_top;
static uint64_t outputs_so_far;

/* How much scratch the last large call used. The next call that outgrows the spare block takes this
 * much at once, which saves the copies of repeated doubling. Untouched pages cost nothing. */
static Pos last_large_scratch;

void output_start(Output *out, const WriteOptions *options) {
    out->bottom = spare_bottom;
    out->head = out->top = spare_top;
    spare_bottom = spare_top = NULL;
    out->size = out->far_size = out->deepest = 0;
    out->alignment = OFFSET_SIZE;
    out->options = *options;
    out->near_pieces = out->far_pieces = out->structs = (Growable){0};
    out->strings = out->objects = NULL;
    out->identity = ++outputs_so_far;
    out->vtables = out->first_vtables;
    for (size_t i = 0; i < FIRST_VTABLE_CAPACITY; i++) out->first_vtables[i].position = 0;
    out->vtable_count = 0;
    out->vtable_mask = FIRST_VTABLE_CAPACITY - 1;
}

#define FOR_EACH_PIECE(piece, memory)                                                              \
    for (Piece *piece = (Piece *)(memory).start;                                                   \
         (size_t)((char *)piece - (memory).start) < (memory).used; piece++)

static void release_pieces(Growable pieces) {
    if (!pieces.start) return;
    FOR_EACH_PIECE (piece, pieces) Py_DECREF(piece->payload.owner);
    PyMem_Free(pieces.start);
}

void output_release(Output *out) {
    if (out->top - out->bottom > LARGEST_SPARE_SCRATCH) last_large_scratch = out->top - out->head;
    if (!spare_bottom && out->top - out->bottom <= LARGEST_SPARE_SCRATCH) {
        spare_bottom = out->bottom;
        spare_top = out->top;
    } else {
        PyMem_Free(out->bottom);
    }
    release_pieces(out->near_pieces);
    release_pieces(out->far_pieces);
    if (out->structs.start) PyMem_Free(out->structs.start);
    if (out->vtables != out->first_vtables) PyMem_Free(out->vtables);
    Py_XDECREF(out->strings);
    Py_XDECREF(out->objects);
}

/* Given a bound on the size, gcc would expand `memcpy` in place, into something slower. */
Py_NO_INLINE void copy_bytes(void *target, const void *source, Pos size) {
    memcpy(target, source, (size_t)size);
}

int output_grow(Output *out, Pos needed) {
    Pos used = out->top - out->head;
    Pos capacity = Py_MAX(Py_MAX(2 * (out->top - out->bottom), used + needed), FIRST_SCRATCH_SIZE);
    if (capacity > LARGEST_SPARE_SCRATCH)
        capacity = Py_MAX(capacity, last_large_scratch + FIRST_SCRATCH_SIZE);
    uint8_t *bottom = capacity <= PY_SSIZE_T_MAX ? PyMem_Malloc((size_t)capacity) : NULL;
    if (!bottom) {
        PyErr_NoMemory();
        return -1;
    }
    if (used) memcpy(bottom + capacity - used, out->head, (size_t)used);
    PyMem_Free(out->bottom);
    out->bottom = bottom;
    out->top = bottom + capacity;
    out->head = out->top - used;
    return 0;
}

void *growable_add(Growable *memory, size_t size) {
    if (memory->used + size > memory->capacity) {
        size_t capacity = 2 * memory->used + Py_MAX(size, 256);
        char *start = PyMem_Realloc(memory->start, capacity);
        if (!start) return PyErr_NoMemory();
        memory->start = start;
        memory->capacity = capacity;
    }
    memory->used += size;
    return memory->start + memory->used - size;
}

static int add_piece(Growable *pieces, Piece piece) {
    Piece *added = growable_add(pieces, sizeof piece);
    if (!added) return -1;
    *added = piece;
    Py_INCREF(piece.payload.owner);
    return 0;
}

/* Writes a vector, or a string and its NUL, whose bytes are ready. */
Pos output_payload(Output *out, const Node *node, Payload payload, Pos count, Pos alignment) {
    Pos terminator = node->kind == KIND_STRING, size = payload.size + terminator;
    alignment = vector_alignment(node, count, alignment);
    if (node->count_size == OFFSET_SIZE && size + (node->far ? 0 : out->size) > LARGEST_PAYLOAD) {
        raise_message("buffer_too_large", "()");
        return FAILED;
    }
    if (node->far) {
        Pos start = round_up(out->far_size + node->count_size, alignment) - node->count_size;
        if (add_piece(&out->far_pieces, (Piece){payload, start, count, node->count_size}) < 0)
            return FAILED;
        out->alignment = Py_MAX(out->alignment, alignment);
        out->far_size = start + node->count_size + size;
        return -start;
    }
    bool is_copied = payload.size < SMALLEST_REFERENCED_PAYLOAD;
    if (reserve(out, is_copied ? size : 0) < 0) return FAILED;
    align(out, alignment, size);
    if (terminator) *advance(out, 1) = 0;
    if (is_copied) {
        copy_bytes(advance(out, payload.size), payload.data, payload.size);
    } else {
        if (add_piece(&out->near_pieces, (Piece){.payload = payload, .place = out->top - out->head})
            < 0)
            return FAILED;
        out->size += payload.size;
    }
    return push_count(out, count);
}

static void copy_near_data(const Output *out, char *end) {
    Pos copied = 0;
    FOR_EACH_PIECE (piece, out->near_pieces) {
        Pos between = piece->place - copied;
        memcpy(end -= between, out->top - piece->place, (size_t)between);
        memcpy(end -= piece->payload.size, piece->payload.data, (size_t)piece->payload.size);
        copied = piece->place;
    }
    Pos rest = out->top - out->head - copied;
    memcpy(end - rest, out->head, (size_t)rest);
}

static void copy_far_data(const Output *out, char *start, Pos size) {
    Pos written = 0;
    FOR_EACH_PIECE (piece, out->far_pieces) {
        memset(start + written, 0, (size_t)(piece->place - written));
        memcpy(start + piece->place, &piece->count, (size_t)piece->count_size);
        memcpy(start + piece->place + piece->count_size, piece->payload.data,
               (size_t)piece->payload.size);
        written = piece->place + piece->count_size + piece->payload.size;
    }
    memset(start + written, 0, (size_t)(size - written));
}

PyObject *output_finish(Output *out, Pos root, const char *identifier, Pos identifier_size,
                        Pos prefix_size) {
    if (reserve(out, 0) < 0) return NULL;
    align(out, Py_MAX(out->alignment, prefix_size), prefix_size + OFFSET_SIZE + identifier_size);
    if (identifier_size) memcpy(advance(out, IDENTIFIER_SIZE), identifier, IDENTIFIER_SIZE);
    push_count(out, out->size + OFFSET_SIZE - root);
    Pos far_size = round_up(out->far_size, out->alignment), following = out->size + far_size;
    if (prefix_size) memcpy(advance(out, prefix_size), &following, (size_t)prefix_size);
    if (out->size + far_size > PY_SSIZE_T_MAX) return PyErr_NoMemory();
    PyObject *result = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(out->size + far_size));
    if (!result) return NULL;
    copy_near_data(out, PyBytes_AS_STRING(result) + out->size);
    if (far_size) copy_far_data(out, PyBytes_AS_STRING(result) + out->size, far_size);
    return result;
}
