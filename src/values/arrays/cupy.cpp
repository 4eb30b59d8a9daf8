#include "values/arrays/cupy.h"

#include <array>
#include <cstdint>
#include <string>

#include "values/arrays/numpy.h"

namespace sonde::values {
namespace {

struct StandardVector {
  Address begin;
  Address end;
  Address capacity;
};

// What follows the header in CuPy 13 and 14. No ABI fixes it, so the reader checks what it finds.
struct CupyArrayFields {
  Address methods;
  Address weak_references;
  std::int64_t count;
  StandardVector shape;
  StandardVector strides;
  std::array<std::int32_t, 3> flags;
  Address dtype;
  Address pointer;  // a MemoryPointer
};

struct CupyPointerFields {
  Address methods;
  Address data;
  std::int32_t device;
};

}  // namespace

std::optional<Array> read_cupy_array(const Memory& memory, Address object, Address header) {
  constexpr Address word = sizeof(Address);
  const auto fields = memory.read<CupyArrayFields>(object + header);
  const auto pointers_type = memory.read<Address>(fields.pointer + header - word);
  if (memory.read_c_string(memory.read<Address>(pointers_type + header + word), 64) !=
      "cupy.cuda.memory.MemoryPointer")
    return std::nullopt;
  const auto pointer = memory.read<CupyPointerFields>(fields.pointer + header);
  const auto extents = [&](const StandardVector& vector) {
    return read_extents(memory, vector.begin, (vector.end - vector.begin) / word);
  };
  const Array array{.element = read_numpy_type(memory, fields.dtype, header),
                    .shape = extents(fields.shape),
                    .strides = extents(fields.strides),
                    .data = pointer.data,
                    .device = "cuda:" + std::to_string(pointer.device)};
  if (array.shape.size() != array.strides.size()) return std::nullopt;
  check_shape(array);
  return array.element.is_number() && array.count() == fields.count ? std::optional(array)
                                                                    : std::nullopt;
}

}  // namespace sonde::values
