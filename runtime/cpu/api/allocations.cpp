#include "api/allocations.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "api/graph_memory.h"
#include "api/pools.h"
#include "api/status.h"
#include "api/streams.h"
#include "check/arena.h"
#include "check/host.h"
#include "engine/locked.h"
#include "engine/options.h"
#include "engine/signals.h"
#include "replay/writers.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t pitch_alignment = 512;

struct Registry {
  std::map<std::uintptr_t, Allocation> by_start;
  std::size_t device_bytes = 0;
};

std::uintptr_t number(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

std::size_t round_up(std::size_t size, std::size_t step) {
  return (size + step - 1) / step * step;
}

// On hardware, running past the end of an allocation never harms the host's heap, and within a page
// of 2 MiB it goes unnoticed. This covers one more block, or a size in elements instead of bytes.
std::size_t with_slack(std::size_t size) {
  constexpr std::size_t least = 4096;
  constexpr std::size_t most = std::size_t{2} << 20U;
  return round_up(size + std::min(least + sizeof(double) * size, most), alignment);
}

bool is_on_device(MemoryKind kind) {
  return kind == MemoryKind::device || kind == MemoryKind::managed;
}

cudaError_t allocate(void** pointer, std::size_t size, MemoryKind kind, unsigned int flags) {
  if (give(pointer, nullptr) != cudaSuccess) return cudaErrorInvalidValue;
  if (size == 0) return cudaSuccess;
  if (options().check) catch_kernel_crashes();
  if (size > total_memory() - Locked<Registry>()->device_bytes) return cudaErrorMemoryAllocation;
  *pointer = options().check ? arena::allocate(size, kind == MemoryKind::device)
                             : std::aligned_alloc(alignment, with_slack(size));
  if (*pointer == nullptr) return cudaErrorMemoryAllocation;
  if (is_on_device(kind)) watch_for_leak(*pointer, size);
  replay::writers::note_allocation(*pointer, size);
  const Locked<Registry> registry;
  registry->by_start[number(*pointer)] = {number(*pointer), size, kind, flags};
  if (is_on_device(kind)) registry->device_bytes += size;
  return cudaSuccess;
}

void give_back(const Allocation& allocation) {
  if (allocation.kind == MemoryKind::registered || allocation.kind == MemoryKind::symbol) return;
  auto* pointer = reinterpret_cast<void*>(allocation.start);
  options().check ? arena::release(pointer) : std::free(pointer);
}

template <class Accepts>
cudaError_t release(void* pointer, Accepts accepts, cudaError_t otherwise = cudaErrorInvalidValue) {
  Allocation allocation{};
  {
    const Locked<Registry> registry;
    const auto found = registry->by_start.find(number(pointer));
    if (found == registry->by_start.end() || !accepts(found->second.kind)) return otherwise;
    allocation = found->second;
    registry->by_start.erase(found);
    if (is_on_device(allocation.kind)) registry->device_bytes -= allocation.size;
  }
  forget_leak(pointer);
  give_back(allocation);
  return cudaSuccess;
}

cudaError_t free_on_device(void* pointer) {
  if (pointer == nullptr || end_graph_allocation(pointer)) return cudaSuccess;
  leave_pool(pointer);
  const cudaError_t error = release(pointer, is_on_device);
  if (error != cudaSuccess) report_bad_free(pointer);
  return error;
}

cudaError_t allocate_pitched(void** pointer, std::size_t* pitch, std::size_t width,
                             std::size_t rows) {
  if (pitch == nullptr) return cudaErrorInvalidValue;
  std::size_t size = 0;
  *pitch = round_up(width, pitch_alignment);
  if (*pitch < width || __builtin_mul_overflow(*pitch, rows, &size))
    return cudaErrorMemoryAllocation;
  return allocate(pointer, size, MemoryKind::device, 0);
}

bool is_pinned(const std::optional<Allocation>& allocation) {
  return allocation &&
         (allocation->kind == MemoryKind::pinned || allocation->kind == MemoryKind::registered);
}

cudaError_t check_hint(const void* pointer, std::size_t size, int device) {
  if (device != 0 && device != cudaCpuDeviceId) return cudaErrorInvalidDevice;
  const std::optional<Allocation> allocation = allocation_at(pointer);
  return require(is_usable(pointer, size) &&
                 (!allocation || allocation->kind != MemoryKind::device));
}

}  // namespace

std::optional<Allocation> allocation_at(const void* address) {
  const Locked<Registry> registry;
  const auto after = registry->by_start.upper_bound(number(address));
  if (after == registry->by_start.begin()) return std::nullopt;
  const Allocation& before = std::prev(after)->second;
  return number(address) - before.start < before.size ? std::optional(before) : std::nullopt;
}

bool is_usable(const void* start, std::size_t size) {
  const std::optional<Allocation> allocation = allocation_at(start);
  if (const arena::Region* region = arena::region_at(number(start)); region && region->is_foreign())
    return region->holds(number(start), size);
  if (!allocation) return start != nullptr && !arena::holds(number(start));
  return size <= allocation->start + allocation->size - number(start);
}

cudaError_t allocate_on_device(void** pointer, std::size_t size) {
  return on_device([&] { return allocate(pointer, size, MemoryKind::device, 0); });
}

void release_on_device(void* pointer) {
  release(pointer, is_on_device);
}

std::size_t total_memory() {
  static const auto total =
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return total;
}

void free_all_allocations() {
  std::map<std::uintptr_t, Allocation> all;
  {
    const Locked<Registry> registry;
    all.swap(registry->by_start);
    registry->device_bytes = 0;
  }
  for (const auto& [start, allocation] : all) give_back(allocation);
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

void sonde_cpu_remember_symbol(const void* symbol, size_t size) {
  // Given `table[1]`, the whole of `table` may be known already.
  const std::optional<Allocation> known = allocation_at(symbol);
  if (known && (known->start != number(symbol) || known->size >= size)) return;
  Locked<Registry>()->by_start[number(symbol)] = {number(symbol), size, MemoryKind::symbol, 0};
}

void sonde_cpu_expose(const volatile void* address) noexcept {
  if (!sonde_cpu_on_device()) arena::expose(reinterpret_cast<std::uintptr_t>(address));
}

cudaError_t cudaMalloc(void** pointer, size_t size) {
  if (const cudaError_t error = forbid_during_capture()) return noted(error);
  return allocate_on_device(pointer, size);
}

cudaError_t cudaMallocManaged(void** pointer, size_t size, unsigned int flags) {
  return on_device([&] {
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost) return cudaErrorInvalidValue;
    return allocate(pointer, size, MemoryKind::managed, flags);
  });
}

cudaError_t cudaMallocHost(void** pointer, size_t size) {
  return cudaHostAlloc(pointer, size, 0);
}

cudaError_t cudaHostAlloc(void** pointer, size_t size, unsigned int flags) {
  return on_device([&] { return allocate(pointer, size, MemoryKind::pinned, flags); });
}

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  return on_device([&] { return allocate_pitched(pointer, pitch, width, height); });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
  return on_device([&] {
    size_t rows = 0;
    if (give(pointer, cudaPitchedPtr{nullptr, 0, extent.width, extent.height}) != cudaSuccess)
      return cudaErrorInvalidValue;
    if (__builtin_mul_overflow(extent.height, extent.depth, &rows))
      return cudaErrorMemoryAllocation;
    return allocate_pitched(&pointer->ptr, &pointer->pitch, extent.width, rows);
  });
}

cudaError_t cudaFree(void* pointer) {
  if (const cudaError_t error = forbid_during_capture()) return noted(error);
  if (pointer != nullptr) order::host_waits_for_all();
  return on_device([&] { return free_on_device(pointer); });
}

cudaError_t cudaFreeHost(void* pointer) {
  if (pointer != nullptr) order::host_waits_for_all();
  return on_device([&] {
    return pointer == nullptr
               ? cudaSuccess
               : release(pointer, [](MemoryKind kind) { return kind == MemoryKind::pinned; });
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  if (is_capturing(stream)) return noted(capture_free(pointer, stream));
  return in_stream(stream, [&] {
    if (const std::optional<Allocation> known = allocation_at(pointer))
      StreamWork(stream, "cudaFreeAsync").uses({known->start, known->start + known->size}, true);
    return free_on_device(pointer);
  });
}

cudaError_t cudaHostRegister(void* pointer, size_t size, unsigned int flags) {
  return on_device([&] {
    if (pointer == nullptr || size == 0) return cudaErrorInvalidValue;
    if (allocation_at(pointer)) return cudaErrorHostMemoryAlreadyRegistered;
    const Locked<Registry> registry;
    const auto after = registry->by_start.upper_bound(number(pointer));
    if (after != registry->by_start.end() && after->first - number(pointer) < size)
      return cudaErrorHostMemoryAlreadyRegistered;
    registry->by_start[number(pointer)] = {number(pointer), size, MemoryKind::registered, flags};
    return cudaSuccess;
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return on_device([&] {
    return release(
        pointer, [](MemoryKind kind) { return kind == MemoryKind::registered; },
        cudaErrorHostMemoryNotRegistered);
  });
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned int flags) {
  return on_device([&] {
    return is_pinned(allocation_at(host)) && flags == 0 ? give(device, host)
                                                        : cudaErrorInvalidValue;
  });
}

cudaError_t cudaHostGetFlags(unsigned int* flags, void* host) {
  return on_device([&] {
    const std::optional<Allocation> allocation = allocation_at(host);
    return allocation && is_pinned(allocation) ? give(flags, allocation->flags)
                                               : cudaErrorInvalidValue;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  void* address = const_cast<void*>(pointer);
  cudaPointerAttributes found = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, address};
  if (const std::optional<Allocation> allocation = allocation_at(pointer)) {
    const bool is_managed = allocation->kind == MemoryKind::managed;
    found = {cudaMemoryTypeDevice, 0, address, nullptr, is_managed ? 1 : 0, allocation->flags};
    if (is_managed || is_pinned(allocation)) {
      found.type = is_managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
      found.hostPointer = address;
    }
  }
  return noted(give(attributes, found));
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  return on_device([&] {
    give(available, total_memory() - Locked<Registry>()->device_bytes);
    give(total, total_memory());
    return cudaSuccess;
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, int device,
                                 cudaStream_t stream) {
  return in_stream(stream, [&] { return check_hint(pointer, size, device); });
}

cudaError_t cudaMemAdvise(const void* pointer, size_t size, cudaMemoryAdvise /*advice*/,
                          int device) {
  return on_device([&] { return check_hint(pointer, size, device); });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* pointer, size_t size,
                                     unsigned int /*flags*/) {
  return in_stream(stream, [&] { return check_hint(pointer, size, 0); });
}
