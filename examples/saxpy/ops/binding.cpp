#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <stdexcept>
#include <vector>

#include "saxpy.h"

std::vector<float> saxpy_forward(float a, const std::vector<float>& x, std::vector<float> y) {
  if (x.size() != y.size()) throw std::invalid_argument("x and y differ in length");
  const int n = static_cast<int>(x.size());
  const char* failure = launch_saxpy(n, a, x.data(), y.data());
  if (failure != nullptr) throw std::runtime_error(failure);
  return y;
}

PYBIND11_MODULE(saxpy_ops, module) {
  module.def("saxpy", &saxpy_forward, "Returns a * x + y");
}
