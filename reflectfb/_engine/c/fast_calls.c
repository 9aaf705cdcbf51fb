/* Stand-ins for the public `encode`, `decode`, `verify` and `view`.
 *
 * Entering a Python function costs as much as a small message does. A fast call takes every option
 * and any contiguous buffer, once its class has been used. It passes to that function whatever is
 * unusual: a wrong argument, a damaged header, or a buffer that holds more than its schema
 * describes. */
#include "fast_calls.h"

#include "call_options.h"
#include "compare.h"
#include "cursors.h"
#include "origins.h"
#include "positions.h"
#include "trail.h"
#include "size_prefixes.h"

#include <stddef.h>

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *function, *attributes;
} FastCall;

/* A borrowed result that says that the Python function must serve the call. */
#define DECLINED Py_NotImplemented

static Py_ssize_t report_end, report_unknown, report_header;

int fast_calls_load(void) {
    bool loaded = call_options_load() == 0 && positions_load() == 0
                  && (report_end = named_storage(shared.report_type, "end"))
                  && (report_unknown = named_storage(shared.report_type, "unknown"))
                  && (report_header = named_storage(shared.report_type, "header"));
    return loaded ? 0 : -1;
}

/* The twin of `encoding._written_back`, as far as that patches `bytes`. None if it does not. */
static PyObject *patch_source(const Call *call, PyObject *root, PyObject *source, Pos position,
                              const WriteOptions *options) {
    PyObject *data = SOURCE(source, DATA);
    Pos start = call->prefix_size + OFFSET_SIZE;
    bool is_usual = data && PyBytes_CheckExact(data) && position > 0
                    && PyBytes_GET_SIZE(data) >= start + IDENTIFIER_SIZE
                    && SOURCE(source, OPTIONS) == default_settings.options.tuple
                    && SOURCE(source, LOST_TAIL) == Py_False
                    && SOURCE(source, IS_DOCUMENT) == Py_False
                    && as_position(SOURCE(source, PREFIX_SIZE)) == call->prefix_size;
    if (!is_usual || (call->own.resolved && call->own.identifier)) Py_RETURN_NONE;
    const char *identifier = PyBytes_AS_STRING(call->identifier);
    if (memcmp(PyBytes_AS_STRING(data) + start, identifier, (size_t)Py_SIZE(call->identifier))
        || has_positions(PyBytes_AS_STRING(data) + start))
        Py_RETURN_NONE;
    Place place = {.node = call->node, .end = LLONG_MAX, .position = position};
    Region region;
    Py_buffer held;
    region_open(&region, &held, data, &place, &default_settings.options);
    Py_INCREF(data);
    bool may_grow = SOURCE(source, SURROUNDED) == Py_False;
    PyObject *result = patch_root(&region, data, &place, root, source, options, may_grow);
    Py_DECREF(data);
    return result;
}

/* Has Python refuse a fresh encoding for its positions, unless there can be none. */
static Py_NO_INLINE int check_written(PyObject *self, const Call *call, PyObject *root,
                                      PyObject *data) {
    uint32_t identifier = load_u32((const uint8_t *)PyBytes_AS_STRING(call->identifier));
    const uint8_t *bytes = (const uint8_t *)PyBytes_AS_STRING(data);
    if (call->node->declared_format == identifier
        && !may_store_position(bytes, PyBytes_GET_SIZE(data), call->prefix_size))
        return 0;
    PyObject *is_declared =
        PyObject_CallMethod(((FastCall *)self)->function, "_refuse_positions", "OOOL[O]",
                            call->node->plan, root, call->identifier, (Pos)call->prefix_size, data);
    if (!is_declared) return -1;
    if (is_declared == Py_True) call->node->declared_format = identifier;
    Py_DECREF(is_declared);
    return 0;
}

static PyObject *call_encode(PyObject *self, PyObject *const *arguments, size_t count,
                             PyObject *keywords) {
    unsigned allowed = COMMON_KEYWORDS | BIT(FORCE_DEFAULTS) | BIT(SORT_VECTORS) | BIT(SHARE);
    Call call;
    if (PyVectorcall_NARGS(count) != 1
        || !call_start(&call, (PyObject *)Py_TYPE(arguments[0]), keywords, arguments + 1, allowed))
        return PyObject_Vectorcall(((FastCall *)self)->function, arguments, count, keywords);
    WriteOptions options = {
        .max_depth = call.options->max_depth,
        .force_defaults = (call.flags & BIT(FORCE_DEFAULTS)) != 0,
        .sort_vectors = (call.flags & BIT(SORT_VECTORS)) != 0,
        .share = (call.flags & BIT(SHARE)) != 0,
        .errors = call.options->errors,
        .max_expansion = call.options->max_expansion,
    };
    Pos position = -1;
    PyObject *root = arguments[0], *origin = keep_peeked(stored_origin(call.node, root));
    PyObject *source = source_in(origin, &position);
    PyObject *result = UNLIKELY(source) && position == as_position(SOURCE(source, POSITION))
                           ? patch_source(&call, root, source, position, &options)
                           : encode_root(call.node, root, &options, call.identifier,
                                         call.prefix_size, output_bytes);
    if (UNLIKELY(Py_SIZE(call.identifier) && has_positions(PyBytes_AS_STRING(call.identifier)))
        && result && result != Py_None && check_written(self, &call, root, result) < 0)
        Py_CLEAR(result);
    Py_XDECREF(origin);
    call_end(&call);
    if (result != Py_None) return result;
    Py_DECREF(result);
    return PyObject_Vectorcall(((FastCall *)self)->function, arguments, count, keywords);
}

/* One reading call, with its buffer held. `size` is the whole buffer's, whatever a prefix says. */
typedef struct {
    Call call;
    PyObject *source;
    Pos size;
    bool is_writable;
    Region region;
    Place root;
} Reading;

/* The twin of `roots.find_root`, for a header that is sound. */
INLINE bool find_root(Reading *reading) {
    Region *region = &reading->region;
    Pos start = prefix_width(region->data, region->end, reading->call.prefix_size);
    reading->call.prefix_size = start;
    reading->size = region->end;
    if (reading->size - start < SMALLEST_BUFFER) return false;
    if (start) {
        uint64_t stated = start == OFFSET_SIZE ? load_u32(region->data) : load_u64(region->data);
        if (stated < SMALLEST_BUFFER || stated > (uint64_t)(reading->size - start)) return false;
        reading->root.end = region->end = start + (Pos)stated;
    } else if (UNLIKELY(may_have_prefix(region->data))) {
        return false;
    }
    Pos offset = load_u32(region->data + start);
    if (!offset || offset >= region->end - start || offset > LARGEST_OFFSET) return false;
    reading->root.position = start + offset;
    PyObject *expected = reading->call.identifier;
    const uint8_t *stored = region->data + start + OFFSET_SIZE;
    return !PyBytes_GET_SIZE(expected)
           || memcmp(stored, PyBytes_AS_STRING(expected), IDENTIFIER_SIZE) == 0;
}

INLINE PyObject *call_read(PyObject *(*read)(Reading *), unsigned allowed, PyObject *self,
                           PyObject *const *arguments, size_t count, PyObject *keywords) {
    Reading reading;
    Py_buffer held;
    PyObject *result = DECLINED;
    if (PyVectorcall_NARGS(count) == 2
        && call_start(&reading.call, arguments[0], keywords, arguments + 2, allowed)) {
        reading.source = arguments[1];
        reading.root = (Place){.node = reading.call.node, .end = LLONG_MAX};
        const ReadOptions *options = reading.call.options;
        if (region_open(&reading.region, &held, reading.source, &reading.root, options) == 0) {
            reading.is_writable = held.obj && !held.readonly;
            if (find_root(&reading)) result = read(&reading);
            region_close(&held);
        } else {
            PyErr_Clear();
        }
        call_end(&reading.call);
    }
    if (result != DECLINED) return result;
    return PyObject_Vectorcall(((FastCall *)self)->function, arguments, count, keywords);
}

/* 1 if the buffer is sound and holds only what its schema describes, 0 if that is in doubt. */
INLINE int is_wholly_known(const Reading *reading) {
    Extent extent;
    if (verify_place(&reading->region, &reading->root, NULL, &extent) == 0)
        return fills_region(&reading->region, reading->call.prefix_size, extent);
    if (!PyErr_ExceptionMatches(PyExc_NotImplementedError)
        && !PyErr_ExceptionMatches(shared.decode_error))
        return -1;
    PyErr_Clear();
    return 0;
}

INLINE PyObject *read_report(Reading *reading) {
    int is_known = is_wholly_known(reading);
    if (is_known <= 0) return is_known < 0 ? NULL : DECLINED;
    const uint8_t *data = reading->region.data;
    if (has_positions(data + reading->call.prefix_size + OFFSET_SIZE)
        && may_store_position(data, reading->size, reading->call.prefix_size))
        return DECLINED;
    PyObject *report = PyType_GenericAlloc((PyTypeObject *)shared.report_type, 0);
    if (!report) return NULL;
    STORAGE(report, report_header) = Py_NewRef(shared.no_header);
    bool is_filled = (STORAGE(report, report_end) = PyLong_FromLongLong(reading->region.end))
                     && (STORAGE(report, report_unknown) = PyList_New(0));
    if (!is_filled) Py_CLEAR(report);
    return report;
}

INLINE PyObject *read_objects(Reading *reading) {
    if (reading->call.flags & BIT(STRICT)) {
        int is_known = reading->region.end == reading->size ? is_wholly_known(reading) : 0;
        if (is_known <= 0) return is_known < 0 ? NULL : DECLINED;
    }
    RootReading how = {.source = reading->source,
                       .prefix_size = reading->call.prefix_size,
                       .is_writable = reading->is_writable,
                       .borrows = !(reading->call.flags & BIT(COPY))};
    return decode_root(&reading->region, &reading->root, &how);
}

INLINE PyObject *read_view(Reading *reading) {
    if (!record_view_class) return DECLINED;
    return view_place(reading->source, &reading->root, reading->call.options);
}

static PyObject *call_verify(PyObject *self, PyObject *const *arguments, size_t count,
                             PyObject *keywords) {
    return call_read(read_report, COMMON_KEYWORDS, self, arguments, count, keywords);
}

static PyObject *call_decode(PyObject *self, PyObject *const *arguments, size_t count,
                             PyObject *keywords) {
    unsigned allowed = COMMON_KEYWORDS | BIT(STRICT) | BIT(COPY);
    return call_read(read_objects, allowed, self, arguments, count, keywords);
}

static PyObject *call_view(PyObject *self, PyObject *const *arguments, size_t count,
                           PyObject *keywords) {
    return call_read(read_view, COMMON_KEYWORDS, self, arguments, count, keywords);
}

PyObject *fast_call_new(PyObject *Py_UNUSED(module), PyObject *function) {
    PyObject *name = PyObject_GetAttrString(function, "__name__");
    FastCall *fast_call = name ? (FastCall *)PyType_GenericAlloc(&FastCallType, 0) : NULL;
    if (fast_call) {
        for_all_callers((PyObject *)fast_call);
        fast_call->function = Py_NewRef(function);
        fast_call->call = PyUnicode_CompareWithASCIIString(name, "encode") == 0   ? call_encode
                          : PyUnicode_CompareWithASCIIString(name, "decode") == 0 ? call_decode
                          : PyUnicode_CompareWithASCIIString(name, "verify") == 0 ? call_verify
                                                                                  : call_view;
    }
    Py_XDECREF(name);
    return (PyObject *)fast_call;
}

static int fast_call_traverse(FastCall *fast_call, visitproc visit, void *arg) {
    Py_VISIT(fast_call->function);
    Py_VISIT(fast_call->attributes);
    return 0;
}

static void fast_call_dealloc(FastCall *fast_call) {
    PyObject_GC_UnTrack(fast_call);
    Py_XDECREF(fast_call->function);
    Py_XDECREF(fast_call->attributes);
    PyObject_GC_Del(fast_call);
}

/* It prints, pickles and binds as its function does, which also makes `help` treat it as one. */
static PyObject *fast_call_repr(FastCall *fast_call) { return PyObject_Repr(fast_call->function); }

static PyObject *fast_call_reduce(PyObject *fast_call, PyObject *Py_UNUSED(ignored)) {
    return PyObject_GetAttrString(fast_call, "__name__");
}

static PyObject *fast_call_bind(PyObject *fast_call, PyObject *instance,
                                PyObject *Py_UNUSED(owner)) {
    return instance && instance != Py_None ? PyMethod_New(fast_call, instance)
                                           : Py_NewRef(fast_call);
}

PyTypeObject FastCallType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "reflectfb._engine._native.FastCall",
    .tp_basicsize = sizeof(FastCall),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL
                | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(FastCall, call),
    .tp_dictoffset = offsetof(FastCall, attributes),
    .tp_call = PyVectorcall_Call,
    .tp_traverse = (traverseproc)fast_call_traverse,
    .tp_dealloc = (destructor)fast_call_dealloc,
    .tp_repr = (reprfunc)fast_call_repr,
    .tp_descr_get = fast_call_bind,
    .tp_methods = (PyMethodDef[]){{"__reduce__", fast_call_reduce, METH_NOARGS, NULL}, {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "__dict__", .get = PyObject_GenericGetDict}, {0}},
};
