#include "python/native/session.h"

#include "python/native/guard.h"

#include <string.h>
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
    self->in_transaction = self->handle && silt_in_transaction(self->handle);
    pthread_mutex_unlock(&self->lock);
    PyEval_RestoreThread(call->thread);
    return status == SILT_OK || module_raise(status, &call->error);
}

static void on_notice(void *context, const silt_notice *notice) {
    session *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *entry = Py_BuildValue("iyyLL", notice->kind, notice->message, notice->table,
                                    (long long)notice->version, (long long)notice->rows);
    if (!entry || PyList_Append(self->notices, entry) < 0) PyErr_WriteUnraisable(NULL);
    Py_XDECREF(entry);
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
    *self = (session){.base = self->base,
                      .process = getpid(),
                      .notices = Py_NewRef(notices),
                      .lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP};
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

static void session_dealloc(session *self) {
    Py_XDECREF(session_close(self, NULL));
    Py_DECREF(self->notices);
    module_free_object(&self->base);
}

/* The parameters borrow their text from `list`. */
static silt_param *read_params(PyObject *list) {
    Py_ssize_t count = PyList_Size(list);
    silt_param *params = calloc((size_t)count + 1, sizeof *params);
    if (!params) return (silt_param *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        silt_param *param = &params[i];
        if (!PyArg_ParseTuple(PyList_GetItem(list, i), "zizLds#", &param->name, &param->kind,
                              &param->type, &param->integer, &param->real, &param->data,
                              &param->size)) {
            free(params);
            return NULL;
        }
    }
    return params;
}

static PyObject *describe_columns(const silt_result *result) {
    size_t count = silt_result_column_count(result);
    PyObject *columns = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; columns && i < count; i++) {
        PyObject *column = Py_BuildValue("ss", silt_result_column_name(result, i),
                                         silt_result_column_type(result, i));
        if (column) PyList_SetItem(columns, (Py_ssize_t)i, column);
        else Py_CLEAR(columns);
    }
    return columns;
}

/* Ends a call that made `result`, and returns (columns, rows changed, Reader or None). */
static PyObject *leave_with_result(session *self, session_call *call, silt_result *result,
                                   silt_values values) {
    long long changed = silt_result_rows_changed(result);
    PyEval_RestoreThread(call->thread);
    PyObject *columns = describe_columns(result);
    call->thread = PyEval_SaveThread();

    silt_status status = SILT_OK;
    if (silt_result_get_kind(result) == SILT_RESULT_NONE) silt_result_free(result);
    else status = rows_open(self->handle, result, values, &self->streaming, &call->error);
    rows *source = self->streaming ? rows_retain(self->streaming) : NULL;
    PyObject *outcome = NULL;
    if (session_leave(self, call, status) && columns)
        outcome = Py_BuildValue("OLN", columns, changed,
                                source ? reader_new(source) : Py_NewRef(Py_None));
    if (source) rows_release(source);
    Py_XDECREF(columns);
    return outcome;
}

static PyObject *session_run(session *self, PyObject *args) {
    const char *sql;
    PyObject *list;
    int values;
    if (!PyArg_ParseTuple(args, "sO!i", &sql, &PyList_Type, &list, &values)) return NULL;
    size_t count = (size_t)PyList_Size(list);
    silt_param *params = read_params(list);
    session_call call;
    PyObject *outcome = NULL;
    if (params && session_enter(self, &call)) {
        silt_result *result;
        silt_status status = silt_run(self->handle, sql, params, count, &result, &call.error);
        if (status == SILT_OK) outcome = leave_with_result(self, &call, result, values);
        else session_leave(self, &call, status);
    }
    free(params);
    return outcome;
}

static PyObject *session_register(session *self, PyObject *args) {
    const char *name;
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "sO", &name, &capsule)) return NULL;
    struct ArrowArrayStream *stream = NULL;
    if (capsule != Py_None) {
        stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
        if (!stream) return NULL;
        if (!stream->release) return module_misuse("this Arrow stream has already been read");
    }
    session_call call;
    if (!session_enter(self, &call)) return NULL;
    silt_status status = silt_register(self->handle, name, stream, &call.error);
    if (stream) stream->release = NULL;
    return session_leave(self, &call, status) ? Py_NewRef(Py_None) : NULL;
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
    {"register", (PyCFunction)session_register, METH_VARARGS, NULL},
    {"interrupt", (PyCFunction)session_interrupt, METH_NOARGS, NULL},
    {"in_transaction", (PyCFunction)session_in_transaction, METH_NOARGS, NULL},
    {"close", (PyCFunction)session_close, METH_NOARGS, NULL},
    {0},
};
static PyType_Slot slots[] = {
    {Py_tp_new, session_new}, {Py_tp_dealloc, session_dealloc}, {Py_tp_methods, methods}, {0}};
PyType_Spec session_spec = {"silt._native.Session", sizeof(session), 0, Py_TPFLAGS_DEFAULT, slots};
