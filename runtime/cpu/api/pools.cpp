// Pools of stream-ordered memory. A pool only keeps books: it holds nothing back, so that a check
// sees each allocation's own bounds and lifetime.
#include "api/pools.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>

#include "api/allocations.h"
#include "api/graph_memory.h"
#include "api/streams.h"
#include "engine/locked.h"

namespace sonde_cpu {
namespace {

struct Pool {
  size_t most_bytes = 0;  // 0 for no limit
  // By cudaMemPoolAttr. The three policies of reuse are on.
  std::array<std::uint64_t, cudaMemPoolAttrUsedMemHigh + 1> attributes = {0, 1, 1, 1};

  void use(std::int64_t bytes) {
    for (const auto now : {cudaMemPoolAttrReservedMemCurrent, cudaMemPoolAttrUsedMemCurrent}) {
      attributes[now] += bytes;
      attributes[now + 1] = std::max(attributes[now + 1], attributes[now]);
    }
  }
};

cudaMemPool_t default_pool() {
  return reinterpret_cast<cudaMemPool_t>(0x100);
}

struct Pools {
  std::map<cudaMemPool_t, Pool> by_handle = {{default_pool(), {}}};
  std::map<void*, std::pair<cudaMemPool_t, size_t>> allocations;
  cudaMemPool_t current = default_pool();
  std::uintptr_t last = 0x100;
};

template <class Use>
cudaError_t with_pool(cudaMemPool_t pool, Use use) {
  const Locked<Pools> pools;
  const auto found = pools->by_handle.find(pool);
  return noted(found != pools->by_handle.end() ? use(found->second, *pools)
                                               : cudaErrorInvalidValue);
}

bool is_the_device(cudaMemLocation location) {
  return location.type == cudaMemLocationTypeDevice && location.id == 0;
}

bool is_policy(cudaMemPoolAttr attribute) {
  return attribute < cudaMemPoolAttrReleaseThreshold;
}

bool is_attribute(cudaMemPoolAttr attribute) {
  return attribute > 0 && attribute <= cudaMemPoolAttrUsedMemHigh;
}

}  // namespace

void leave_pool(void* pointer) {
  const Locked<Pools> pools;
  const auto entry = pools->allocations.extract(pointer);
  if (entry && pools->by_handle.contains(entry.mapped().first))
    pools->by_handle[entry.mapped().first].use(-static_cast<std::int64_t>(entry.mapped().second));
}

void destroy_all_pools() {
  const Locked<Pools> pools;
  *pools = {.allocations = {}, .last = pools->last};
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaMallocAsync(void** pointer, size_t size, cudaStream_t stream) {
  cudaMemPool_t pool = Locked<Pools>()->current;
  return cudaMallocFromPoolAsync(pointer, size, pool, stream);
}

cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  const cudaError_t refusal = with_pool(pool, [&](const Pool& found, Pools&) {
    const size_t room = found.most_bytes - found.attributes[cudaMemPoolAttrUsedMemCurrent];
    return require(found.most_bytes == 0 || size <= room, cudaErrorMemoryAllocation);
  });
  if (refusal != cudaSuccess) return refusal;
  if (is_capturing(stream)) return noted(capture_allocation(pointer, size, stream));
  return in_stream(stream, [&] {
    if (const cudaError_t error = allocate_on_device(pointer, size)) return error;
    return with_pool(pool, [&](Pool& found, Pools& all) {
      found.use(static_cast<std::int64_t>(size));
      if (size > 0) all.allocations[*pointer] = {pool, size};
      return cudaSuccess;
    });
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
  return noted(device == 0 ? give(pool, default_pool()) : cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int device) {
  return noted(device == 0 ? give(pool, Locked<Pools>()->current) : cudaErrorInvalidDevice);
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t pool) {
  return with_pool(pool, [&](Pool&, Pools& all) {
    return device == 0 ? give(&all.current, pool) : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (pool == nullptr || properties == nullptr ||
      properties->allocType != cudaMemAllocationTypePinned)
    return noted(cudaErrorInvalidValue);
  if (properties->handleTypes != cudaMemHandleTypeNone ||
      properties->location.type != cudaMemLocationTypeDevice)
    return noted(cudaErrorNotSupported);
  if (!is_the_device(properties->location)) return noted(cudaErrorInvalidDevice);
  const Locked<Pools> pools;
  *pool = reinterpret_cast<cudaMemPool_t>(++pools->last);
  pools->by_handle[*pool].most_bytes = properties->maxSize;
  return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
  const Locked<Pools> pools;
  if (pools->current == pool) pools->current = default_pool();
  return noted(require(pool != default_pool() && pools->by_handle.erase(pool) == 1));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return with_pool(pool, [&](Pool& found, Pools&) {
    if (value == nullptr || !is_attribute(attribute)) return cudaErrorInvalidValue;
    std::uint64_t& kept = found.attributes[attribute];
    if (is_policy(attribute)) return give(&kept, *static_cast<int*>(value) != 0 ? 1 : 0);
    const std::uint64_t given = *static_cast<std::uint64_t*>(value);
    if (attribute == cudaMemPoolAttrReleaseThreshold) return give(&kept, given);
    // A high-water mark can only be reset.
    const bool is_mark =
        attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
    return is_mark && given == 0 ? give(&kept, found.attributes[attribute - 1])
                                 : cudaErrorInvalidValue;
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, cudaMemPoolAttr attribute, void* value) {
  return with_pool(pool, [&](const Pool& found, Pools&) {
    if (!is_attribute(attribute)) return cudaErrorInvalidValue;
    const std::uint64_t kept = found.attributes[attribute];
    return is_policy(attribute) ? give(static_cast<int*>(value), static_cast<int>(kept))
                                : give(static_cast<std::uint64_t*>(value), kept);
  });
}

// A pool's own device always has full access, and there is no other.
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t pool, const cudaMemAccessDesc* list, size_t count) {
  return with_pool(pool, [&](Pool&, Pools&) {
    if (list == nullptr) return require(count == 0);
    const auto is_as_it_is = [](const cudaMemAccessDesc& access) {
      return is_the_device(access.location) && access.flags == cudaMemAccessFlagsProtReadWrite;
    };
    return require(std::ranges::all_of(std::span(list, count), is_as_it_is),
                   cudaErrorInvalidDevice);
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t pool,
                                 cudaMemLocation* location) {
  return with_pool(pool, [&](Pool&, Pools&) {
    if (location == nullptr) return cudaErrorInvalidValue;
    return give(flags, is_the_device(*location) ? cudaMemAccessFlagsProtReadWrite
                                                : cudaMemAccessFlagsProtNone);
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t /*keep*/) {
  return with_pool(pool, [](Pool&, Pools&) { return cudaSuccess; });
}
