/* The loops over size-prefixed records: the twin of python/logs.py. */
#ifndef REFLECTFB_LOGS_H
#define REFLECTFB_LOGS_H

#include "../size_prefixes.h"

/* find.c */
PyObject *find_records(PyObject *module, PyObject *arguments);

/* each.c */
extern PyTypeObject EachType;
PyObject *read_each(PyObject *module, PyObject *arguments);

#endif
