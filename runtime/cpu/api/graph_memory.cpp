#include "api/graph_memory.h"

#include <algorithm>
#include <utility>

#include "api/allocations.h"
#include "api/capture.h"

namespace sonde_cpu {
namespace {

struct GraphAllocations {
  struct Entry {
    std::weak_ptr<void> memory;
    Owned while_live;  // from a launch of its node until it is freed
  };

  std::map<void*, Entry> by_start;
  std::uint64_t bytes = 0;
  std::uint64_t most_bytes = 0;
  unsigned int resets = 0;
};

Owned own_memory(void* start, size_t size) {
  const Locked<GraphAllocations> all;
  Owned memory(start, [size, resets = all->resets](void* pointer) {
    {
      const Locked<GraphAllocations> now;
      if (now->resets != resets) return;
      now->by_start.erase(pointer);
      now->bytes -= size;
    }
    release_on_device(pointer);
  });
  all->by_start[start].memory = memory;
  all->most_bytes = std::max(all->most_bytes, all->bytes += size);
  return memory;
}

}  // namespace

cudaError_t make_allocation_node(cudaMemAllocNodeParams& parameters, GraphNode& node) {
  if (parameters.bytesize == 0) return cudaErrorInvalidValue;
  if (const cudaError_t error = allocate_on_device(&parameters.dptr, parameters.bytesize))
    return error;
  const Owned memory = own_memory(parameters.dptr, parameters.bytesize);
  node = GraphNode(cudaGraphNodeTypeMemAlloc, [memory](cudaStream_t) {
    const Locked<GraphAllocations> all;
    if (!all->by_start.contains(memory.get())) return cudaErrorInvalidValue;
    return give(&all->by_start[memory.get()].while_live, memory);
  });
  node.parameters.alloc = parameters;
  return cudaSuccess;
}

cudaError_t make_free_node(void* pointer, GraphNode& node) {
  Owned memory;
  if (const Locked<GraphAllocations> all; all->by_start.contains(pointer))
    memory = all->by_start[pointer].memory.lock();
  if (!memory) return cudaErrorInvalidValue;
  node = GraphNode(cudaGraphNodeTypeMemFree,
                   [memory](cudaStream_t) { return require(end_graph_allocation(memory.get())); });
  node.parameters.free.dptr = pointer;
  return cudaSuccess;
}

cudaError_t capture_allocation(void** pointer, size_t size, cudaStream_t stream) {
  if (pointer == nullptr || size == 0) return give(pointer, nullptr);
  cudaMemAllocNodeParams parameters = {};
  parameters.poolProps.allocType = cudaMemAllocationTypePinned;
  parameters.poolProps.location.type = cudaMemLocationTypeDevice;
  parameters.bytesize = size;
  GraphNode node;
  if (const cudaError_t error = make_allocation_node(parameters, node)) return error;
  *pointer = parameters.dptr;
  return capture(stream, node);
}

cudaError_t capture_free(void* pointer, cudaStream_t stream) {
  if (pointer == nullptr) return cudaSuccess;
  GraphNode node;
  const cudaError_t error = make_free_node(pointer, node);
  return error != cudaSuccess ? error : capture(stream, node);
}

bool end_graph_allocation(void* pointer) {
  Owned last;
  const Locked<GraphAllocations> all;
  const auto found = all->by_start.find(pointer);
  if (found != all->by_start.end()) last.swap(found->second.while_live);
  return found != all->by_start.end();
}

void forget_graph_allocations() {
  GraphAllocations old;
  const Locked<GraphAllocations> all;
  std::swap(old, *all);
  all->resets = old.resets + 1;
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  if (device != 0) return noted(cudaErrorInvalidDevice);
  const bool is_mark =
      attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
  const Locked<GraphAllocations> all;
  return noted(give(static_cast<std::uint64_t*>(value), is_mark ? all->most_bytes : all->bytes));
}

// Only a high-water mark can be set, and only to 0.
cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute,
                                           void* value) {
  if (device != 0) return noted(cudaErrorInvalidDevice);
  if ((attribute != cudaGraphMemAttrUsedMemHigh && attribute != cudaGraphMemAttrReservedMemHigh) ||
      value == nullptr || *static_cast<std::uint64_t*>(value) != 0)
    return noted(cudaErrorInvalidValue);
  const Locked<GraphAllocations> all;
  return give(&all->most_bytes, all->bytes);
}

// Nothing is kept back, so there is nothing to trim.
cudaError_t cudaDeviceGraphMemTrim(int device) {
  return noted(require(device == 0, cudaErrorInvalidDevice));
}
