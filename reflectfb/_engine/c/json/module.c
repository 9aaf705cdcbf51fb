/* The module, and the Converter type. */
#include "fields.h"

#include <stddef.h>

static const struct {
    const char *name;
    Attempt *attempt;
} KINDS[] = {
    [KIND_BOOL] = {"bool", convert_bool},
    [KIND_INTEGER] = {"integer", convert_integer},
    [KIND_FLOAT64] = {"float64", convert_float64},
    [KIND_FLOAT32] = {"float32", convert_to_float32},
    [KIND_SHORT_FLOAT32] = {"short float32", convert_to_short_float32},
    [KIND_STRING] = {"string", convert_string},
    [KIND_DATE_TO_TEXT] = {"date to text", date_to_text},
    [KIND_TEXT_TO_DATE] = {"text to date", text_to_date},
    [KIND_DATETIME_TO_TEXT] = {"datetime to text", datetime_to_text},
    [KIND_TEXT_TO_DATETIME] = {"text to datetime", text_to_datetime},
    [KIND_UUID_TO_TEXT] = {"uuid to text", uuid_to_text},
    [KIND_TEXT_TO_UUID] = {"text to uuid", text_to_uuid},
    [KIND_DECIMAL_TO_TEXT] = {"decimal to text", decimal_to_text},
    [KIND_TEXT_TO_DECIMAL] = {"text to decimal", text_to_decimal},
    [KIND_KNOWN] = {"known", convert_known},
    [KIND_LIST] = {"list", convert_list},
    [KIND_BYTES] = {"bytes", convert_bytes},
    [KIND_INNER_LIST] = {"inner list", convert_inner_list},
    [KIND_MAP_TO_DATA] = {"map to data", convert_map},
    [KIND_DATA_TO_MAP] = {"data to map", convert_map},
    [KIND_SET_TO_DATA] = {"set to data", unstructure_set},
    [KIND_DATA_TO_SET] = {"data to set", structure_set},
    [KIND_RECORD_TO_DATA] = {"record to data", unstructure_record},
    [KIND_UNION_TO_DATA] = {"union to data", unstructure_union},
    [KIND_DATA_TO_RECORD] = {"data to record", structure_record},
    [KIND_DATA_TO_UNION] = {"data to union", structure_union},
};

PyObject *convert_in_python(PyObject *function, PyObject *value, int depth) {
    PyObject *arguments[] = {value, PyLong_FromLong(depth)};
    PyObject *result = arguments[1] ? PyObject_Vectorcall(function, arguments, 2, NULL) : NULL;
    Py_XDECREF(arguments[1]);
    return result;
}

/* Adds a step to the path of the current exception, if it is one of ours. */
static void within(const Converter *self, PyObject *key, Py_ssize_t index) {
    if (!PyErr_Occurred() || !PyErr_ExceptionMatches(self->failure)) return;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *result = key ? PyObject_CallMethod(error, "_within", "(O)", key)
                           : PyObject_CallMethod(error, "_within", "(n)", index);
    Py_XDECREF(result);
    PyErr_Restore(type, error, traceback);
}

void within_key(const Converter *self, PyObject *key) { within(self, key, 0); }

void within_index(const Converter *self, Py_ssize_t index) { within(self, NULL, index); }

int let_others_run(void) {
    PyEval_RestoreThread(PyEval_SaveThread());
    return PyErr_CheckSignals();
}

static PyObject *converter_call(PyObject *callable, PyObject *const *arguments, size_t flags,
                                PyObject *names) {
    Converter *self = (Converter *)callable;
    Py_ssize_t count = PyVectorcall_NARGS(flags);
    long depth = count == 2 ? PyLong_AsLong(arguments[1]) : 0;
    if (depth == -1 && PyErr_Occurred()) return NULL;
    PyObject *result = count == 2 ? self->attempt(self, arguments[0], (int)depth) : NULL;
    if (result || PyErr_Occurred()) return result;
    return PyObject_Vectorcall(self->otherwise, arguments, (size_t)count, names);
}

static int converter_traverse(PyObject *object, visitproc visit, void *arg) {
    Converter *self = (Converter *)object;
    Py_VISIT(self->otherwise);
    Py_VISIT(self->details);
    if (self->fields) Py_VISIT(self->fields->described);
    return 0;
}

static void converter_dealloc(PyObject *object) {
    Converter *self = (Converter *)object;
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->otherwise);
    Py_XDECREF(self->details);
    if (self->fields) free_fields(self->fields);
    PyObject_GC_Del(self);
}

PyTypeObject ConverterType = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "reflectfb._engine._native_json.Converter",
    .tp_basicsize = sizeof(Converter),
    .tp_dealloc = converter_dealloc,
    .tp_traverse = converter_traverse,
    .tp_vectorcall_offset = offsetof(Converter, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL
                | Py_TPFLAGS_DISALLOW_INSTANTIATION,
};

static int read_arguments(Converter *self, PyObject *arguments) {
    // clang-format off
    static char *names[] = {
        "", "", "cls", "known", "element", "failure", "finish", "describe", "unknown_key",
        "missing", "key", "tag_key", "descriptors", "low", "high", "length", "max_depth",
        "is_table", "untracked", "zero", NULL};
    // clang-format on
    const char *kind;
    PyObject *otherwise, *value_descriptor = Py_None, *tag_descriptor = Py_None;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, self->details, "sO|$OO!OOOOOOUU(OO)LKnippO", names, &kind, &otherwise,
            &self->cls, &PyDict_Type, &self->known, &self->element, &self->failure, &self->finish,
            &self->describe, &self->unknown_key, &self->missing, &self->key, &self->tag_key,
            &value_descriptor, &tag_descriptor, &self->low, &self->high, &self->length,
            &self->max_depth, &self->is_table, &self->untracked, &self->zero))
        return -1;
    self->value_storage = storage_of(value_descriptor, self->cls);
    self->tag_storage = storage_of(tag_descriptor, self->cls);
    self->otherwise = Py_NewRef(otherwise);
    if (self->finish == Py_None) self->finish = NULL;
    if (self->unknown_key == Py_None) self->unknown_key = NULL;
    while (self->kind < KIND_NONE && strcmp(kind, KINDS[self->kind].name)) self->kind++;
    if (self->kind == KIND_NONE) {
        PyErr_Format(PyExc_ValueError, "no common case is called %s", kind);
        return -1;
    }
    self->attempt = KINDS[self->kind].attempt;
    return load_text_type(self->kind);
}

static PyObject *common_case(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *details) {
    Converter *self = (Converter *)PyType_GenericAlloc(&ConverterType, 0);
    if (!self) return NULL;
    self->vectorcall = converter_call;
    self->details = details ? PyDict_Copy(details) : PyDict_New();
    if (!self->details || read_arguments(self, arguments) < 0) Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *call_measure(PyObject *Py_UNUSED(module), PyObject *data) {
    Sizes sizes;
    if (!measure(data, &sizes)) return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    return Py_BuildValue("(Ld)", (long long)sizes.stored, sizes.expanded);
}

static PyObject *call_read_json(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *text, *function, *read_number;
    if (!PyArg_ParseTuple(arguments, "UOO", &text, &function, &read_number)) return NULL;
    PyObject *value = read_json(text, function == Py_None ? NULL : function, read_number);
    return value || PyErr_Occurred() ? value : Py_NewRef(Py_NotImplemented);
}

static PyObject *call_write_json(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *value, *function, *write, *indent, *quote;
    if (!PyArg_ParseTuple(arguments, "OOOOO", &value, &function, &write, &indent, &quote))
        return NULL;
    return write_json(value, function, write == Py_None ? NULL : write, indent, quote);
}

static PyMethodDef functions[] = {
    {"common_case", (PyCFunction)(void (*)(void))common_case, METH_VARARGS | METH_KEYWORDS, NULL},
    {"measure", call_measure, METH_O, NULL},
    {"read_json", call_read_json, METH_VARARGS, NULL},
    {"shortcut", shortcut, METH_VARARGS, NULL},
    {"write_json", call_write_json, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "reflectfb._engine._native_json",
    .m_methods = functions,
    .m_slots = (PyModuleDef_Slot[]){NEEDS_NO_GIL, {0}},
};

PyMODINIT_FUNC PyInit__native_json(void) {
    return PyType_Ready(&ConverterType) < 0 ? NULL : PyModuleDef_Init(&definition);
}
