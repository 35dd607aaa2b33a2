/* session.h: the Session type, and the bracket that goes round each of its calls into silt. */
#pragma once

#include "python/native/module.h"

#include <pthread.h>

typedef struct {
    PyObject base;
    pid_t process;
    PyObject *notices; /* a list that the Python side empties */
    PyObject *commits; /* borrowed: the list in which the running call wants its commits, or NULL */
    pthread_mutex_t lock; /* held through each call */
    silt_session *handle; /* NULL once closed, which takes both the lock and the GIL */
    rows *streaming;      /* the result that may still be reading from the session */
    bool in_transaction;
    bool has_sources; /* a stream was registered, and reading one may need the GIL */
} session;

typedef struct {
    PyThreadState *thread;
    bool watching;
    silt_error error;
} session_call;

/* Releases the GIL and takes the session. False, with an exception raised, if it cannot be used. */
bool session_enter(session *self, session_call *call);
/* Undoes session_enter. False, with an exception raised, unless `status` is SILT_OK. */
bool session_leave(session *self, session_call *call, silt_status status);
