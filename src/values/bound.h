// The C or C++ object behind a Python object that a binding has made.
#pragma once

#include <optional>

#include "values/object.h"

namespace sonde::values {

struct Bound {
  Object object;
  // It is the Python object's own structure, as with the C API and Cython, and starts with a
  // header.
  bool has_header = false;
};

// Nothing for any other object, for one that is not constructed, and without debug information.
// `header` is the size of a PyObject.
std::optional<Bound> bound_object(const Scene& scene, Address object, Address header);

}  // namespace sonde::values
