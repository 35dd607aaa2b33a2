#include "python/native/calls.h"

#include "frontend/timeline.h"
#include "python/native/guard.h"

static const rows_guard guard = {guard_enter, guard_leave};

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

/* Ends a call that made `result`, and returns the Result of _native.pyi. */
static PyObject *leave_with_result(session *self, session_call *call, silt_status status,
                                   silt_result *result, silt_values values) {
    if (status != SILT_OK) {
        session_leave(self, call, status);
        return NULL;
    }
    bool is_text = silt_result_get_kind(result) == SILT_RESULT_TEXT;
    long long changed = silt_result_rows_changed(result);
    PyEval_RestoreThread(call->thread);
    PyObject *columns = describe_columns(result);
    call->thread = PyEval_SaveThread();

    if (silt_result_get_kind(result) == SILT_RESULT_NONE) silt_result_free(result);
    else status = rows_open(self->handle, result, values, &guard, &self->streaming, &call->error);
    rows *source = self->streaming ? rows_retain(self->streaming) : NULL;
    PyObject *outcome = NULL;
    if (session_leave(self, call, status) && columns)
        outcome = Py_BuildValue("OLNN", columns, changed, PyBool_FromLong(is_text),
                                source ? reader_new(source) : Py_NewRef(Py_None));
    if (source) rows_release(source);
    Py_XDECREF(columns);
    return outcome;
}

PyObject *session_run(session *self, PyObject *args) {
    const char *sql;
    PyObject *list, *commits = NULL;
    int values;
    if (!PyArg_ParseTuple(args, "sO!i|O!", &sql, &PyList_Type, &list, &values, &PyList_Type,
                          &commits))
        return NULL;
    size_t count = (size_t)PyList_Size(list);
    silt_param *params = read_params(list);
    session_call call;
    PyObject *outcome = NULL;
    if (params && session_enter(self, &call)) {
        self->commits = commits;
        silt_result *result = NULL;
        silt_status status = silt_run(self->handle, sql, params, count, &result, &call.error);
        outcome = leave_with_result(self, &call, status, result, values);
    }
    free(params);
    return outcome;
}

PyObject *session_run_many(session *self, PyObject *args) {
    const char *sql;
    PyObject *list, *commits, *outcome = NULL;
    Py_ssize_t sets;
    if (!PyArg_ParseTuple(args, "sO!nO!", &sql, &PyList_Type, &list, &sets, &PyList_Type, &commits))
        return NULL;
    size_t width = sets > 0 ? (size_t)(PyList_Size(list) / sets) : 0;
    silt_param *params = read_params(list);
    session_call call;
    if (params && session_enter(self, &call)) {
        self->commits = commits;
        int64_t changed = -1;
        silt_status status =
            silt_run_many(self->handle, sql, params, width, (size_t)sets, &changed, &call.error);
        if (session_leave(self, &call, status)) outcome = PyLong_FromLongLong(changed);
    }
    free(params);
    return outcome;
}

PyObject *session_register(session *self, PyObject *args) {
    const char *name;
    PyObject *capsule;
    int is_frame = 0;
    if (!PyArg_ParseTuple(args, "sO|p", &name, &capsule, &is_frame)) return NULL;
    struct ArrowArrayStream *stream = NULL;
    if (capsule != Py_None) {
        stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
        if (!stream) return NULL;
        if (!stream->release) return module_misuse("this Arrow stream has already been read");
    }
    session_call call;
    if (!session_enter(self, &call)) return NULL;
    silt_status status =
        (is_frame ? silt_register_frame : silt_register)(self->handle, name, stream, &call.error);
    if (stream) stream->release = NULL;
    self->has_sources = true;
    return session_leave(self, &call, status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *session_timeline(session *self, PyObject *args) {
    const char *table;
    if (!PyArg_ParseTuple(args, "s", &table)) return NULL;
    char *picture = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&picture, &size);
    if (!out) return PyErr_NoMemory();
    session_call call;
    bool drawn =
        session_enter(self, &call) &&
        session_leave(self, &call, timeline_draw_svg(self->handle, table, out, &call.error));
    fclose(out);
    PyObject *text = drawn ? PyUnicode_DecodeUTF8(picture, (Py_ssize_t)size, "replace") : NULL;
    free(picture);
    return text;
}

PyObject *session_plan_pieces(session *self, PyObject *args) {
    const char *sql;
    Py_ssize_t least;
    session_call call;
    if (!PyArg_ParseTuple(args, "sn", &sql, &least) || !session_enter(self, &call)) return NULL;
    silt_result *result = NULL;
    silt_status status = silt_plan_pieces(self->handle, sql, (size_t)least, &result, &call.error);
    return leave_with_result(self, &call, status, result, SILT_VALUES_NATIVE);
}

PyObject *session_run_piece(session *self, PyObject *args) {
    const char *piece;
    session_call call;
    if (!PyArg_ParseTuple(args, "s", &piece) || !session_enter(self, &call)) return NULL;
    silt_result *result = NULL;
    silt_status status = silt_run_piece(self->handle, piece, &result, &call.error);
    return leave_with_result(self, &call, status, result, SILT_VALUES_NATIVE);
}

/* The list's strings, borrowed, in an array for the caller to free. NULL with an exception set. */
static const char **texts_of(PyObject *list, size_t *count) {
    *count = (size_t)PyList_Size(list);
    const char **texts = calloc(*count + 1, sizeof *texts);
    if (!texts) PyErr_NoMemory();
    for (size_t i = 0; texts && i < *count; i++) {
        if (PyArg_Parse(PyList_GetItem(list, (Py_ssize_t)i), "s", &texts[i])) continue;
        free(texts);
        texts = NULL;
    }
    return texts;
}

PyObject *session_plan_next_pieces(session *self, PyObject *args) {
    PyObject *list, *pieces = NULL;
    Py_ssize_t least;
    if (!PyArg_ParseTuple(args, "O!n", &PyList_Type, &list, &least)) return NULL;
    size_t count;
    const char **outcomes = texts_of(list, &count);
    session_call call;
    if (outcomes && session_enter(self, &call)) {
        silt_result *result = NULL;
        silt_status status = silt_plan_next_pieces(self->handle, outcomes, count, (size_t)least,
                                                   &result, &call.error);
        pieces = leave_with_result(self, &call, status, result, SILT_VALUES_NATIVE);
    }
    free(outcomes);
    return pieces;
}

PyObject *session_commit_pieces(session *self, PyObject *args) {
    PyObject *list;
    if (!PyArg_ParseTuple(args, "O!", &PyList_Type, &list)) return NULL;
    size_t count;
    const char **outcomes = texts_of(list, &count);
    session_call call;
    bool done =
        outcomes && session_enter(self, &call) &&
        session_leave(self, &call, silt_commit_pieces(self->handle, outcomes, count, &call.error));
    free(outcomes);
    return done ? Py_NewRef(Py_None) : NULL;
}
