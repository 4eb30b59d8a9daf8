// Python objects, with tensors and arrays shown as they are in C++.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cpython/interpreter.h"
#include "values/shown.h"

namespace sonde::values {

bool is_python_object(const Type& type);

Shown show_python(const Scene& scene, Address object, const std::string& expression);
Shown show(const Scene& scene, const cpython::PythonValue& value, const std::string& expression);

// NumPy's arrays and PyTorch's tensors, which can be read from outside.
std::optional<Array> python_array(const Memory& memory, Address object);

}  // namespace sonde::values
