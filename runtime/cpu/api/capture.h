// Stream capture. A call that finds its stream capturing leaves a node that repeats the call.
#pragma once

#include <optional>

#include "api/graphs.h"

namespace sonde_cpu {

bool is_capturing(cudaStream_t stream);
cudaError_t capture(cudaStream_t stream, GraphNode& node);
// The one node that a call leaves in a stream.
cudaError_t capture_one(const Work& call, GraphNode& node);

// For a call that can't be captured. An error also ends the capture in failure, as on a GPU.
cudaError_t forbid_capture(cudaStream_t stream);
// For a call that waits for the device or allocates. `always` is for one that no mode allows.
cudaError_t forbid_during_capture(bool always = false);

// Each gives nothing if the call is no part of a capture.
std::optional<cudaError_t> capture_record(cudaEvent_t event, cudaStream_t stream);
std::optional<cudaError_t> capture_wait(cudaStream_t stream, cudaEvent_t event);

}  // namespace sonde_cpu
