/* The memory of an Output: its scratch, and the pieces that it refers to. */
#include "output.h"

#define FIRST_SCRATCH_SIZE 4096
#define LARGEST_SPARE_SCRATCH (1 << 20)

/* What is kept from one call to the next. */
static PER_THREAD struct {
    /* One scratch block, so that most calls allocate only their result. */
    uint8_t *bottom, *top;
    /* How much scratch the last large call used. The next call that outgrows the spare block takes
     * this much at once, which saves the copies of repeated doubling. Untouched pages cost nothing.
     */
    Pos last_large_size;
    uint64_t outputs_so_far;
} spare;

static void release_spare(void) {
    PyMem_Free(spare.bottom);
    spare.bottom = spare.top = NULL;
}

void output_start(Output *out, const WriteOptions *options) {
    static PER_THREAD Cleanup cleanup = {release_spare, false};
    out->bottom = spare.bottom;
    out->head = out->top = spare.top;
    spare.bottom = spare.top = NULL;
    out->identity = ++spare.outputs_so_far;
    if (!out->bottom) at_thread_end(&cleanup);
    out->size = out->far_size = out->work = out->outer_size = out->deepest = 0;
    out->heaviest = OFFSET_SIZE * (options->max_expansion - 1);
    out->alignment = OFFSET_SIZE;
    out->options = *options;
    out->near_pieces = out->far_pieces = out->structs = (Growable){0};
    out->same_objects = out->equal_bytes = (Pool){0};
    out->vtables = out->first_vtables;
    for (size_t i = 0; i < FIRST_VTABLE_CAPACITY; i++) out->first_vtables[i].position = 0;
    out->vtable_count = 0;
    out->vtable_mask = FIRST_VTABLE_CAPACITY - 1;
}

static void release_pieces(Growable pieces) {
    if (!pieces.start) return;
    FOR_EACH_PIECE (piece, pieces) Py_DECREF(piece->payload.owner);
    PyMem_Free(pieces.start);
}

void output_release(Output *out) {
    if (out->top - out->bottom > LARGEST_SPARE_SCRATCH)
        spare.last_large_size = out->top - out->head;
    if (!spare.bottom && out->top - out->bottom <= LARGEST_SPARE_SCRATCH) {
        spare.bottom = out->bottom;
        spare.top = out->top;
    } else {
        PyMem_Free(out->bottom);
    }
    release_pieces(out->near_pieces);
    release_pieces(out->far_pieces);
    if (out->structs.start) PyMem_Free(out->structs.start);
    if (out->vtables != out->first_vtables) PyMem_Free(out->vtables);
    if (out->same_objects.entries) pool_release(&out->same_objects);
    if (out->equal_bytes.entries) pool_release(&out->equal_bytes);
}

/* Given a bound on the size, gcc would expand `memcpy` in place, into something slower. */
Py_NO_INLINE void copy_bytes(void *target, const void *source, Pos size) {
    memcpy(target, source, (size_t)size);
}

int output_grow(Output *out, Pos needed) {
    Pos used = out->top - out->head;
    Pos capacity = Py_MAX(Py_MAX(2 * (out->top - out->bottom), used + needed), FIRST_SCRATCH_SIZE);
    if (capacity > LARGEST_SPARE_SCRATCH)
        capacity = Py_MAX(capacity, spare.last_large_size + FIRST_SCRATCH_SIZE);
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

/* Writes the padding that one fixed-size store cannot. */
int output_pad_widely(Output *out, Pos alignment, Pos upcoming) {
    Pos padding = -(out->size + upcoming) & (alignment - 1);
    if (reserve(out, padding) < 0) return -1;
    memset(advance(out, padding), 0, (size_t)padding);
    return 0;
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
    if (pad(out, alignment, size, is_copied ? size : 0) < 0) return FAILED;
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
