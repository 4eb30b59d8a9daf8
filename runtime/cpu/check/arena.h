// Where allocations live when checking: far apart.
// Without checking the arena is empty, and all of this does nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "check/shadow.h"

namespace sonde_cpu::arena {

struct Region {
  std::uintptr_t start = 0;
  std::size_t size = 0;
  bool is_freed = false;
  bool tracks_writes = false;  // bytes that still hold the poison were never written
  bool is_exposed = false;     // device memory that the host may use after all
  bool is_array = false;       // NumPy's, which the API takes for any other memory of the host's
  bool is_pageable = false;    // an array, or a tensor on the CPU
  bool is_tensor = false;
  bool is_closed = false;
  std::optional<cudaStream_t> home_stream;  // of a tensor on the device, unless it was recorded
  Shadow shadow;

  // Not allocated through the API.
  [[nodiscard]] bool is_foreign() const { return is_array || is_tensor; }
  [[nodiscard]] bool holds(std::uintptr_t address, std::size_t count) const {
    return address - start < size && count <= size - (address - start);
  }
};

inline constexpr int granule_shift = 16;

// Read on every checked access.
struct Layout {
  std::uintptr_t base = 0;
  std::size_t size = 0;           // the first half is device memory, which the host may not touch
  Region** regions = nullptr;     // by granule; a region owns the gaps around it too
  bool kernels_allocate = false;  // so some of the heap is the device's
};
extern Layout layout;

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
// `source` is that of a copy, which brings along what was never written there.
void mark_written(const void* start, std::size_t size, const void* source = nullptr);
void expose(std::uintptr_t address);
void assume_all_written();

// Keeps the host from pinned memory that a copy may still be using.
void close(Region& region, bool allows_reads);
void reopen(Region& region);
void reopen_idle();

// Device memory is out of the host's reach except while one of these lives.
class Opened {
 public:
  Opened();
  Opened(const Opened&) = delete;
  Opened& operator=(const Opened&) = delete;
  ~Opened();
};

}  // namespace sonde_cpu::arena
