// Moves NumPy's arrays into the arena, where their bounds are known.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "check/arena.h"

namespace sonde_cpu {
namespace {

// NumPy's PyDataMemAllocator.
struct ArrayAllocator {
  void* context;
  void* (*allocate)(void* context, std::size_t size);
  void* (*allocate_zeros)(void* context, std::size_t count, std::size_t size);
  void* (*resize)(void* context, void* data, std::size_t size);
  void (*release)(void* context, void* data, std::size_t size);
};

// It keeps the arrays that came before, and those for which the arena has no room.
ArrayAllocator numpys{};

arena::Region* region_of_array(const void* data) {
  return arena::region_at(reinterpret_cast<std::uintptr_t>(data));
}

void* allocate_array(void* context, std::size_t size) {
  void* data = arena::allocate(size, false);
  if (data == nullptr) return numpys.allocate_zeros(context, size, 1);
  region_of_array(data)->is_array = true;
  return data;
}

void* allocate_zeros(void* context, std::size_t count, std::size_t size) {
  return __builtin_mul_overflow(count, size, &size) ? nullptr : allocate_array(context, size);
}

void release_array(void* context, void* data, std::size_t size) {
  region_of_array(data) != nullptr ? arena::release(data) : numpys.release(context, data, size);
}

void* resize_array(void* context, void* data, std::size_t size) {
  const arena::Region* old = region_of_array(data);
  if (old == nullptr) return numpys.resize(context, data, size);
  void* moved = allocate_array(context, size);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, data, std::min(size, old->size));
  arena::release(data);
  return moved;
}

}  // namespace

// NumPy's PyDataMem_Handler.
struct ArrayHandler {
  std::array<char, 127> name;
  std::uint8_t version;
  ArrayAllocator allocator;
};

// The default handler is changed in place, because a new one would hold in one thread only.
extern "C" void sonde_cpu_take_arrays(ArrayHandler* handler) {
  if (numpys.allocate != nullptr) return;
  numpys = handler->allocator;
  handler->allocator = {numpys.context, allocate_array, allocate_zeros, resize_array,
                        release_array};
}

}  // namespace sonde_cpu
