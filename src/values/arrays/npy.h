#pragma once

#include <string>

#include "values/arrays/array.h"

namespace sonde::values {

// In NumPy's format 1.0. A type that NumPy lacks is widened. A failure leaves an earlier file as it
// was.
void save_npy(const Scene& scene, const Array& array, const std::string& path);

}  // namespace sonde::values
