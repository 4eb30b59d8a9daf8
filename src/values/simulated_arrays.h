// The blocks and arrays of kernels in Triton's and Numba's simulators, which wrap NumPy's arrays.
#pragma once

#include <optional>

#include "cpython/interpreter.h"
#include "values/arrays/array.h"

namespace sonde::values {

// Nothing if the value is none of those. One of Triton's scalars has rank 0.
std::optional<Array> simulated_array(const Scene& scene, const cpython::PythonValue& value);

}  // namespace sonde::values
