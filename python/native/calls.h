/* calls.h: the methods of a Session that run something in it. */
#pragma once

#include "python/native/session.h"

PyObject *session_run(session *self, PyObject *args);
PyObject *session_run_many(session *self, PyObject *args);
PyObject *session_register(session *self, PyObject *args);
PyObject *session_timeline(session *self, PyObject *args);
PyObject *session_plan_pieces(session *self, PyObject *args);
PyObject *session_plan_next_pieces(session *self, PyObject *args);
PyObject *session_run_piece(session *self, PyObject *args);
PyObject *session_commit_pieces(session *self, PyObject *args);
