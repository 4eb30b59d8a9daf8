#pragma once

#include <optional>

#include "values/arrays/array.h"

namespace sonde::values {

// Nothing for a version of CuPy with another layout. `header` is the size of an object's header.
std::optional<Array> read_cupy_array(const Memory& memory, Address object, Address header);

}  // namespace sonde::values
