// Pictures of an array, in plain text.
#pragma once

#include <string>

#include "values/arrays/array.h"

namespace sonde::values {

std::string histogram(const Scene& scene, const Array& array);
// A heat map if just two axes are longer than 1, and else a histogram.
std::string plot(const Scene& scene, const Array& array);

}  // namespace sonde::values
