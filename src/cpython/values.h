#pragma once

#include <vector>

#include "cpython/interpreter.h"
#include "cpython/objects.h"

namespace sonde::cpython {

// Neither throws.
PythonValue value_of(Objects& objects, Address object);
// The elements of a container, then the attributes.
std::vector<PythonVariable> children_of(Objects& objects, Address object, std::size_t start,
                                        std::size_t count);

}  // namespace sonde::cpython
