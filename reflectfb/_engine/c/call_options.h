/* The class and the keyword arguments of one fast call, in the form that the loops take. */
#ifndef REFLECTFB_CALL_OPTIONS_H
#define REFLECTFB_CALL_OPTIONS_H

#include "region.h"

/* The keywords of the public functions. The first three are resolved together, by Python code. All
 * others are flags. */
typedef enum {
    KEYWORD_IDENTIFIER,
    KEYWORD_LIMITS,
    KEYWORD_ERRORS,
    KEYWORD_SIZE_PREFIXED,
    KEYWORD_STRICT,
    KEYWORD_COPY,
    KEYWORD_FORCE_DEFAULTS,
    KEYWORD_SORT_VECTORS,
    KEYWORD_SHARE,
    KEYWORDS
} Keyword;
#define SETTINGS_KEYWORDS 3
#define BIT(keyword) (1u << KEYWORD_##keyword)
#define COMMON_KEYWORDS (BIT(IDENTIFIER) | BIT(LIMITS) | BIT(ERRORS) | BIT(SIZE_PREFIXED))
#define FLAGS_ON_BY_DEFAULT (BIT(COPY) | BIT(SORT_VECTORS))

/* What `options.settings` returns. `resolved` is that tuple, which owns the other two. */
typedef struct {
    PyObject *resolved;
    PyObject *identifier; /* NULL for the root's own. */
    ReadOptions options;
} Settings;

typedef struct {
    Node *node;
    PyObject *handle; /* Holds the node. */
    const ReadOptions *options;
    PyObject *identifier;
    unsigned flags;
    Pos prefix_size;
    /* A copy of cached settings, which holds `resolved`: users' hooks may make other calls
     * meanwhile, and push them out of the cache. With the default settings, `resolved` is NULL. */
    Settings own;
} Call;

/* call_options.c */
extern Settings default_settings;
extern PER_THREAD RecentClass recent_roots[RECENT_CLASSES];
int call_options_load(void);
COLD PyObject *look_up_root(PyTypeObject *cls);
bool read_keywords(Call *call, PyObject *names, PyObject *const *values, unsigned allowed);

/* A new handle on the node of a class that has been a root before, or NULL. */
INLINE PyObject *root_handle(PyObject *cls) {
    if (!PyType_Check(cls)) return NULL;
    PyObject *handle = recall_handle(recent_roots, (PyTypeObject *)cls);
    return UNLIKELY(!handle) ? look_up_root((PyTypeObject *)cls) : handle;
}

/* False, with no exception set, if the Python function must serve the call. */
INLINE bool call_start(Call *call, PyObject *cls, PyObject *names, PyObject *const *values,
                       unsigned allowed) {
    if (!(call->handle = root_handle(cls))) return false;
    call->node = handled(call->handle);
    call->options = &default_settings.options;
    call->identifier = call->node->identifier;
    call->flags = FLAGS_ON_BY_DEFAULT;
    call->prefix_size = 0;
    call->own.resolved = NULL;
    if (!UNLIKELY(names) || read_keywords(call, names, values, allowed)) return true;
    Py_DECREF(call->handle);
    return false;
}

INLINE void call_end(Call *call) {
    Py_XDECREF(call->own.resolved);
    Py_DECREF(call->handle);
}

#endif
