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
    Settings settings;
    unsigned flags;
    Pos prefix_size;
} Call;

/* call_options.c */
extern Settings default_settings;
int call_options_load(void);
Node *root_node(PyObject *cls);
bool read_keywords(Call *call, PyObject *names, PyObject *const *values, unsigned allowed);

/* False, with no exception set, if the Python function must serve the call. */
INLINE bool call_start(Call *call, PyObject *cls, PyObject *names, PyObject *const *values,
                       unsigned allowed) {
    if (!(call->node = root_node(cls))) return false;
    call->settings = default_settings;
    call->flags = FLAGS_ON_BY_DEFAULT;
    call->prefix_size = 0;
    if (names && !read_keywords(call, names, values, allowed)) {
        Py_DECREF(call->node);
        return false;
    }
    if (!call->settings.identifier) call->settings.identifier = call->node->identifier;
    /* Users' hooks may make other calls meanwhile, which push these settings out of the cache. */
    Py_INCREF(call->settings.resolved);
    return true;
}

INLINE void call_end(Call *call) {
    Py_DECREF(call->settings.resolved);
    Py_DECREF(call->node);
}

#endif
