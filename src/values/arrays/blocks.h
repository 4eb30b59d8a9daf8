#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "values/arrays/array.h"

namespace sonde::values {

// Every element, a block at a time, with the last index fastest. Throws if they can't be read.
void each_block(const Scene& scene, const Array& array,
                const std::function<void(std::string_view)>& take);
// The same, as real numbers. A complex number gives its magnitude.
void each_number(const Scene& scene, const Array& array,
                 const std::function<void(std::span<const double>)>& take);

}  // namespace sonde::values
