#include "values/arrays/slice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/brackets.h"
#include "base/error.h"

namespace sonde::values {
namespace {

struct Range {
  std::int64_t first, step, count;
};

Range range_of(const std::vector<std::optional<std::int64_t>>& parts, std::int64_t length) {
  const std::int64_t step = parts.size() > 2 ? parts[2].value_or(1) : 1;
  if (step == 0 || step == INT64_MIN || parts.size() > 3) {
    throw Error(ErrorCode::evaluation, "a slice is START:END:STEP, and its step is not 0");
  }
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = length + low;
  const auto bound = [&](std::optional<std::int64_t> index, std::int64_t otherwise) {
    return index ? std::clamp(*index < 0 ? *index + length : *index, low, high) : otherwise;
  };
  const std::int64_t first = bound(parts[0], step > 0 ? low : high);
  const std::int64_t end = bound(parts[1], step > 0 ? high : low);
  const std::int64_t span = step > 0 ? end - first : first - end;
  const std::int64_t count = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
  return {first, count > 1 ? step : 1, count};
}

}  // namespace

Array slice(const Array& array, std::string_view subscript, const NumberOf& number_of) {
  std::vector<std::string_view> items = split_outside_brackets(subscript, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  std::vector<Index> indices;
  for (const std::string_view item : items) {
    Index& index = indices.emplace_back(Index{.is_ellipsis = item == "..."});
    if (index.is_ellipsis) continue;
    for (const std::string_view bound : split_outside_brackets(item, ':'))
      index.bounds.push_back(bound.empty() && !item.empty() ? std::nullopt
                                                            : std::optional(number_of(bound)));
  }
  return slice(array, std::move(indices));
}

Array slice(const Array& array, std::vector<Index> items) {
  if (std::ranges::count(items, true, &Index::is_ellipsis) > 1)
    throw Error(ErrorCode::evaluation, "a subscript can have only one ellipsis");
  const auto dots = std::ranges::find(items, true, &Index::is_ellipsis);
  const std::size_t given = items.size() - (dots != items.end() ? 1 : 0);
  if (given > array.shape.size()) {
    throw Error(ErrorCode::evaluation,
                fmt::format("too many indices for the shape {}", shape_text(array.shape)));
  }
  items.insert(dots != items.end() ? items.erase(dots) : dots, array.shape.size() - given,
               Index{{std::nullopt, std::nullopt}});
  Array part = array;
  part.shape.clear();
  part.strides.clear();
  for (std::size_t axis = 0; axis < items.size(); ++axis) {
    const std::int64_t length = array.shape[axis];
    const auto& bounds = items[axis].bounds;
    std::int64_t first = 0;
    if (bounds.size() > 1) {
      const Range range = range_of(bounds, length);
      first = range.first;
      part.shape.push_back(range.count);
      part.strides.push_back(range.step * array.strides[axis]);
    } else if (first = bounds[0].value_or(0); first >= length || first < -length) {
      throw Error(
          ErrorCode::evaluation,
          fmt::format("index {} is outside axis {}, whose size is {}", first, axis, length));
    }
    part.data += static_cast<Address>((first < 0 ? first + length : first) * array.strides[axis]);
  }
  return part;
}

}  // namespace sonde::values
