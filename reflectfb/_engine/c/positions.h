/* The quick search for positions of outside bytes. */
#ifndef REFLECTFB_POSITIONS_H
#define REFLECTFB_POSITIONS_H

#include "region.h"

/* `file_formats.IDENTIFIERS`. */
extern PyObject *format_identifiers;

int positions_load(void);
bool may_store_position(const uint8_t *data, Pos size, Pos prefix_size);
PyObject *call_may_store_position(PyObject *module, PyObject *arguments);

/* Whether files with this identifier may store positions. */
INLINE bool has_positions(const void *identifier) {
    const char *listed = PyBytes_AS_STRING(format_identifiers);
    for (Pos at = 0; at < Py_SIZE(format_identifiers); at += IDENTIFIER_SIZE) {
        if (memcmp(listed + at, identifier, IDENTIFIER_SIZE) == 0) return true;
    }
    return false;
}

#endif
