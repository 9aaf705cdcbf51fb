/* The quick search for positions of outside bytes. */
#ifndef REFLECTFB_POSITIONS_H
#define REFLECTFB_POSITIONS_H

#include "region.h"

int positions_load(void);
bool may_store_position(const uint8_t *data, Pos size, Pos prefix_size);
PyObject *call_may_store_position(PyObject *module, PyObject *arguments);

#endif
