#include "python/native/module.h"

#include "python/native/guard.h"

PyTypeObject *reader_type;
static PyObject *errors; /* the module silt._errors */

PyObject *module_raise(silt_status status, const silt_error *error) {
    if (PyErr_CheckSignals() < 0) return NULL;
    PyObject *exception =
        PyObject_CallMethod(errors, "from_status", "iyy", status, error->message, error->hint);
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return NULL;
}

PyObject *module_misuse(const char *message) {
    PyObject *type = PyObject_GetAttrString(errors, "InterfaceError");
    if (type) PyErr_SetString(type, message);
    Py_XDECREF(type);
    return NULL;
}

void module_free_object(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

static PyObject *statement_length(PyObject *module, PyObject *script) {
    (void)module;
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(script, &text, &size) < 0) return NULL;
    return PyLong_FromSize_t(silt_statement_length(text, (size_t)size));
}

static PyMethodDef functions[] = {{"statement_length", statement_length, METH_O, NULL}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "silt._native", .m_size = -1,
                                 .m_methods = functions};

static PyTypeObject *add_type(PyObject *module, PyType_Spec *spec) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpec(spec);
    return type && PyModule_AddType(module, type) == 0 ? type : NULL;
}

PyMODINIT_FUNC PyInit__native(void) {
    errors = PyImport_ImportModule("silt._errors");
    PyObject *module = errors ? PyModule_Create(&definition) : NULL;
    if (!module) return NULL;
    guard_init();
    reader_type = add_type(module, &reader_spec);
    if (reader_type && add_type(module, &session_spec) &&
        PyModule_AddStringConstant(module, "version", silt_version()) == 0)
        return module;
    Py_DECREF(module);
    return NULL;
}
