// The memory that the runtime handed out or was told of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cuda_runtime_api.h"

namespace sonde_cpu {

enum class MemoryKind : std::uint8_t { device, managed, pinned, registered, symbol };

struct Allocation {
  std::uintptr_t start;
  std::size_t size;
  MemoryKind kind;
  unsigned int flags;
};

std::optional<Allocation> allocation_at(const void* address);

// False for null, for freed memory when checking, and for a range that runs out of its allocation.
// Memory that the runtime does not know is the host's, which kernels may use too.
bool is_usable(const void* start, std::size_t size);

// These two are allowed during a capture, and wait for nothing.
cudaError_t allocate_on_device(void** pointer, std::size_t size);
void release_on_device(void* pointer);

std::size_t total_memory();
void free_all_allocations();

}  // namespace sonde_cpu
