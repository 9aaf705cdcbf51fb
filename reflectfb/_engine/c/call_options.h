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
extern PyObject *root_node_name;
int call_options_load(void);
COLD PyObject *remember_root_node(PyTypeObject *cls);
bool read_keywords(Call *call, PyObject *names, PyObject *const *values, unsigned allowed);

/* A new reference to the node of a class that has been a root before, or NULL. */
INLINE Node *root_node(PyObject *object) {
    PyTypeObject *cls = (PyTypeObject *)object;
    if (!PyType_Check(object) || !PyType_HasFeature(cls, Py_TPFLAGS_HEAPTYPE)) return NULL;
#ifdef REFLECTFB_PUBLIC_API_ONLY
    PyObject *node = PyDict_GetItem(cls->tp_dict, root_node_name);
#else
    /* This goes through the interpreter's cache. */
    PyObject *node = _PyType_Lookup(cls, root_node_name);
#endif
    /* What was found may be the node of a base class. */
    if (UNLIKELY(!node || !Py_IS_TYPE(node, &NodeType) || ((Node *)node)->cls != cls))
        node = remember_root_node(cls);
    return (Node *)Py_XNewRef(node);
}

/* False, with no exception set, if the Python function must serve the call. */
INLINE bool call_start(Call *call, PyObject *cls, PyObject *names, PyObject *const *values,
                       unsigned allowed) {
    if (!(call->node = root_node(cls))) return false;
    call->options = &default_settings.options;
    call->identifier = call->node->identifier;
    call->flags = FLAGS_ON_BY_DEFAULT;
    call->prefix_size = 0;
    call->own.resolved = NULL;
    if (!UNLIKELY(names) || read_keywords(call, names, values, allowed)) return true;
    Py_DECREF(call->node);
    return false;
}

INLINE void call_end(Call *call) {
    Py_XDECREF(call->own.resolved);
    Py_DECREF(call->node);
}

#endif
