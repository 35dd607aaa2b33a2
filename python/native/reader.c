/* The Reader type: hands a result's batches to Python, or to an Arrow consumer in a capsule. */
#include "python/native/decode.h"

typedef struct {
    PyObject base;
    rows *source;
} reader;

PyObject *reader_new(rows *source) {
    reader *self = PyObject_New(reader, reader_type);
    if (self) self->source = rows_retain(source);
    return (PyObject *)self;
}

static void reader_dealloc(reader *self) {
    rows_release(self->source);
    module_free_object(&self->base);
}

static PyObject *decode(reader *self, const struct ArrowArray *batch, int64_t limit) {
    return batch ? decode_columns(rows_schema(self->source), batch, limit) : Py_NewRef(Py_None);
}

static PyObject *reader_next(reader *self, PyObject *unused) {
    (void)unused;
    struct ArrowArray batch;
    silt_error error;
    PyThreadState *thread = PyEval_SaveThread();
    silt_status status = rows_next(self->source, &batch, &error);
    PyEval_RestoreThread(thread);
    if (status != SILT_OK) return module_raise(status, &error);
    PyObject *decoded = decode(self, batch.release ? &batch : NULL, INT64_MAX);
    if (batch.release) batch.release(&batch);
    return decoded;
}

static PyObject *reader_peek(reader *self, PyObject *args) {
    Py_ssize_t index, limit;
    if (!PyArg_ParseTuple(args, "nn", &index, &limit)) return NULL;
    const struct ArrowArray *batch;
    silt_error error;
    PyThreadState *thread = PyEval_SaveThread();
    silt_status status = rows_peek(self->source, (size_t)index, &batch, &error);
    PyEval_RestoreThread(thread);
    return status == SILT_OK ? decode(self, batch, limit) : module_raise(status, &error);
}

static PyObject *reader_started(reader *self, PyObject *unused) {
    (void)unused;
    return PyBool_FromLong(rows_started(self->source));
}

static void free_stream(struct ArrowArrayStream *stream) {
    if (stream->release) stream->release(stream);
    free(stream);
}

static void free_capsule(PyObject *capsule) {
    free_stream(PyCapsule_GetPointer(capsule, "arrow_array_stream"));
}

static PyObject *reader_stream(reader *self, PyObject *unused) {
    (void)unused;
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    if (!stream) return PyErr_NoMemory();
    rows_export(self->source, stream);
    PyObject *capsule = PyCapsule_New(stream, "arrow_array_stream", free_capsule);
    if (!capsule) free_stream(stream);
    return capsule;
}

static PyMethodDef methods[] = {
    {"next", (PyCFunction)reader_next, METH_NOARGS, NULL},
    {"peek", (PyCFunction)reader_peek, METH_VARARGS, NULL},
    {"started", (PyCFunction)reader_started, METH_NOARGS, NULL},
    {"stream", (PyCFunction)reader_stream, METH_NOARGS, NULL},
    {0},
};
static PyType_Slot slots[] = {{Py_tp_dealloc, reader_dealloc}, {Py_tp_methods, methods}, {0}};
PyType_Spec reader_spec = {"silt._native.Reader", sizeof(reader), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
