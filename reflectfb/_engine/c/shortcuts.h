#ifndef REFLECTFB_SHORTCUTS_H
#define REFLECTFB_SHORTCUTS_H

#include "engine.h"

extern PyTypeObject ShortcutType;
int shortcuts_load(void);
PyObject *shortcut_new(PyObject *module, PyObject *function);

#endif
