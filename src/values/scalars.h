#pragma once

#include <optional>
#include <string>

#include "values/arrays/array.h"
#include "values/object.h"

namespace sonde::values {

// Of anything but a record, or an array of other than characters.
std::string scalar_text(const Object& object);

// Nothing unless the type is a number. The short floats of CUDA, HIP, PyTorch and Eigen are.
std::optional<ElementType> element_type_of(const Type& type);
std::optional<Array> vector_of(const Object& first, std::size_t count);

}  // namespace sonde::values
