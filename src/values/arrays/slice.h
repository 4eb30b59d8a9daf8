#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "values/arrays/array.h"

namespace sonde::values {

using NumberOf = std::function<std::int64_t(std::string_view expression)>;

// As NumPy would take "0, 2:8:2, ...", with no copy. Throws ErrorCode::evaluation.
Array slice(const Array& array, std::string_view subscript, const NumberOf& number_of);

// At the separators that are outside brackets and strings, and are no part of "::" in a name.
std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator);
// Just past the bracket or the quote that closes the one at `open`; npos if none does.
std::size_t end_of_group(std::string_view text, std::size_t open);

}  // namespace sonde::values
