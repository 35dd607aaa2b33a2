/* module.h: what the parts of silt._native share. Its Python interface is in silt/_native.pyi.
 * Every function here needs the GIL. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "frontend/rows.h"
#include "silt.h"

/* Raises the exception for a failure, or the pending KeyboardInterrupt. Returns NULL. */
PyObject *module_raise(silt_status status, const silt_error *error);
/* Raises silt.InterfaceError. Returns NULL. */
PyObject *module_misuse(const char *message);
/* The last step of a destructor. */
void module_free_object(PyObject *object);

extern PyType_Spec session_spec, reader_spec;
extern PyTypeObject *reader_type;

/* A Reader, which takes a reference of its own to `source`. */
PyObject *reader_new(rows *source);
