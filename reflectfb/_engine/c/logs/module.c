/* The module, and the reading of one record from a pipe. */
#include "logs.h"

/* `read` allocates what it is asked for, so a larger record is left to `complete`. */
#define LARGEST_READ (1 << 20)

/* Takes over `record`, which is a whole prefix. Appends what one more read gives. */
static PyObject *read_rest(PyObject *read, PyObject *record, uint64_t stated) {
    PyObject *size = PyLong_FromUnsignedLongLong(stated);
    PyObject *rest = size ? PyObject_CallOneArg(read, size) : NULL;
    Py_XDECREF(size);
    /* A file that does not block has None when it is empty. `complete` says so. */
    if (rest != Py_None) Py_SETREF(record, rest ? PySequence_Concat(record, rest) : NULL);
    Py_XDECREF(rest);
    return record;
}

static PyObject *read_record(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                             Py_ssize_t count) {
    if (count != 3) return PyErr_Format(PyExc_TypeError, "read_record takes 3 arguments");
    PyObject *read = arguments[0], *complete = arguments[2];
    Py_ssize_t prefix_size = PyLong_AsSsize_t(arguments[1]);
    PyObject *record = prefix_size < 0 ? NULL : PyObject_CallOneArg(read, arguments[1]);
    if (record && PyBytes_CheckExact(record) && PyBytes_GET_SIZE(record) == prefix_size) {
        uint64_t stated = 0;
        memcpy(&stated, PyBytes_AS_STRING(record), Py_MIN((size_t)prefix_size, sizeof stated));
        if (stated <= LARGEST_READ) record = read_rest(read, record, stated);
        Pos size = record ? PyBytes_GET_SIZE(record) : 0;
        if (record && (uint64_t)(size - prefix_size) == stated
            && prefix_width((uint8_t *)PyBytes_AS_STRING(record), size, prefix_size) == prefix_size)
            return record;
    }
    if (record) Py_SETREF(record, PyObject_CallOneArg(complete, record));
    return record;
}

static PyObject *read_sized(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                            Py_ssize_t count) {
    if (count != 4) return PyErr_Format(PyExc_TypeError, "read_sized takes 4 arguments");
    PyObject *read = arguments[0], *again = arguments[2];
    Py_ssize_t prefix_size = PyLong_AsSsize_t(arguments[1]);
    PyObject *record = prefix_size < 0 ? NULL : PyObject_CallOneArg(read, arguments[3]);
    if (record && PyBytes_CheckExact(record) && PyBytes_GET_SIZE(record) >= SMALLEST_BUFFER) {
        const uint8_t *data = (const uint8_t *)PyBytes_AS_STRING(record);
        Pos size = PyBytes_GET_SIZE(record), width = prefix_width(data, size, prefix_size);
        uint64_t stated = width == OFFSET_SIZE ? load_u32(data) : load_u64(data);
        if (stated == (uint64_t)(size - width)) return record;
    }
    if (record) Py_SETREF(record, PyObject_CallOneArg(again, record));
    return record;
}

static PyMethodDef functions[] = {
    {"find_records", find_records, METH_VARARGS, NULL},
    {"read_each", read_each, METH_VARARGS, NULL},
    {"read_record", (PyCFunction)(void (*)(void))read_record, METH_FASTCALL, NULL},
    {"read_sized", (PyCFunction)(void (*)(void))read_sized, METH_FASTCALL, NULL},
    {0},
};

static int execute(PyObject *module) { return PyModule_AddType(module, &EachType); }

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "reflectfb._engine._native_logs",
    .m_methods = functions,
    .m_slots = (PyModuleDef_Slot[]){{Py_mod_exec, execute}, NEEDS_NO_GIL, {0}},
};

PyMODINIT_FUNC PyInit__native_logs(void) { return PyModuleDef_Init(&definition); }
