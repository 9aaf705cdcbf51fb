/* Decodes a root, and gives its instances their origins if it must keep its source. */
#include "decode.h"
#include "origins.h"
#include "positions.h"

#define ZIP_END_SIZE 22

int trail_grow(Trail *trail) {
    size_t count = (size_t)(trail->next - trail->visits);
    bool is_first = trail->visits == trail->few_visits;
    Visit *visits = PyMem_Realloc(is_first ? NULL : trail->visits, 4 * count * sizeof(Visit));
    if (!visits) {
        PyErr_NoMemory();
        return -1;
    }
    if (is_first) memcpy(visits, trail->few_visits, sizeof trail->few_visits);
    trail->visits = visits;
    trail->next = visits + count;
    trail->limit = visits + 4 * count;
    return 0;
}

int note_large(Trail *trail, Pos start) {
    if (start == trail->first_large) trail->is_lossy = true;
    if (trail->first_large) return positions_add(&trail->large, start);
    trail->first_large = start;
    return 0;
}

/* For the value of an adapted type that holds a table with unknown fields and no instance. */
int note_container(const Region *region, const Node *node, PyObject *value, Pos offset_at) {
    bool is_map = !node->is_users && node->element->kind == KIND_VECTOR && PyDict_Check(value);
    bool is_mutable = PyDict_Check(value) || PyList_Check(value) || PySet_Check(value);
    if (!is_map && !(node->form == FORM_WRAPPER && is_mutable)) return 0;
    Trail *trail = region->trail;
    Pos position = follow(region, offset_at, node->element->far);
    if (position < 0 || (!trail->containers && !(trail->containers = PyList_New(0)))) return -1;
    PyObject *entry = Py_BuildValue("(OL)", value, position);
    int status = entry ? PyList_Append(trail->containers, entry) : -1;
    Py_XDECREF(entry);
    return status;
}

static bool has_repeats(Growable *positions) {
    size_t count = positions_sort(positions);
    const Pos *sorted = (const Pos *)positions->start;
    for (size_t i = 1; i < count; i++) {
        if (sorted[i - 1] == sorted[i]) return true;
    }
    return false;
}

/* The twin of `sources._may_address_tail`. */
static bool may_address_tail(const Region *region, Pos prefix_size) {
    return has_positions(region->data + prefix_size + OFFSET_SIZE)
           || (region->end >= ZIP_END_SIZE
               && memcmp(region->data + region->end - ZIP_END_SIZE, "PK\5\6", 4) == 0);
}

/* A `Source` of the whole region, whose bytes are copied unless `is_held`. */
static PyObject *new_source(const Region *region, const Place *place, const RootReading *reading,
                            bool is_held, bool is_surrounded) {
    PyObject *source = PyType_GenericAlloc((PyTypeObject *)shared.source_type, 0);
    if (!source) return NULL;
    SOURCE(source, ROOT) = Py_NewRef(place->node->cls);
    SOURCE(source, OPTIONS) = Py_NewRef(region->options->tuple);
    SOURCE(source, SURROUNDED) = Py_NewRef(is_surrounded ? Py_True : Py_False);
    SOURCE(source, LOST_TAIL) = Py_NewRef(Py_False);
    SOURCE(source, IS_DOCUMENT) = Py_NewRef(Py_False);
    SOURCE(source, CONTAINERS) = Py_NewRef(Py_None);
    SOURCE(source, DATA) =
        is_held ? Py_NewRef(reading->source)
                : PyBytes_FromStringAndSize((const char *)region->data, (Py_ssize_t)region->end);
    bool is_filled =
        SOURCE(source, DATA)
        && (SOURCE(source, POSITION) = decode_integer(KIND_INT64, place->position))
        && (SOURCE(source, PREFIX_SIZE) = decode_integer(KIND_INT64, reading->prefix_size));
    if (!is_filled) Py_CLEAR(source);
    return source;
}

static COLD PyObject *ask_what_to_keep(const Region *region, const Place *place,
                                       const RootReading *reading) {
    PyObject *root =
        call_function(shared.place_type, "(OOOLLL)", place->node->plan, reading->source,
                      region->options->tuple, place->base, place->end, place->position);
    PyObject *is_lossy = region->trail->is_lossy ? Py_True : Py_False;
    if (!root) return NULL;
    if (reading->keep)
        return call_function(reading->keep, "(NOLL)", root, is_lossy, region->nearest,
                             region->farthest);
    return call_function(shared.source_to_keep, "(NOLLO)", root, is_lossy, region->nearest,
                         region->farthest, reading->borrows ? Py_True : Py_False);
}

/* A `Source` or None. This serves the commonest cases of `sources.source_to_keep` itself. */
INLINE PyObject *source_to_keep(const Region *region, const Place *place,
                                const RootReading *reading) {
    Pos prefix_size = reading->prefix_size, end = region->farthest;
    Pos front = prefix_size + OFFSET_SIZE + IDENTIFIER_SIZE;
    if (UNLIKELY(reading->keep || !only_zeros(region->data, front, region->nearest)))
        return ask_what_to_keep(region, place, reading);
    bool is_short = region->end - end <= MOST_TRAILING_ZEROS;
    bool is_padded = is_short && only_zeros(region->data, end, region->end);
    bool is_spare =
        UNLIKELY(!is_padded)
        && ((reading->is_writable && !prefix_size) || only_zeros(region->data, end, region->end));
    if (!region->trail->is_lossy && !is_padded == is_spare) {
        if (is_padded || !may_address_tail(region, prefix_size)) Py_RETURN_NONE;
    } else if (!is_spare) {
        bool is_held =
            PyBytes_CheckExact(reading->source) && PyBytes_GET_SIZE(reading->source) == region->end;
        if (is_held || (!reading->borrows && (is_padded || prefix_size)))
            return new_source(region, place, reading, is_held, !is_padded);
    }
    return ask_what_to_keep(region, place, reading);
}

/* A root's origin is its source alone. */
static PyObject *new_origin(const Visit *visit, PyObject *source, PyObject *root) {
    if (visit->instance == root) return Py_NewRef(source);
    PyObject *position = decode_integer(KIND_INT64, visit->position);
    PyObject *base = position ? decode_integer(KIND_INT64, visit->base) : NULL;
    PyObject *origin = base ? PyTuple_New(3) : NULL;
    if (!origin) {
        Py_XDECREF(position);
        Py_XDECREF(base);
        return NULL;
    }
    PyTuple_SET_ITEM(origin, 0, Py_NewRef(source));
    PyTuple_SET_ITEM(origin, 1, position);
    PyTuple_SET_ITEM(origin, 2, base);
    return origin;
}

/* Takes over `origin`, which may be NULL after a failure. */
static int set_origin(const Visit *visit, PyObject *origin) {
    if (!origin) return -1;
    Node *node = visit->node;
    /* Python sets a class's first origin, and with that makes its copies carry theirs. */
    if (node && node->had_origin && node->origin_storage
        && !ATOMIC_STORAGE(visit->instance, node->origin_storage)) {
        /* A hook may have shown the instance to other threads. */
        SET_LOOSELY(ATOMIC_STORAGE(visit->instance, node->origin_storage), origin);
        return 0;
    }
    PyObject *done = call_function(shared.set_origin, "(ON)", visit->instance, origin);
    if (done && node) node->had_origin = true;
    Py_XDECREF(done);
    return done ? 0 : -1;
}

static int set_origins(const Trail *trail, PyObject *source, PyObject *root) {
    int status = 0;
    for (const Visit *visit = trail->visits; status == 0 && visit < trail->next; visit++) {
        if (visit - trail->visits == FEW_VISITS) pause_collector();
        status = set_origin(visit, new_origin(visit, source, root));
    }
    resume_collector();
    return status;
}

/* `region` is open on `reading->source`. */
PyObject *decode_root(Region *region, const Place *place, const RootReading *reading) {
    if (node_prepare(place->node) < 0) return NULL;
    Trail trail;
    trail.next = trail.visits = trail.few_visits;
    trail.limit = trail.visits + FEW_VISITS;
    trail.first_large = 0;
    trail.nameless_unknowns = 0;
    trail.containers = NULL;
    trail.large = (Growable){0};
    /* Under an inexact layout, even a known number may be an offset. */
    trail.is_lossy = !place->node->is_exact;
    region->trail = &trail;
    region->nearest = place->position;
    PyObject *root = decode_from(region, reading->source, place, true);
    if (UNLIKELY(trail.large.start)) {
        trail.is_lossy = trail.is_lossy || has_repeats(&trail.large);
        PyMem_Free(trail.large.start);
    }
    region->farthest = Py_MIN(region->farthest, region->end);
    PyObject *source = root ? source_to_keep(region, place, reading) : NULL;
    if (!source || (source != Py_None && set_origins(&trail, source, root) < 0)) Py_CLEAR(root);
    if (UNLIKELY(trail.containers)) {
        PyObject *done =
            root ? call_function(shared.keep_containers, "(OOO)", root, source, trail.containers)
                 : NULL;
        if (!done) Py_CLEAR(root);
        Py_XDECREF(done);
        Py_DECREF(trail.containers);
    }
    Py_XDECREF(source);
    for (const Visit *visit = trail.visits; visit < trail.next; visit++) Py_DECREF(visit->instance);
    if (trail.visits != trail.few_visits) PyMem_Free(trail.visits);
    region->trail = NULL;
    return root;
}
