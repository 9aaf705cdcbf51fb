/* Calls into the Python modules that both engines share, and the errors that they return. */
#include "engine.h"

Shared shared;

static PyObject *import_from(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    if (!module) return NULL;
    PyObject *found = PyObject_GetAttrString(module, name);
    Py_DECREF(module);
    return found;
}

int shared_load(void) {
    const char *unknown_fields = "reflectfb._runtime.unknown_fields";
    const char *sources = "reflectfb._runtime.sources", *origins = "reflectfb._runtime.origins";
    bool loaded = (shared.messages = PyImport_ImportModule("reflectfb._runtime.messages"))
                  && (shared.missing = import_from("reflectfb._runtime.coercion", "MISSING"))
                  && (shared.place_type = import_from("reflectfb._runtime.place", "Place"))
                  && (shared.report_type = import_from(unknown_fields, "Report"))
                  && (shared.no_header = for_all_threads(import_from(unknown_fields, "NO_HEADER")))
                  && (shared.decode_error = import_from("reflectfb._errors", "DecodeError"))
                  && (shared.encode_error = import_from("reflectfb._errors", "EncodeError"))
                  && (shared.source_type = import_from(sources, "Source"))
                  && (shared.source_to_keep = import_from(sources, "source_to_keep"))
                  && (shared.listed_origins = import_from(origins, "LISTED"))
                  && (shared.set_origin = import_from(origins, "set_origin"))
                  && (shared.keep_containers = import_from(origins, "keep_containers"))
                  && (shared.unknown_member_origin = import_from(origins, "unknown_member_origin"))
                  && (shared.coerce_name = PyUnicode_InternFromString("coerce"))
                  && (shared.settings = import_from("reflectfb._runtime.options", "settings"));
    return loaded ? 0 : -1;
}

/* Python 3.11 collects inside allocations, and would walk a half-built result again and again.
 * Later versions wait for the next bytecode anyway. The pause ends before any Python code runs,
 * so neither users' hooks nor other threads can see it. */
#if PY_VERSION_HEX < 0x030C0000
bool collector_paused;
#endif

/* `format` builds a tuple. This takes over `callable`, which may be NULL after a failure. */
static PyObject *call_with(PyObject *callable, const char *format, va_list values) {
    if (!callable) return NULL;
    PyObject *arguments = Py_VaBuildValue(format, values);
    resume_collector();
    PyObject *result = arguments ? PyObject_Call(callable, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    Py_DECREF(callable);
    return result;
}

PyObject *call_function(PyObject *callable, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *result = call_with(Py_NewRef(callable), format, values);
    va_end(values);
    return result;
}

PyObject *call_method(PyObject *object, const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *result = call_with(PyObject_GetAttrString(object, name), format, values);
    va_end(values);
    return result;
}

/* Raises what the named function of messages.py returns. */
int raise_message(const char *name, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *error = call_with(PyObject_GetAttrString(shared.messages, name), format, values);
    va_end(values);
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return -1;
}

/* Clears the current exception and returns it. */
PyObject *take_exception(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
}

/* After a quick path has failed: 0 to go on by the slow path, which reports the problem, or -1 if
 * the exception is an interrupt that must pass. */
int forget_error(void) {
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return -1;
    PyErr_Clear();
    return 0;
}

static void within(PyObject *error_type, PyObject *name, Pos index) {
    if (!PyErr_ExceptionMatches(error_type)) return;
    PyObject *error = take_exception();
    PyObject *result = name ? call_method(error, "_within", "(O)", name)
                            : call_method(error, "_within", "(L)", index);
    if (result) PyErr_Restore(Py_NewRef(Py_TYPE(error)), result, PyException_GetTraceback(error));
    Py_DECREF(error);
}

void within_name(PyObject *error_type, PyObject *name) { within(error_type, name, 0); }

void within_index(PyObject *error_type, Pos index) { within(error_type, NULL, index); }
