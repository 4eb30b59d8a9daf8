// Where allocations live when checking: far apart, with a record of which bytes have been written.
// Without checking the arena is empty, and all of this does nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde_cpu::arena {

// Fresh device memory is filled with this. A byte counts as never written only while it still holds
// it, because code that is not checked writes too.
inline constexpr std::uint8_t poison = 0xd7;

struct Region {
  std::uintptr_t start;
  std::size_t size;
  bool is_freed;
  bool tracks_writes;
  bool is_exposed;  // device memory that the host may use after all
  bool is_array;    // NumPy's, which the runtime's API takes for any other memory of the host's

  [[nodiscard]] bool holds(std::uintptr_t address, std::size_t count) const {
    return address - start < size && count <= size - (address - start);
  }
};

inline constexpr int granule_shift = 16;

// Read on every checked access.
struct Layout {
  std::uintptr_t base = 0;
  std::size_t size = 0;        // the first half is device memory, which the host may not touch
  Region** regions = nullptr;  // by granule; a region owns the gaps around it too
  std::uint8_t* written = nullptr;
};
extern Layout layout __asm__("sonde_cpu_arena");  // context.S reads its first two fields

inline bool holds(std::uintptr_t address) {
  return address - layout.base < layout.size;
}
inline bool is_device_only(std::uintptr_t address) {
  return address - layout.base < layout.size / 2;
}

// Null outside every region and its gaps.
inline Region* region_at(std::uintptr_t address) {
  return holds(address) ? layout.regions[(address - layout.base) >> granule_shift] : nullptr;
}

// Unless it is `device_only`, the memory is all zeros.
void* allocate(std::size_t size, bool device_only);
void release(void* pointer);
void mark_written(const void* start, std::size_t size);
void expose(std::uintptr_t address);
void assume_all_written();

// Device memory is out of the host's reach except while one of these lives.
class Opened {
 public:
  Opened();
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened();
};

}  // namespace sonde_cpu::arena
