#include "python/native/session.h"

#include "python/native/calls.h"
#include "python/native/guard.h"

#include <unistd.h>

bool session_enter(session *self, session_call *call) {
    if (self->process != getpid())
        return module_misuse("a connection cannot be used after a fork; open a new one here");
    call->thread = PyEval_SaveThread();
    int failure = pthread_mutex_lock(&self->lock);
    if (failure || !self->handle) {
        if (!failure) pthread_mutex_unlock(&self->lock);
        PyEval_RestoreThread(call->thread);
        return module_misuse(failure ? "the connection is in the middle of a statement"
                                     : "the connection is closed");
    }
    rows_detach(self->streaming);
    self->streaming = NULL;
    /* A Ctrl-C that came while the last result was being put away stops this call as well. */
    PyEval_RestoreThread(call->thread);
    if (PyErr_CheckSignals() < 0) {
        pthread_mutex_unlock(&self->lock);
        return false;
    }
    call->watching = guard_enter(self->handle);
    call->thread = PyEval_SaveThread();
    return true;
}

bool session_leave(session *self, session_call *call, silt_status status) {
    guard_leave(call->watching);
    self->commits = NULL;
    self->in_transaction = self->handle && silt_in_transaction(self->handle);
    pthread_mutex_unlock(&self->lock);
    PyEval_RestoreThread(call->thread);
    return status == SILT_OK || module_raise(status, &call->error);
}

static PyObject *describe_commit(const silt_notice *notice) {
    PyObject *metrics = PyDict_New();
    for (size_t i = 0; metrics && i < notice->metric_count; i++) {
        PyObject *value = PyLong_FromLongLong(notice->metrics[i].value);
        if (!value || PyDict_SetItemString(metrics, notice->metrics[i].name, value) < 0)
            Py_CLEAR(metrics);
        Py_XDECREF(value);
    }
    return Py_BuildValue("yLsN", notice->table, (long long)notice->version, notice->operation,
                         metrics);
}

/* Takes `entry`, which is NULL if it could not be made. */
static void append(PyObject *list, PyObject *entry) {
    if (!entry || PyList_Append(list, entry) < 0) PyErr_WriteUnraisable(NULL);
    Py_XDECREF(entry);
}

static void on_notice(void *context, const silt_notice *notice) {
    session *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    append(self->notices, Py_BuildValue("iyyLL", notice->kind, notice->message, notice->table,
                                        (long long)notice->version, (long long)notice->rows));
    if (notice->kind == SILT_NOTICE_COMMIT && self->commits)
        append(self->commits, describe_commit(notice));
    PyGILState_Release(gil);
}

static PyObject *session_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)keywords;
    const char *warehouse;
    int read_only;
    PyObject *notices;
    if (!PyArg_ParseTuple(args, "zpO!", &warehouse, &read_only, &PyList_Type, &notices))
        return NULL;
    if (guard_forked_mid_call())
        return module_misuse("this process was forked while another thread was running a "
                             "statement; start it with the 'spawn' or 'forkserver' method");
    session *self = PyObject_New(session, type);
    if (!self) return NULL;
    *self = (session){.base = self->base, .process = getpid(), .notices = Py_NewRef(notices)};
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&self->lock, &kind);
    pthread_mutexattr_destroy(&kind);
    silt_error error;
    bool watching = guard_enter(NULL);
    PyThreadState *thread = PyEval_SaveThread();
    silt_status status =
        silt_open(warehouse, read_only ? SILT_OPEN_READ_ONLY : 0, &self->handle, &error);
    guard_leave(watching);
    PyEval_RestoreThread(thread);
    if (status != SILT_OK) {
        Py_DECREF(self);
        return module_raise(status, &error);
    }
    silt_on_notice(self->handle, on_notice, self);
    return &self->base;
}

static PyObject *session_close(session *self, PyObject *unused) {
    (void)unused;
    /* After a fork the session's threads are gone, and its open transaction is the parent's. */
    if (self->process != getpid()) Py_RETURN_NONE;
    PyThreadState *thread = PyEval_SaveThread();
    int failure = pthread_mutex_lock(&self->lock);
    PyEval_RestoreThread(thread);
    if (failure) return module_misuse("the connection is in the middle of a statement");
    silt_session *handle = self->handle;
    self->handle = NULL;
    self->in_transaction = false;

    bool watching = guard_enter(NULL);
    thread = PyEval_SaveThread();
    rows_detach(self->streaming);
    self->streaming = NULL;
    silt_close(handle);
    guard_leave(watching);
    pthread_mutex_unlock(&self->lock);
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

/* An Arrow consumer may still be reading a result whose cursor and connection are gone. */
static void leave_to_result(session *self) {
    if (!self->streaming || self->in_transaction || self->has_sources || self->process != getpid())
        return;
    PyThreadState *thread = PyEval_SaveThread();
    rows_adopt_session(self->streaming);
    PyEval_RestoreThread(thread);
    self->streaming = NULL;
    self->handle = NULL;
}

static void session_dealloc(session *self) {
    leave_to_result(self);
    Py_XDECREF(session_close(self, NULL));
    Py_DECREF(self->notices);
    module_free_object(&self->base);
}

static PyObject *session_interrupt(session *self, PyObject *unused) {
    (void)unused;
    if (self->handle && self->process == getpid()) silt_interrupt(self->handle);
    Py_RETURN_NONE;
}

static PyObject *session_in_transaction(session *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(self->in_transaction);
}

static PyMethodDef methods[] = {
    {"run", (PyCFunction)session_run, METH_VARARGS, NULL},
    {"run_many", (PyCFunction)session_run_many, METH_VARARGS, NULL},
    {"register", (PyCFunction)session_register, METH_VARARGS, NULL},
    {"timeline", (PyCFunction)session_timeline, METH_VARARGS, NULL},
    {"plan_pieces", (PyCFunction)session_plan_pieces, METH_VARARGS, NULL},
    {"plan_next_pieces", (PyCFunction)session_plan_next_pieces, METH_VARARGS, NULL},
    {"run_piece", (PyCFunction)session_run_piece, METH_VARARGS, NULL},
    {"commit_pieces", (PyCFunction)session_commit_pieces, METH_VARARGS, NULL},
    {"interrupt", (PyCFunction)session_interrupt, METH_NOARGS, NULL},
    {"in_transaction", (PyCFunction)session_in_transaction, METH_NOARGS, NULL},
    {"close", (PyCFunction)session_close, METH_NOARGS, NULL},
    {0},
};
static PyType_Slot slots[] = {
    {Py_tp_new, session_new}, {Py_tp_dealloc, session_dealloc}, {Py_tp_methods, methods}, {0}};
PyType_Spec session_spec = {"silt._native.Session", sizeof(session), 0, Py_TPFLAGS_DEFAULT, slots};
