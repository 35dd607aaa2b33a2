#include "python/native/decode.h"

#include <nanoarrow.h>

typedef struct field {
    const struct ArrowArrayView *view;
    PyObject *convert; /* None if the stored value is the one */
    struct field *children, *dictionary;
} field;

static PyObject *value_at(const field *self, int64_t row);

static PyObject *values_between(const field *self, int64_t start, int64_t end) {
    PyObject *list = PyList_New(end - start);
    for (int64_t i = start; list && i < end; i++) {
        PyObject *item = value_at(self, i);
        if (item) PyList_SetItem(list, i - start, item);
        else Py_CLEAR(list);
    }
    return list;
}

static PyObject *members_at(const field *self, int64_t at) {
    PyObject *tuple = PyTuple_New(self->view->n_children);
    for (int64_t i = 0; tuple && i < self->view->n_children; i++) {
        PyObject *member = value_at(&self->children[i], at);
        if (member) PyTuple_SetItem(tuple, i, member);
        else Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *stored_at(const field *self, int64_t row) {
    const struct ArrowArrayView *view = self->view;
    const union ArrowBufferViewData data = view->buffer_views[1].data;
    int64_t at = view->offset + row, size = view->layout.child_size_elements;
    if (self->dictionary) return value_at(self->dictionary, ArrowArrayViewGetIntUnsafe(view, row));
    switch (view->storage_type) {
    case NANOARROW_TYPE_BOOL: return PyBool_FromLong(ArrowArrayViewGetIntUnsafe(view, row) != 0);
    case NANOARROW_TYPE_UINT64:
        return PyLong_FromUnsignedLongLong(ArrowArrayViewGetUIntUnsafe(view, row));
    case NANOARROW_TYPE_HALF_FLOAT:
    case NANOARROW_TYPE_FLOAT:
    case NANOARROW_TYPE_DOUBLE: return PyFloat_FromDouble(ArrowArrayViewGetDoubleUnsafe(view, row));
    case NANOARROW_TYPE_STRING:
    case NANOARROW_TYPE_LARGE_STRING:
    case NANOARROW_TYPE_STRING_VIEW: {
        struct ArrowStringView text = ArrowArrayViewGetStringUnsafe(view, row);
        return PyUnicode_DecodeUTF8(text.data, text.size_bytes, NULL);
    }
    case NANOARROW_TYPE_BINARY:
    case NANOARROW_TYPE_LARGE_BINARY:
    case NANOARROW_TYPE_BINARY_VIEW:
    case NANOARROW_TYPE_FIXED_SIZE_BINARY: {
        struct ArrowBufferView bytes = ArrowArrayViewGetBytesUnsafe(view, row);
        return PyBytes_FromStringAndSize(bytes.data.as_char, bytes.size_bytes);
    }
    case NANOARROW_TYPE_LIST:
    case NANOARROW_TYPE_MAP:
        return values_between(self->children, data.as_int32[at], data.as_int32[at + 1]);
    case NANOARROW_TYPE_LARGE_LIST:
        return values_between(self->children, data.as_int64[at], data.as_int64[at + 1]);
    case NANOARROW_TYPE_FIXED_SIZE_LIST:
        return values_between(self->children, at * size, (at + 1) * size);
    case NANOARROW_TYPE_STRUCT: return members_at(self, at);
    case NANOARROW_TYPE_SPARSE_UNION:
        return value_at(&self->children[ArrowArrayViewUnionChildIndex(view, row)], at);
    default: /* the converter has refused all but integers */
        return PyLong_FromLongLong(ArrowArrayViewGetIntUnsafe(view, row));
    }
}

static PyObject *value_at(const field *self, int64_t row) {
    if (ArrowArrayViewIsNull(self->view, row)) Py_RETURN_NONE;
    PyObject *stored = stored_at(self, row);
    if (!stored || self->convert == Py_None) return stored;
    PyObject *value = PyObject_CallFunctionObjArgs(self->convert, stored, NULL);
    Py_DECREF(stored);
    return value;
}

static PyObject *child_names(const struct ArrowSchema *type) {
    PyObject *names = PyList_New(type->n_children);
    for (int64_t i = 0; names && i < type->n_children; i++) {
        PyObject *name = Py_BuildValue("z", type->children[i]->name);
        if (name) PyList_SetItem(names, i, name);
        else Py_CLEAR(names);
    }
    return names;
}

/* Decimals and intervals go to their converters as bytes, since nanoarrow lacks the narrow decimals
 * and reads no interval at an offset. */
static int store_as_bytes(struct ArrowSchema *type) {
    bool is_decimal = type->format[0] == 'd';
    if (!is_decimal && strcmp(type->format, "tin") != 0) return 0;
    const char *last = strrchr(type->format, ',');
    long bits = is_decimal && last != strchr(type->format, ',') ? strtol(last + 1, NULL, 10) : 128;
    return ArrowSchemaSetTypeFixedSize(type, NANOARROW_TYPE_FIXED_SIZE_BINARY, (int32_t)bits / 8);
}

/* Finds the converters, and leaves `type` as nanoarrow is to read it. */
static bool field_prepare(field *self, PyObject *values, struct ArrowSchema *type,
                          const char *column) {
    self->convert =
        PyObject_CallMethod(values, "converter", "sNz", type->format, child_names(type), column);
    if (!self->convert) return false;
    self->children = calloc((size_t)type->n_children + 2, sizeof *self->children);
    if (!self->children || store_as_bytes(type) != 0) return PyErr_NoMemory();
    for (int64_t i = 0; i < type->n_children; i++)
        if (!field_prepare(&self->children[i], values, type->children[i],
                           column ? column : type->children[i]->name))
            return false;
    if (!type->dictionary) return true;
    self->dictionary = &self->children[type->n_children];
    return field_prepare(self->dictionary, values, type->dictionary, column);
}

static void field_attach(field *self, const struct ArrowArrayView *view) {
    self->view = view;
    for (int64_t i = 0; i < view->n_children; i++)
        field_attach(&self->children[i], view->children[i]);
    if (self->dictionary) field_attach(self->dictionary, view->dictionary);
}

static void field_free(field *self) {
    for (field *child = self->children; child && child->convert; child++) field_free(child);
    free(self->children);
    Py_XDECREF(self->convert);
}

static PyObject *read_columns(field *table, const struct ArrowArrayView *view, int64_t limit) {
    field_attach(table, view);
    PyObject *columns = PyList_New(view->n_children);
    int64_t end = view->offset + (view->length < limit ? view->length : limit);
    for (int64_t i = 0; columns && i < view->n_children; i++) {
        PyObject *column = values_between(&table->children[i], view->offset, end);
        if (column) PyList_SetItem(columns, i, column);
        else Py_CLEAR(columns);
    }
    return columns;
}

PyObject *decode_columns(const struct ArrowSchema *schema, const struct ArrowArray *batch,
                         int64_t limit) {
    struct ArrowSchema type;
    if (ArrowSchemaDeepCopy(schema, &type) != 0) return PyErr_NoMemory();
    PyObject *values = PyImport_ImportModule("silt._values"), *columns = NULL;
    struct ArrowArrayView view = {0};
    struct ArrowError error = {0};
    field table = {0};
    if (values && field_prepare(&table, values, &type, NULL)) {
        bool is_viewed = ArrowArrayViewInitFromSchema(&view, &type, &error) == 0 &&
                         ArrowArrayViewSetArray(&view, batch, &error) == 0;
        columns = is_viewed ? read_columns(&table, &view, limit) : module_misuse(error.message);
    }
    field_free(&table);
    ArrowArrayViewReset(&view);
    Py_XDECREF(values);
    type.release(&type);
    return columns;
}
