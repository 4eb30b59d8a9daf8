#include "values/arrays/slice.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"

namespace sonde::values {
namespace {

struct Range {
  std::int64_t first, step, count;
};

bool starts_name(std::string_view text) {
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text.front())) != 0 || text.front() == '_');
}

// Tells `Dim2::X` and `Traits<T>::N` from the slices `i::2` and `1::step`.
bool is_scope_at(std::string_view text, std::size_t at) {
  if (!text.substr(at).starts_with("::") || !starts_name(text.substr(at + 2))) return false;
  std::size_t word = at;
  while (word > 0 && is_in_word(text[word - 1])) --word;
  return text.substr(0, at).ends_with('>') || starts_name(text.substr(word, at - word));
}

Range range_of(const std::vector<std::string_view>& parts, std::int64_t length,
               const NumberOf& number_of) {
  const std::int64_t step = parts.size() > 2 && !parts[2].empty() ? number_of(parts[2]) : 1;
  if (step == 0 || step == INT64_MIN || parts.size() > 3) {
    throw Error(ErrorCode::evaluation, "a slice is START:END:STEP, and its step is not 0");
  }
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = length + low;
  const auto bound = [&](std::string_view text, std::int64_t otherwise) {
    if (text.empty()) return otherwise;
    const std::int64_t index = number_of(text);
    return std::clamp(index < 0 ? index + length : index, low, high);
  };
  const std::int64_t first = bound(parts[0], step > 0 ? low : high);
  const std::int64_t end = bound(parts[1], step > 0 ? high : low);
  const std::int64_t span = step > 0 ? end - first : first - end;
  const std::int64_t count = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
  return {first, count > 1 ? step : 1, count};
}

}  // namespace

std::size_t end_of_group(std::string_view text, std::size_t open) {
  const bool is_quote = text[open] == '"' || text[open] == '\'';
  for (std::size_t i = open + 1; i < text.size();) {
    if (is_quote ? text[i] == text[open] : contains(")]}", text.substr(i, 1))) return i + 1;
    if (is_quote) {
      i += text[i] == '\\' ? 2 : 1;
    } else {
      i = contains("([{\"'", text.substr(i, 1)) ? end_of_group(text, i) : i + 1;
    }
  }
  return std::string_view::npos;
}

std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (contains("([{\"'", text.substr(i, 1))) {
      i = end_of_group(text, i);
    } else if (is_scope_at(text, i)) {
      i += 2;
    } else if (text[i++] == separator) {
      parts.push_back(trim(text.substr(start, i - 1 - start)));
      start = i;
    }
  }
  parts.push_back(trim(text.substr(start)));
  return parts;
}

Array slice(const Array& array, std::string_view subscript, const NumberOf& number_of) {
  std::vector<std::string_view> items = split_outside_brackets(subscript, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  const auto dots = std::ranges::find(items, "...");
  const std::size_t given = items.size() - (dots != items.end() ? 1 : 0);
  if (given > array.shape.size()) {
    throw Error(ErrorCode::evaluation,
                fmt::format("too many indices for the shape {}", shape_text(array.shape)));
  }
  items.insert(dots != items.end() ? items.erase(dots) : dots, array.shape.size() - given, ":");
  Array part = array;
  part.shape.clear();
  part.strides.clear();
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    const std::int64_t length = array.shape[axis];
    const std::vector<std::string_view> bounds = split_outside_brackets(items[axis], ':');
    std::int64_t first = 0;
    if (bounds.size() > 1) {
      const Range range = range_of(bounds, length, number_of);
      first = range.first;
      part.shape.push_back(range.count);
      part.strides.push_back(range.step * array.strides[axis]);
    } else if (first = number_of(items[axis]); first >= length || first < -length) {
      throw Error(
          ErrorCode::evaluation,
          fmt::format("index {} is outside axis {}, whose size is {}", first, axis, length));
    }
    part.data += static_cast<Address>((first < 0 ? first + length : first) * array.strides[axis]);
  }
  return part;
}

}  // namespace sonde::values
