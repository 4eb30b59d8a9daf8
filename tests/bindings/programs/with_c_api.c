#include <Python.h>

typedef struct {
  PyObject base;
  long left;
} Counter;

static PyObject* scale(PyObject* module, PyObject* argument) {
  long number = PyLong_AsLong(argument);  // @scale
  return PyLong_FromLong(number * 3);
}

static PyObject* apply(PyObject* module, PyObject* const* arguments, Py_ssize_t count) {
  PyObject* result = PyObject_CallFunctionObjArgs(arguments[0], arguments[1], NULL);  // @apply
  long number = PyLong_AsLong(result);                                                // @applied
  Py_DECREF(result);
  return PyLong_FromLong(number * 2);
}

static int construct(Counter* self, PyObject* arguments, PyObject* keywords) {
  int parsed = PyArg_ParseTuple(arguments, "l", &self->left);  // @construct
  return parsed ? 0 : -1;
}

static PyObject* add(Counter* self, PyObject* other) {
  long number = PyLong_AsLong(other);  // @add
  return PyLong_FromLong(self->left + number);
}

static PyObject* left(Counter* self, void* closure) {
  return PyLong_FromLong(self->left);  // @property
}

static PyObject* next(Counter* self) {
  return PyLong_FromLong(self->left--);  // @iterate
}

static PyGetSetDef properties[] = {{"left", (getter)left}, {NULL}};
static PyType_Slot slots[] = {{Py_tp_init, construct},
                              {Py_nb_add, add},
                              {Py_tp_getset, properties},
                              {Py_tp_iternext, next},
                              {0}};
static PyType_Spec counter = {"bound.Counter", sizeof(Counter), 0, Py_TPFLAGS_DEFAULT, slots};
static PyMethodDef functions[] = {
    {"scale", scale, METH_O}, {"apply", (PyCFunction)apply, METH_FASTCALL}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "bound", NULL, -1, functions};

PyMODINIT_FUNC PyInit_bound(void) {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddObject(module, "Counter", PyType_FromSpec(&counter));
  return module;
}
