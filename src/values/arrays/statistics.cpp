#include "values/arrays/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "values/arrays/blocks.h"

namespace sonde::values {
namespace {

// For a block with only finite numbers, which the sum shows. The lanes don't wait for each other.
template <class T>
bool add_quickly(Statistics& all, const char* bytes, std::size_t count) {
  using Pack [[gnu::vector_size(16)]] = T;
  constexpr std::size_t width = sizeof(Pack) / sizeof(T);
  constexpr std::size_t lanes = 4;
  // Few enough that a sum of floats keeps the digits that are shown.
  constexpr std::size_t between_carries = 16 * lanes * width;
  if (count == 0 || count % between_carries != 0) return false;
  Pack first;
  std::memcpy(&first, bytes, sizeof first);
  Pack least[lanes] = {first, first, first, first};     // NOLINT(*-avoid-c-arrays)
  Pack greatest[lanes] = {first, first, first, first};  // NOLINT(*-avoid-c-arrays)
  double sum = 0;
  for (std::size_t start = 0; start < count; start += between_carries) {
    Pack sums[lanes] = {};  // NOLINT(*-avoid-c-arrays)
    for (std::size_t i = start; i < start + between_carries; i += lanes * width) {
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        Pack pack;
        std::memcpy(&pack, bytes + (i + lane * width) * sizeof(T), sizeof pack);
        least[lane] = pack < least[lane] ? pack : least[lane];
        greatest[lane] = pack > greatest[lane] ? pack : greatest[lane];
        sums[lane] += pack;
      }
    }
    const Pack total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (std::size_t i = 0; i < width; ++i) sum += total[i];
  }
  if (!std::isfinite(sum)) return false;
  for (std::size_t i = 0; i < lanes * width; ++i) {
    all.least = std::min<double>(all.least, least[i / width][i % width]);
    all.greatest = std::max<double>(all.greatest, greatest[i / width][i % width]);
  }
  all.sum += sum;
  all.count += static_cast<std::int64_t>(count);
  return true;
}

template <class T>
void add(Statistics& all, const char* bytes, std::size_t count) {
  if (add_quickly<T>(all, bytes, count)) return;
  for (std::size_t i = 0; i < count; ++i) {
    T number;
    std::memcpy(&number, bytes + i * sizeof number, sizeof number);
    if (!std::isfinite(number)) {
      Statistics::Oddity& odd = std::isnan(number) ? all.nans : all.infinities;
      if (odd.count == 0) odd.first = all.count + all.nans.count + all.infinities.count;
      ++odd.count;
      continue;
    }
    all.least = std::min<double>(all.least, number);
    all.greatest = std::max<double>(all.greatest, number);
    all.sum += number;
    ++all.count;
  }
}

std::string oddity_text(const Array& array, const Statistics::Oddity& odd) {
  if (odd.count == 0 || array.shape.empty()) return std::to_string(odd.count);
  std::string index;
  std::int64_t rest = odd.first;
  const bool is_fortrans = !array.lower_bounds.empty();
  for (std::size_t axis = array.shape.size(); axis-- > 0; rest /= array.shape[axis]) {
    const std::int64_t lower = is_fortrans ? array.lower_bounds[axis] : 0;
    index.insert(0, std::to_string(lower + rest % array.shape[axis]) + (index.empty() ? "" : ", "));
  }
  if (is_fortrans) return fmt::format("{} (first at ({}))", odd.count, index);
  return fmt::format("{} (first at [{}])", odd.count, index);
}

}  // namespace

Statistics statistics_of(const Scene& scene, const Array& array) {
  Statistics all;
  if (array.element.name == "float32") {
    each_block(scene, array,
               [&](std::string_view bytes) { add<float>(all, bytes.data(), bytes.size() / 4); });
  } else {
    each_number(scene, array, [&](std::span<const double> numbers) {
      add<double>(all, reinterpret_cast<const char*>(numbers.data()), numbers.size());
    });
  }
  return all;
}

std::string statistics_text(const Array& array, const Statistics& all) {
  std::string text = fmt::format("shape={} dtype={} device={} ", shape_text(array.shape),
                                 array.element.name, array.device);
  for (std::size_t axis = 0; axis < array.lower_bounds.size(); ++axis) {
    const std::int64_t lower = array.lower_bounds[axis];
    text += fmt::format("{}{}:{}{}", axis == 0 ? "bounds=(" : "", lower,
                        lower + array.shape[axis] - 1, axis + 1 < array.shape.size() ? ", " : ") ");
  }
  if (array.element.kind == ElementType::Kind::complex) text += "(of magnitudes) ";
  const auto exact = [](double number) {
    const bool is_whole = number == std::floor(number) && std::abs(number) < 0x1p53;
    return is_whole ? fmt::format("{:.0f}", number) : fmt::format("{:.7g}", number);
  };
  if (all.count > 0) {
    text += fmt::format("min={} max={} mean={:.6g} ", exact(all.least), exact(all.greatest),
                        static_cast<double>(all.sum / static_cast<long double>(all.count)));
  }
  return text + fmt::format("nan={} inf={}", oddity_text(array, all.nans),
                            oddity_text(array, all.infinities));
}

}  // namespace sonde::values
