#include "values/arrays/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "values/arrays/blocks.h"
#include "values/arrays/statistics.h"

namespace sonde::values {
namespace {

constexpr std::int64_t most_rows = 24;
constexpr std::int64_t most_columns = 72;
constexpr std::size_t bins = 12;
constexpr std::int64_t longest_bar = 48;
constexpr std::array shades = {"·", "░", "▒", "▓", "█"};

// Which of `count` equal parts of the range a finite number lies in.
std::size_t part_of(double number, const Statistics& all, std::size_t count) {
  // In halves, so that the widest range doesn't overflow.
  const double range = all.greatest / 2 - all.least / 2;
  const double share = range > 0 ? std::clamp((number / 2 - all.least / 2) / range, 0.0, 1.0) : 0;
  return std::min(static_cast<std::size_t>(share * static_cast<double>(count)), count - 1);
}

struct Cell {
  double sum = 0;
  double count = 0;
  const char* mark = nullptr;
};

std::string heat_map(const Scene& scene, const Array& array, std::int64_t height,
                     std::int64_t width) {
  const Statistics all = statistics_of(scene, array);
  const std::int64_t rows = std::min(height, most_rows);
  const std::int64_t columns = std::min(width, most_columns);
  std::vector<Cell> cells(rows * columns);
  std::int64_t index = 0;
  each_number(scene, array, [&](std::span<const double> numbers) {
    for (const double number : numbers) {
      Cell& cell = cells[index / width * rows / height * columns + index % width * columns / width];
      ++index;
      if (std::isinf(number) && cell.mark == nullptr) cell.mark = "I";
      if (std::isnan(number)) cell.mark = "N";
      cell.sum += number;
      ++cell.count;
    }
  });
  std::string text = statistics_text(array, all);
  for (std::int64_t row = 0; row < rows; ++row) {
    text += fmt::format("\n{:>6} ", (row * height + rows - 1) / rows);
    for (const Cell& cell : std::span(cells).subspan(row * columns, columns)) {
      const std::string shade = cell.mark != nullptr
                                    ? cell.mark
                                    : shades.at(part_of(cell.sum / cell.count, all, shades.size()));
      text += columns * 2 <= most_columns ? shade + shade : shade;
    }
  }
  return text + "\n       min ·░▒▓█ max, N NaN, I infinity" +
         (rows < height || columns < width ? "; each mark is the mean of a patch" : "");
}

}  // namespace

std::string histogram(const Scene& scene, const Array& array) {
  const Statistics all = statistics_of(scene, array);
  std::string text = statistics_text(array, all);
  if (all.count == 0) return text;
  std::vector<std::int64_t> counts(all.least < all.greatest ? bins : 1);
  each_number(scene, array, [&](std::span<const double> numbers) {
    for (const double number : numbers) {
      if (std::isfinite(number)) ++counts[part_of(number, all, counts.size())];
    }
  });
  const std::int64_t fullest = std::ranges::max(counts);
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    text += fmt::format("\n{:>11.4g} ",
                        std::lerp(all.least, all.greatest, static_cast<double>(bin) / bins));
    for (std::int64_t i = 0; i * fullest < counts[bin] * longest_bar; ++i) text += shades.back();
    text += fmt::format(" {}", counts[bin]);
  }
  return text;
}

std::string plot(const Scene& scene, const Array& array) {
  std::vector<std::int64_t> sizes = array.shape;
  std::erase(sizes, 1);
  if (sizes.size() != 2 || array.count() == 0) return histogram(scene, array);
  return heat_map(scene, array, sizes[0], sizes[1]);
}

}  // namespace sonde::values
