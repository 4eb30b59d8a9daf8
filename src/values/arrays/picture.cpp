#include "values/arrays/picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "values/arrays/blocks.h"
#include "values/arrays/statistics.h"

namespace sonde::values {
namespace {

constexpr std::int64_t most_patches_a_side = 128;
constexpr std::int64_t most_cells_a_side = 200;
constexpr std::size_t picture_bins = 48;

// It keeps the array's rank if that is below two.
Array plane_of(Array array, const std::vector<std::int64_t>& index) {
  for (std::size_t axis = 0; array.shape.size() > 2; ++axis) {
    const std::int64_t place = axis < index.size() ? index[axis] : 0;
    if (place < 0 || place >= array.shape.front()) {
      throw Error(ErrorCode::evaluation,
                  fmt::format("index {} is outside axis {}, whose size is {}", place, axis,
                              array.shape.front()));
    }
    array = row_of(array, place);
  }
  return array;
}

Array as_matrix(Array plane) {
  plane.shape.resize(2, 1);
  plane.strides.resize(2, static_cast<std::int64_t>(plane.element.size));
  return plane;
}

// JSON has no such numbers.
nlohmann::json number_or_word(double number) {
  if (std::isfinite(number)) return number;
  return std::isnan(number) ? "nan" : "inf";
}

// One NaN or infinity marks its whole patch, so that it can be found in a large array.
struct Patch {
  long double sum = 0;
  std::int64_t count = 0;
  double oddity = 0;

  void add(double number) {
    if (std::isfinite(number)) {
      sum += number;
      ++count;
    } else if (!std::isnan(oddity)) {
      oddity = number;
    }
  }
  [[nodiscard]] double mean() const {
    return std::isfinite(oddity) ? static_cast<double>(sum / count) : oddity;
  }
};

}  // namespace

std::string picture_json(const Scene& scene, const Array& array,
                         const std::vector<std::int64_t>& index) {
  const Array plane = plane_of(array, index);
  const Statistics all = statistics_of(scene, plane);
  const std::int64_t height = as_matrix(plane).shape[0];
  const std::int64_t width = as_matrix(plane).shape[1];
  const std::int64_t rows = std::min(height, most_patches_a_side);
  const std::int64_t columns = std::min(width, most_patches_a_side);
  std::vector<Patch> patches(rows * columns);
  std::vector<std::int64_t> bins(all.count == 0 ? 0 : all.least < all.greatest ? picture_bins : 1);
  // In halves, so that the widest range doesn't overflow.
  const double range = all.greatest / 2 - all.least / 2;
  std::int64_t place = 0;
  each_number(scene, plane, [&](std::span<const double> numbers) {
    for (const double number : numbers) {
      const std::int64_t row = place / width * rows / height;
      patches[row * columns + place++ % width * columns / width].add(number);
      if (!std::isfinite(number) || bins.empty()) continue;
      const double share =
          range > 0 ? std::clamp((number / 2 - all.least / 2) / range, 0.0, 1.0) : 0;
      ++bins[std::min(static_cast<std::size_t>(share * picture_bins), bins.size() - 1)];
    }
  });
  nlohmann::json means = nlohmann::json::array();
  for (const Patch& patch : patches) means.push_back(number_or_word(patch.mean()));
  return nlohmann::json{{"shape", array.shape},
                        {"height", height},
                        {"width", width},
                        {"statistics", statistics_text(plane, all)},
                        {"least", all.count > 0 ? all.least : 0},
                        {"greatest", all.count > 0 ? all.greatest : 0},
                        {"map", {{"rows", rows}, {"columns", columns}, {"means", means}}},
                        {"histogram", bins}}
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string cells_json(const Scene& scene, const Array& array,
                       const std::vector<std::int64_t>& index, Window window) {
  Array part = as_matrix(plane_of(array, index));
  const auto narrow = [&](std::size_t axis, std::int64_t first, std::int64_t count) {
    first = std::clamp<std::int64_t>(first, 0, part.shape[axis]);
    part.shape[axis] =
        std::clamp<std::int64_t>(count, 0, std::min(part.shape[axis] - first, most_cells_a_side));
    part.data += static_cast<Address>(first) * static_cast<Address>(part.strides[axis]);
  };
  narrow(0, window.row, window.rows);
  narrow(1, window.column, window.columns);
  std::vector<std::vector<std::string>> rows;
  const std::size_t size = part.element.size;
  each_block(scene, part, [&](std::string_view bytes) {
    for (; !bytes.empty(); bytes.remove_prefix(size)) {
      if (rows.empty() || std::ssize(rows.back()) == part.shape[1]) rows.emplace_back();
      rows.back().push_back(number_text(part.element, std::string(bytes.substr(0, size))));
    }
  });
  return nlohmann::json{{"cells", rows}}.dump();
}

Address address_of_cell(const Array& array, const std::vector<std::int64_t>& index,
                        std::int64_t row, std::int64_t column) {
  const Array plane = as_matrix(plane_of(array, index));
  if (row >= plane.shape[0] || column >= plane.shape[1])
    throw Error(ErrorCode::evaluation, "the array has no such cell");
  return plane.data + static_cast<Address>(row * plane.strides[0] + column * plane.strides[1]);
}

}  // namespace sonde::values
