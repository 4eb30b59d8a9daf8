// The memory of graphs' allocation nodes. Its address is the same at each launch, so it is
// allocated with its node. It is released once no node refers to it and the program has freed it.
#pragma once

#include "api/graphs.h"

namespace sonde_cpu {

cudaError_t make_allocation_node(cudaMemAllocNodeParams& parameters, GraphNode& node);
cudaError_t make_free_node(void* pointer, GraphNode& node);

cudaError_t capture_allocation(void** pointer, size_t size, cudaStream_t stream);
cudaError_t capture_free(void* pointer, cudaStream_t stream);

// For a free outside any graph. Returns false if the memory is no graph's.
bool end_graph_allocation(void* pointer);
// After the device's reset has freed all memory.
void forget_graph_allocations();

}  // namespace sonde_cpu
