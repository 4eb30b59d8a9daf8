// Scans an expression of C++ or Python for what stands outside its brackets and strings.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace sonde {

// Just past the bracket or the quote that closes the one at `open`; npos if none does.
std::size_t end_of_group(std::string_view text, std::size_t open);
// The first `sign` at or after `from`, which must itself be outside; npos if there is none.
std::size_t find_outside_brackets(std::string_view text, std::string_view sign,
                                  std::size_t from = 0);
// Whether each bracket and quote is closed by its own kind.
bool is_balanced(std::string_view text);
// The parts are trimmed, and empty ones are kept.
std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator);

struct Assignment {
  std::string_view target;
  std::string_view sign;  // "=", "+=" and so on
  std::string_view value;
};

// Cuts at the first `=` that is no part of a comparison. The parts are trimmed, and may be empty.
std::optional<Assignment> cut_assignment(std::string_view text);

}  // namespace sonde
