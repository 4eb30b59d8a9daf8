#include <nanobind/nanobind.h>

#include "logic.h"

namespace py = nanobind;

static int call_python(int number, void* context) {
  return py::cast<int>((*static_cast<py::object*>(context))(number));
}

NB_MODULE(bound, module) {
  module.def("scale", &scale);
  module.def("apply", [](py::object callback, int number) {
    return apply(call_python, &callback, number);  // @lambda
  });
  py::class_<Counter>(module, "Counter")
      .def(py::init<int>())
      .def("__add__", &Counter::operator+)
      .def_prop_ro("left", &Counter::left)
      .def("__next__", &Counter::next);
}
