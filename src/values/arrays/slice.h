#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "values/arrays/array.h"

namespace sonde::values {

using NumberOf = std::function<std::int64_t(std::string_view expression)>;

// One index of a subscript: a number, a range of two or three bounds, or "...".
struct Index {
  std::vector<std::optional<std::int64_t>> bounds;
  bool is_ellipsis = false;
};

// As NumPy would take it, with no copy. Both throw ErrorCode::evaluation.
Array slice(const Array& array, std::vector<Index> items);
// Of a text such as "0, 2:8:2, ...".
Array slice(const Array& array, std::string_view subscript, const NumberOf& number_of);

}  // namespace sonde::values
