// Stream capture. A call that finds its stream capturing leaves a node that repeats the call.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cuda_runtime_api.h"

namespace sonde_cpu {

using Work = std::function<cudaError_t(cudaStream_t)>;

struct GraphNode {
  cudaGraphNodeType type;
  Work work;
  std::vector<std::size_t> after{};  // the nodes that it depends on
};
using GraphNodes = std::vector<GraphNode>;

bool is_capturing(cudaStream_t stream);
cudaError_t capture(cudaStream_t stream, cudaGraphNodeType type, Work work);
// The one node that a call leaves in a stream.
cudaError_t capture_one(const Work& call, GraphNode& node);

// For a call that can't be captured. An error also ends the capture in failure, as on a GPU.
cudaError_t forbid_capture(cudaStream_t stream);
// For a call that waits for the device or allocates. `always` is for one that no mode allows.
cudaError_t forbid_during_capture(bool always = false);

// Each gives nothing if the call is no part of a capture.
std::optional<cudaError_t> capture_record(cudaEvent_t event, cudaStream_t stream);
std::optional<cudaError_t> capture_wait(cudaStream_t stream, cudaEvent_t event);

// A graph's memory is allocated when it is captured, and freed with the last copy of the graph.
cudaError_t capture_allocation(void** pointer, size_t size, cudaStream_t stream);
cudaError_t capture_free(void* pointer, cudaStream_t stream);

// In graphs.cpp.
cudaGraph_t add_graph(GraphNodes nodes);

}  // namespace sonde_cpu
