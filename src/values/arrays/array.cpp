#include "values/arrays/array.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "values/arrays/axis_text.h"
#include "values/arrays/gpu_memory.h"
#include "values/object.h"

namespace sonde::values {
namespace {

constexpr std::size_t highest_rank = 64;
// An array with more is cut to the ends of each axis.
constexpr std::int64_t most_shown_whole = 100;

// How many are shown at each end of an axis, so that about a hundred are in all.
std::int64_t edge_of(const Array& array) {
  if (array.count() <= most_shown_whole && array.count() > 0) return most_shown_whole;
  const auto long_axes = std::ranges::count_if(array.shape, [](auto size) { return size > 1; });
  return long_axes <= 2 ? 3 : long_axes == 3 ? 2 : 1;
}

void write_elements(std::string& text, const Memory& memory, const Array& array,
                    std::int64_t edge) {
  constexpr std::size_t longest_text = 2000;
  if (array.shape.empty()) {
    std::string bytes = memory.read_bytes(array.data, array.element.size);
    normalise(array, bytes.data(), 1);
    text += number_text(array.element, std::move(bytes));
    return;
  }
  write_axis(text, array.shape.front(), edge, longest_text,
             [&](std::int64_t i) { write_elements(text, memory, row_of(array, i), edge); });
}

}  // namespace

std::int64_t Array::count() const {
  std::int64_t product = 1;
  for (const std::int64_t size : shape) product *= size;
  return product;
}

void check_shape(const Array& array) {
  auto bytes = static_cast<std::int64_t>(std::max<std::size_t>(array.element.size, 1));
  for (const std::int64_t size : array.shape) {
    expect_sane(size >= 0 &&
                !__builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes));
  }
}

Array dense_array(const ElementType& element, std::vector<std::int64_t> shape, Address data) {
  Array array{.element = element, .shape = std::move(shape), .data = data};
  check_shape(array);
  array.strides.resize(array.shape.size());
  auto stride = static_cast<std::int64_t>(element.size);
  for (std::size_t axis = array.shape.size(); axis-- > 0; stride *= array.shape[axis]) {
    array.strides[axis] = stride;
  }
  return array;
}

std::vector<std::int64_t> read_extents(const Memory& memory, Address start, std::size_t rank) {
  expect_sane(rank <= highest_rank);
  std::vector<std::int64_t> extents(rank);
  expect_sane(rank == 0 || memory.read_some(start, extents.data(), rank * 8) == rank * 8);
  return extents;
}

Array row_of(const Array& array, std::int64_t index) {
  Array row = array;
  row.data += static_cast<Address>(index) * static_cast<Address>(array.strides.front());
  row.lower_bounds.clear();
  row.shape.erase(row.shape.begin());
  row.strides.erase(row.strides.begin());
  return row;
}

std::string shape_text(const std::vector<std::int64_t>& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

const Memory* memory_of(const Scene& scene, const Array& array) {
  if (!array.why_no_values.empty() || !array.element.is_number()) return nullptr;
  if (array.gathered) return array.gathered.get();
  // Managed memory and the CPU device's are the host's too; a GPU's own can't be read from there.
  if (array.count() == 0) return &scene.memory;
  const bool on_host = scene.memory.try_read<char>(array.data) &&
                       !(scene.is_reserved && scene.is_reserved(array.data, array.device != "cpu"));
  return on_host ? &scene.memory : scene.device_memory();
}

std::string elements_text(const Scene& scene, const Array& array) {
  if (!array.why_no_values.empty()) return "<" + array.why_no_values + ">";
  if (!array.element.is_number()) return "<its elements are not plain numbers>";
  if (array.count() == 0) return "[]";
  try {
    std::string text;
    const Memory* memory = memory_of(scene, array);
    if (memory != nullptr) write_elements(text, *memory, array, edge_of(array));
    const auto* gpu = dynamic_cast<const GpuMemory*>(memory);
    if (gpu != nullptr && gpu->has_unfinished_kernels()) text += " <kernels may still write it>";
    if (memory != nullptr) return text;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::memory_fault) throw;
  }
  return array.device == "cpu" ? "<its memory can't be read>"
                               : "<the device's memory can't be read here>";
}

std::string array_text(const Scene& scene, const Array& array) {
  return fmt::format("shape={} dtype={} device={} {}", shape_text(array.shape), array.element.name,
                     array.device, elements_text(scene, array));
}

}  // namespace sonde::values
