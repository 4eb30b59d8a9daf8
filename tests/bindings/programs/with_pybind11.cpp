#include <pybind11/pybind11.h>

#include "logic.h"

namespace py = pybind11;

static int call_python(int number, void* context) {
  return (*static_cast<py::object*>(context))(number).cast<int>();
}

PYBIND11_MODULE(bound, module) {
  module.def("scale", &scale);
  module.def("apply", [](py::object callback, int number) {
    return apply(call_python, &callback, number);  // @lambda
  });
  py::class_<Counter>(module, "Counter")
      .def(py::init<int>())
      .def("__add__", &Counter::operator+)
      .def_property_readonly("left", &Counter::left)
      .def("__next__", &Counter::next);
}
