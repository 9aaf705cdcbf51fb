/* Reads the class and the keywords of a fast call.
 *
 * Nothing here reports a mistake. It declines the call, and the Python function reports it. */
#include "call_options.h"

#define CACHED_SETTINGS 8

/* The arguments are immutable and are held here, so the same objects mean the same settings. */
typedef struct {
    PyObject *arguments[SETTINGS_KEYWORDS];
    Settings settings;
} CachedSettings;

Settings default_settings;
PER_THREAD RecentClass recent_roots[RECENT_CLASSES];
static PyObject *keyword_names[KEYWORDS], *default_arguments, *root_plan_name, *root_node_name;
static PER_THREAD CachedSettings cache[CACHED_SETTINGS];
static PER_THREAD unsigned next_replaced;

static void replace_settings(CachedSettings *place, CachedSettings fresh) {
    CachedSettings old = *place;
    *place = fresh;
    for (int i = 0; i < SETTINGS_KEYWORDS; i++) Py_XDECREF(old.arguments[i]);
    Py_XDECREF(old.settings.resolved);
}

static void release_cache(void) {
    for (int i = 0; i < CACHED_SETTINGS; i++) replace_settings(&cache[i], (CachedSettings){0});
}

static PER_THREAD Cleanup cleanup = {release_cache, false};

static int resolve_settings(PyObject *const *arguments, Settings *settings) {
    PyObject *resolved = PyObject_Vectorcall(shared.settings, arguments, SETTINGS_KEYWORDS, NULL);
    if (!resolved || read_options_from(PyTuple_GET_ITEM(resolved, 0), &settings->options) < 0) {
        Py_XDECREF(resolved);
        return -1;
    }
    PyObject *identifier = PyTuple_GET_ITEM(resolved, 1);
    settings->identifier = identifier == Py_None ? NULL : identifier;
    settings->resolved = resolved;
    return 0;
}

int call_options_load(void) {
    static const char *const names[KEYWORDS] = {
        "identifier", "limits",         "errors",       "size_prefixed", "strict",
        "copy",       "force_defaults", "sort_vectors", "share",
    };
    for (int keyword = 0; keyword < KEYWORDS; keyword++) {
        if (!(keyword_names[keyword] = PyUnicode_InternFromString(names[keyword]))) return -1;
    }
    memset(cache, 0, sizeof cache);
    memset(recent_roots, 0, sizeof recent_roots);
    bool loaded = (root_plan_name = PyUnicode_InternFromString("__reflectfb_root__"))
                  && (root_node_name = PyUnicode_InternFromString("__reflectfb_node__"))
                  && (default_arguments = PyObject_GetAttrString(shared.settings, "__defaults__"));
    if (!loaded) return -1;
    if (resolve_settings(PySequence_Fast_ITEMS(default_arguments), &default_settings) < 0)
        return -1;
    for_all_threads(default_settings.options.tuple);
    for_all_threads(PyTuple_GET_ITEM(default_arguments, KEYWORD_LIMITS));
    return 0;
}

/* Gives a class that has a root plan its node. */
static void attach_root_node(PyTypeObject *cls) {
    PyObject *plan = value_under(cls->tp_dict, root_plan_name);
    Node *node = plan && plan != Py_None ? node_of(plan) : NULL;
    if (node && node_prepare(node) == 0 && node->cls == cls)
        PyObject_SetAttr((PyObject *)cls, root_node_name, (PyObject *)node);
    Py_XDECREF(plan);
    PyErr_Clear();
}

static bool is_node_of(PyObject *found, const PyTypeObject *cls) {
    return found && Py_IS_TYPE(found, &NodeType) && ((Node *)found)->ready
           && ((Node *)found)->cls == cls;
}

PyObject *look_up_root(PyTypeObject *cls) {
    if (!PyType_HasFeature(cls, Py_TPFLAGS_HEAPTYPE)) return NULL;
    PyObject *node = value_under(cls->tp_dict, root_node_name);
    if (!is_node_of(node, cls)) attach_root_node(cls);
    unsigned int version = fresh_version_of(cls, root_node_name);
    Py_XSETREF(node, value_under(cls->tp_dict, root_node_name));
    PyObject *handle = is_node_of(node, cls) ? handle_on(node, ((Node *)node)->handles) : NULL;
    handle = note_handle(recent_roots, version, handle);
    Py_XDECREF(node);
    return handle;
}

static COLD bool cache_settings(PyObject *const *arguments) {
    CachedSettings fresh;
    if (resolve_settings(arguments, &fresh.settings) < 0) {
        PyErr_Clear();
        return false;
    }
    for (int i = 0; i < SETTINGS_KEYWORDS; i++) fresh.arguments[i] = Py_NewRef(arguments[i]);
    at_thread_end(&cleanup);
    replace_settings(&cache[next_replaced++ % CACHED_SETTINGS], fresh);
    return true;
}

static bool find_settings(PyObject *const *arguments, Settings *settings) {
    for (const CachedSettings *known = cache; known < cache + CACHED_SETTINGS; known++) {
        if (memcmp(known->arguments, arguments, sizeof known->arguments) == 0) {
            *settings = known->settings;
            return true;
        }
    }
    return false;
}

/* It is read on first use, because finding it loads every type that the root leads to. */
static COLD bool read_prefix_size(Node *node) {
    PyObject *size = PyObject_GetAttrString(node->plan, "written_prefix_size");
    if (size) node->prefix_size = PyLong_AsLongLong(size);
    Py_XDECREF(size);
    PyErr_Clear();
    return node->prefix_size > 0;
}

bool read_keywords(Call *call, PyObject *names, PyObject *const *values, unsigned allowed) {
    PyObject *arguments[SETTINGS_KEYWORDS];
    bool has_settings = false;
    for (int i = 0; i < SETTINGS_KEYWORDS; i++)
        arguments[i] = PyTuple_GET_ITEM(default_arguments, i);
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++) {
        /* The names in a call's source code are interned, so comparing addresses is enough. */
        unsigned keyword = 0;
        while (keyword < KEYWORDS && keyword_names[keyword] != PyTuple_GET_ITEM(names, i))
            keyword++;
        unsigned bit = 1u << keyword;
        if (!(allowed & bit)) return false;
        if (keyword < SETTINGS_KEYWORDS) {
            has_settings |= values[i] != arguments[keyword];
            arguments[keyword] = values[i];
        } else if (PyBool_Check(values[i])) {
            call->flags = values[i] == Py_True ? call->flags | bit : call->flags & ~bit;
        } else {
            return false;
        }
    }
    if (call->flags & BIT(SIZE_PREFIXED)) {
        if (!call->node->prefix_size && !read_prefix_size(call->node)) return false;
        call->prefix_size = call->node->prefix_size;
    }
    if (!has_settings && (call->flags & BIT(COPY))) return true;
    if (!find_settings(arguments, &call->own)
        && !(cache_settings(arguments) && find_settings(arguments, &call->own)))
        return false;
    Py_INCREF(call->own.resolved);
    if (!(call->flags & BIT(COPY))) call->own.options.smallest_borrowed = 0;
    if (call->own.identifier) call->identifier = call->own.identifier;
    call->options = &call->own.options;
    return true;
}
