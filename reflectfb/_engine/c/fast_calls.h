#ifndef REFLECTFB_FAST_CALLS_H
#define REFLECTFB_FAST_CALLS_H

#include "engine.h"

extern PyTypeObject FastCallType;
int fast_calls_load(void);
PyObject *fast_call_new(PyObject *module, PyObject *function);

#endif
