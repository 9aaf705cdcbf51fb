/* Shortcuts past `to_json`, `to_dict`, `from_json` and `from_dict` of _json/running.py.
 *
 * Finding a class's converter in Python takes longer than converting a small message. So the
 * converter that was used last is kept on the class's layout, with the options that it is for.
 * Without the GIL, each thread keeps its own, which serves as its handle on the converter. */
#include "json.h"

/* The arguments of `shortcut`, and two names. They make the tuple that a shortcut is bound to. */
enum { NAME, OTHERWISE, PREPARE, EXPLAIN, HELPER, LAYOUT_NAME, CACHE_NAME };
#define GET(state, part) PyTuple_GET_ITEM(state, part)

/* The arguments of a shortcut. Writing has no class, and only `to_json` has its last two. */
enum { VALUE, FLAG, LIMITS, ERRORS, CLASS, INDENT = CLASS, ENSURE_ASCII };
/* What is kept has the three options at those same places, and these around them. */
enum { CONVERTER, PREPARED_BY = ERRORS + 1 };

/* The dict in which the layout of exactly this class keeps what is derived from it, or NULL. */
static PyObject *cache_of(PyObject *state, PyObject *cls) {
    if (!PyType_HasFeature((PyTypeObject *)cls, Py_TPFLAGS_HEAPTYPE)) return NULL;
    PyObject *cache = value_under(((PyTypeObject *)cls)->tp_dict, GET(state, LAYOUT_NAME));
    if (cache) Py_SETREF(cache, PyObject_GetAttr(cache, GET(state, CACHE_NAME)));
    if (cache && !PyDict_CheckExact(cache)) Py_CLEAR(cache);
    return cache;
}

INLINE bool serves(PyObject *kept, PyObject *state, PyObject *const *given) {
    return kept && GET(kept, FLAG) == given[FLAG] && GET(kept, LIMITS) == given[LIMITS]
           && GET(kept, ERRORS) == given[ERRORS] && GET(kept, PREPARED_BY) == GET(state, PREPARE);
}

static PyObject *prepare(PyObject *state, PyObject *cls, PyObject *const *given) {
    PyObject *flag = given[FLAG], *limits = given[LIMITS], *errors = given[ERRORS];
    PyObject *converter =
        PyObject_CallFunctionObjArgs(GET(state, PREPARE), cls, flag, limits, errors, NULL);
    return Py_BuildValue("(NOOOO)", converter, flag, limits, errors, GET(state, PREPARE));
}

/* What is kept for this call. NULL with no exception set if the Python function must serve it. */
static COLD PyObject *look_up(RecentClass *recent, PyObject *state, PyTypeObject *cls,
                              PyObject *const *given) {
    unsigned int version = fresh_version_of(cls, GET(state, LAYOUT_NAME));
    PyObject *cache = PyBool_Check(given[FLAG]) ? cache_of(state, (PyObject *)cls) : NULL;
    if (!cache) return NULL;
    PyObject *key =
        Py_BuildValue("(ONN)", GET(state, PREPARE), PyLong_FromVoidPtr(cls), thread_key());
    PyObject *kept = key ? value_under(cache, key) : NULL;
    if (serves(kept, state, given)) {
        Py_SETREF(kept, note_handle(recent, version, kept));
    } else if (key) {
        Py_XSETREF(kept, prepare(state, (PyObject *)cls, given));
        recent[version_of(cls) % RECENT_CLASSES].version = 0;
        if (kept && PyDict_SetItem(cache, key, kept) < 0) Py_CLEAR(kept);
    }
    Py_XDECREF(key);
    Py_DECREF(cache);
    return kept;
}

INLINE PyObject *find_kept(RecentClass *recent, PyObject *state, PyObject *cls,
                           PyObject *const *given) {
    if (!PyType_Check(cls)) return NULL;
    PyObject *kept = recall_handle(recent, (PyTypeObject *)cls);
    if (UNLIKELY(!serves(kept, state, given)))
        Py_XSETREF(kept, look_up(recent, state, (PyTypeObject *)cls, given));
    return kept;
}

/* Raises what `explain` makes of the current exception. */
static COLD PyObject *explain(PyObject *state, PyObject *const *given) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    PyObject *result =
        PyObject_CallFunctionObjArgs(GET(state, EXPLAIN), error, given[VALUE], given[LIMITS], NULL);
    if (result) PyErr_SetObject((PyObject *)Py_TYPE(result), result);
    Py_XDECREF(result);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    return NULL;
}

/* A job gives NULL with no exception set to leave the call to the Python function. */
typedef PyObject *Job(PyObject *converter, PyObject *const *given, PyObject *helper);

INLINE PyObject *run(Job *job, RecentClass *recent, bool has_class, Py_ssize_t expected,
                     PyObject *state, PyObject *const *given, Py_ssize_t count) {
    if (count == expected) {
        PyObject *cls = has_class ? given[CLASS] : (PyObject *)Py_TYPE(given[VALUE]);
        PyObject *kept = find_kept(recent, state, cls, given);
        PyObject *converter = kept && GET(kept, CONVERTER) != Py_None ? GET(kept, CONVERTER) : NULL;
        PyObject *result = converter ? job(converter, given, GET(state, HELPER)) : NULL;
        Py_XDECREF(kept);
        if (result) return result;
        if (PyErr_Occurred()) return converter ? explain(state, given) : NULL;
    }
    return PyObject_Vectorcall(GET(state, OTHERWISE), given, (size_t)count, NULL);
}

static PyObject *to_json_job(PyObject *converter, PyObject *const *given, PyObject *quotes) {
    if (!PyBool_Check(given[ENSURE_ASCII])) return NULL;
    PyObject *quote = PyTuple_GetItem(quotes, given[ENSURE_ASCII] == Py_True);
    return quote ? write_json(given[VALUE], converter, NULL, given[INDENT], quote) : NULL;
}

static PyObject *to_dict_job(PyObject *converter, PyObject *const *given,
                             PyObject *Py_UNUSED(helper)) {
    return convert(converter, given[VALUE], 0);
}

static PyObject *from_json_job(PyObject *converter, PyObject *const *given, PyObject *read_number) {
    return read_json(given[VALUE], converter, read_number);
}

static PyObject *from_dict_job(PyObject *converter, PyObject *const *given, PyObject *check) {
    Sizes sizes;
    if (!measure(given[VALUE], &sizes)) return NULL;
    if (sizes.expanded > sizes.stored) {
        PyObject *result = PyObject_CallFunction(check, "LdO", (long long)sizes.stored,
                                                 sizes.expanded, given[LIMITS]);
        if (!result) return NULL;
        Py_DECREF(result);
    }
    return convert(converter, given[VALUE], 0);
}

#define SHORTCUT(name, has_class, expected)                                                        \
    static PyObject *name(PyObject *state, PyObject *const *given, Py_ssize_t count) {             \
        static PER_THREAD RecentClass recent[RECENT_CLASSES];                                      \
        return run(name##_job, recent, has_class, expected, state, given, count);                  \
    }
SHORTCUT(to_json, false, ENSURE_ASCII + 1)
SHORTCUT(to_dict, false, ERRORS + 1)
SHORTCUT(from_json, true, CLASS + 1)
SHORTCUT(from_dict, true, CLASS + 1)

#define METHOD(name) {#name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}
static PyMethodDef SHORTCUTS[] = {METHOD(to_json), METHOD(to_dict), METHOD(from_json),
                                  METHOD(from_dict)};

PyObject *shortcut(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *part;
    if (!PyArg_ParseTuple(arguments, "sOOOOUU", &name, &part, &part, &part, &part, &part, &part))
        return NULL;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(SHORTCUTS); i++) {
        if (strcmp(name, SHORTCUTS[i].ml_name) == 0)
            return PyCFunction_New(&SHORTCUTS[i], arguments);
    }
    return PyErr_Format(PyExc_ValueError, "no shortcut is called %s", name);
}
