/* The module: `protocol.Engine`, in C. */
#include "cursors.h"
#include "compare.h"
#include "origins.h"
#include "positions.h"
#include "trail.h"
#include "fast_calls.h"

static PyObject *encode_as(Assemble assemble, PyObject *arguments) {
    PyObject *plan, *value, *settings, *identifier;
    Pos prefix_size;
    WriteOptions options;
    if (!PyArg_ParseTuple(arguments, "OOOSL", &plan, &value, &settings, &identifier, &prefix_size))
        return NULL;
    Node *node = write_options_from(settings, &options) < 0 ? NULL : node_of(plan);
    return node ? encode_root(node, value, &options, identifier, prefix_size, assemble) : NULL;
}

static PyObject *encode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return encode_as(output_bytes, arguments);
}

static PyObject *encode_pieces(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return encode_as(output_pieces, arguments);
}

static PyObject *copy_into(PyObject *Py_UNUSED(module), PyObject *arguments) {
    Py_buffer target, piece;
    Py_ssize_t position;
    if (!PyArg_ParseTuple(arguments, "w*ny*", &target, &position, &piece)) return NULL;
    bool fits = position >= 0 && position <= target.len - piece.len;
    if (fits) {
        PyThreadState *thread = start_bulk_copy(piece.len);
        memmove((char *)target.buf + position, piece.buf, (size_t)piece.len);
        end_bulk_copy(thread);
    }
    PyBuffer_Release(&piece);
    PyBuffer_Release(&target);
    return fits ? Py_NewRef(Py_None) : PyErr_Format(PyExc_ValueError, "the piece does not fit");
}

/* A place that Python gave, with its buffer held until `region_close`. */
typedef struct {
    PyObject *source;
    Place place;
    ReadOptions options;
    Region region;
    Py_buffer held;
} Opened;

static int open_place(Opened *at, PyObject *tuple) {
    if (place_from(tuple, &at->place, &at->source, &at->options) < 0) return -1;
    return region_open(&at->region, &at->held, at->source, &at->place, &at->options);
}

static PyObject *decode(PyObject *Py_UNUSED(module), PyObject *tuple) {
    Opened at;
    if (open_place(&at, tuple) < 0) return NULL;
    PyObject *result = decode_place(&at.region, at.source, &at.place);
    region_close(&at.held);
    return result;
}

static PyObject *decode_whole(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuple, *keep;
    Opened at;
    if (!PyArg_ParseTuple(arguments, "OO", &tuple, &keep) || open_place(&at, tuple) < 0)
        return NULL;
    PyObject *result =
        decode_root(&at.region, &at.place, &(RootReading){.source = at.source, .keep = keep});
    region_close(&at.held);
    return result;
}

/* The position may come from an origin, and so from a pickle. */
static int open_table(Opened *at, PyObject *tuple) {
    if (open_place(at, tuple) < 0) return -1;
    Pos position = at->place.position;
    if (0 <= at->place.base && at->place.base <= position && position < at->region.end) return 0;
    region_close(&at->held);
    return raise_message("outside", "(sL)", "table", position);
}

static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuple, *instance;
    Comparison comparison = {.written = LLONG_MAX};
    Opened at;
    if (!PyArg_ParseTuple(arguments, "OOO", &tuple, &instance, &comparison.source)
        || open_table(&at, tuple) < 0)
        return NULL;
    PyObject *result = compare_root(&comparison, &at.region, &at.place, instance);
    region_close(&at.held);
    return result;
}

static PyObject *patch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuple, *instance, *source, *settings;
    int may_grow;
    WriteOptions options;
    Opened at;
    if (!PyArg_ParseTuple(arguments, "OOO!Op", &tuple, &instance, shared.source_type, &source,
                          &settings, &may_grow)
        || write_options_from(settings, &options) < 0 || open_table(&at, tuple) < 0)
        return NULL;
    PyObject *result =
        patch_root(&at.region, at.source, &at.place, instance, source, &options, may_grow);
    region_close(&at.held);
    return result;
}

static PyObject *verify(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuple, *unknown;
    Opened at;
    Extent extent;
    if (!PyArg_ParseTuple(arguments, "OO", &tuple, &unknown) || open_place(&at, tuple) < 0)
        return NULL;
    int status = verify_place(&at.region, &at.place, unknown, &extent);
    region_close(&at.held);
    return status < 0 ? NULL : Py_BuildValue("(LLL)", extent.end, extent.alignment, extent.start);
}

static PyObject *view(PyObject *Py_UNUSED(module), PyObject *tuple) {
    PyObject *source;
    Place place;
    ReadOptions options;
    return place_from(tuple, &place, &source, &options) < 0 ? NULL
                                                            : view_place(source, &place, &options);
}

static PyObject *set_view_classes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *record, *vector;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyType_Type, &record, &PyType_Type, &vector))
        return NULL;
    /* Other threads may be using earlier classes, so those stay. Fast calls test the second. */
    vector_view_class = (PyTypeObject *)Py_NewRef(vector);
    record_view_class = (PyTypeObject *)Py_NewRef(record);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"encode", encode, METH_VARARGS, NULL},
    {"encode_pieces", encode_pieces, METH_VARARGS, NULL},
    {"copy_into", copy_into, METH_VARARGS, NULL},
    {"decode", decode, METH_O, NULL},
    {"decode_root", decode_whole, METH_VARARGS, NULL},
    {"compare", compare, METH_VARARGS, NULL},
    {"patch", patch, METH_VARARGS, NULL},
    {"may_store_position", call_may_store_position, METH_VARARGS, NULL},
    {"verify", verify, METH_VARARGS, NULL},
    {"view", view, METH_O, NULL},
    {"set_view_classes", set_view_classes, METH_VARARGS, NULL},
    {"fast_call", fast_call_new, METH_O, NULL},
    {0},
};

/* The engine keeps Python objects in static variables, so it serves only the first interpreter that
 * loads it. The others use the Python engine. */
static int claim_interpreter(void) {
    static int64_t owner = -1;
    int64_t current = PyInterpreterState_GetID(PyInterpreterState_Get());
    if (owner < 0) owner = current;
    if (owner == current) return 0;
    PyErr_SetString(
        PyExc_ImportError,
        "reflectfb's C engine serves one interpreter in a process, and another one has it");
    return -1;
}

static int execute(PyObject *module) {
    if (claim_interpreter() < 0 || shared_load() < 0 || origins_load() < 0 || fast_calls_load() < 0)
        return -1;
    PyTypeObject *types[] = {&NodeType, &RecordCursorType, &VectorCursorType, &CursorIteratorType,
                             &FastCallType};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(types); i++) {
        if (PyModule_AddType(module, types[i]) < 0) return -1;
    }
    return PyModule_AddStringConstant(module, "NAME", "c");
}

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "reflectfb._engine._native",
    .m_methods = functions,
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, execute}, NEEDS_NO_GIL, {0}},
};

PyMODINIT_FUNC PyInit__native(void) { return PyModuleDef_Init(&definition); }
