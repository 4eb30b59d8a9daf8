#include "values/arrays/blocks.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/long_work.h"
#include "values/object.h"

namespace sonde::values {
namespace {

constexpr std::int64_t block_size = std::int64_t{256} << 10U;
// A view whose elements lie apart is copied whole if it spans no more than this.
constexpr std::int64_t largest_copy = std::int64_t{1} << 30U;
// Only a broadcast is larger, and it would take hours.
constexpr std::int64_t most_block_elements = std::int64_t{1} << 36U;

// With as few axes as give the same order.
Array simplified(const Array& array) {
  Array simple = array;
  simple.shape.assign(1, 1);
  simple.strides.assign(1, static_cast<std::int64_t>(array.element.size));
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (array.shape[axis] == 1) continue;
    if (simple.shape.back() != 1 &&
        simple.strides.back() != array.shape[axis] * array.strides[axis]) {
      simple.shape.push_back(1);
      simple.strides.push_back(0);
    }
    simple.shape.back() *= array.shape[axis];
    simple.strides.back() = array.strides[axis];
  }
  return simple;
}

class Gatherer {
 public:
  Gatherer(const Memory& memory, const Array& array,
           const std::function<void(std::string_view)>& take)
      : memory_(memory),
        array_(array),
        take_(take),
        size_(static_cast<std::int64_t>(array.element.size)) {
    std::int64_t below = 0;
    std::int64_t span = size_;
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      const std::int64_t reach = (array.shape[axis] - 1) * array.strides[axis];
      below += std::min<std::int64_t>(reach, 0);
      span += std::abs(reach);
    }
    const bool has_long_runs =
        array.strides.back() == size_ && (array.shape.size() == 1 || array.shape.back() >= 1024);
    if (has_long_runs || span > largest_copy || span / 4096 > array.count()) return;
    copy_start_ = array.data + below;
    copy_ = memory.read_bytes(copy_start_, span);
  }

  void gather(Address start, std::size_t axis) {
    const std::int64_t length = array_.shape[axis];
    const std::int64_t stride = array_.strides[axis];
    const bool is_last = axis + 1 == array_.shape.size();
    for (std::int64_t i = 0, run = 1; i < length; i += run) {
      const Address at = start + i * stride;
      if (!is_last) {
        gather(at, axis + 1);
        continue;
      }
      if (stride == size_) run = std::min(length - i, (block_size - used_) / size_);
      const auto bytes = static_cast<std::size_t>(run * size_);
      if (copy_.empty()) {
        if (memory_.read_some(at, block_.data() + used_, bytes) != bytes) {
          throw Error(ErrorCode::memory_fault, "a part of its memory can't be read",
                      "Check its shape.");
        }
      } else {
        std::memcpy(block_.data() + used_, copy_.data() + (at - copy_start_), bytes);
      }
      used_ += run * size_;
      if (used_ == block_size) flush();
    }
  }

  void flush() {
    normalise(array_, block_.data(), used_ / size_);
    LongWork::checkpoint("Reading the array");
    take_({block_.data(), static_cast<std::size_t>(used_)});
    used_ = 0;
  }

 private:
  const Memory& memory_;
  const Array& array_;
  const std::function<void(std::string_view)>& take_;
  std::int64_t size_;
  std::string block_ = std::string(block_size, '\0');
  std::int64_t used_ = 0;
  std::string copy_;
  Address copy_start_ = 0;
};

template <class T>
void widen(std::string_view bytes, std::vector<double>& numbers) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof value, sizeof value);
    numbers[i] = static_cast<double>(value);
  }
}

// Every value of a type of one or two bytes.
std::vector<double> table_of(const ElementType& type) {
  std::vector<double> table(type.size <= 2 ? std::size_t{1} << (8 * type.size) : 0);
  for (std::size_t bits = 0; bits < table.size(); ++bits) {
    table[bits] = number_value(type, reinterpret_cast<const char*>(&bits));
  }
  return table;
}

}  // namespace

void each_block(const Scene& scene, const Array& array,
                const std::function<void(std::string_view)>& take) {
  const Memory* memory = memory_of(scene, array);
  if (memory == nullptr)
    throw Error(ErrorCode::evaluation, "there are no values: " + elements_text(scene, array));
  if (array.count() > most_block_elements) {
    throw Error(ErrorCode::evaluation, "it has too many elements", "Take a slice of it.");
  }
  if (array.count() == 0) return;
  const Array simple = simplified(array);
  Gatherer gatherer(*memory, simple, take);
  gatherer.gather(simple.data, 0);
  gatherer.flush();
}

void each_number(const Scene& scene, const Array& array,
                 const std::function<void(std::span<const double>)>& take) {
  const ElementType& type = array.element;
  const ElementType half{.kind = ElementType::Kind::floating, .size = type.size / 2};
  const std::vector<double> table = type.is_number() ? table_of(type) : std::vector<double>{};
  std::vector<double> numbers;
  each_block(scene, array, [&](std::string_view bytes) {
    numbers.resize(bytes.size() / type.size);
    if (type.name == "float32") {
      widen<float>(bytes, numbers);
    } else if (type.name == "float64") {
      widen<double>(bytes, numbers);
    } else if (type.name == "int32") {
      widen<std::int32_t>(bytes, numbers);
    } else if (type.name == "int64") {
      widen<std::int64_t>(bytes, numbers);
    } else if (!table.empty()) {
      (type.size == 1 ? widen<std::uint8_t> : widen<std::uint16_t>)(bytes, numbers);
      for (double& number : numbers) number = table[static_cast<unsigned>(number)];
    } else {
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        const char* at = bytes.data() + i * type.size;
        numbers[i] = type.kind == ElementType::Kind::complex
                         ? std::hypot(number_value(half, at), number_value(half, at + half.size))
                         : number_value(type, at);
      }
    }
    take(numbers);
  });
}

}  // namespace sonde::values
