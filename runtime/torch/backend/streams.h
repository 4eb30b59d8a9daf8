// Streams and events are the CPU device's own, so that a check knows what they order. A stream's id
// is its handle.
#pragma once

#include <c10/core/Stream.h>
#include <c10/util/Exception.h>
#include <cuda_runtime_api.h>
#include <sonde_cpu/entry_points.h>
#include <sonde_cpu/memory_names.h>

#include <array>
#include <atomic>

namespace sonde_torch {

inline cudaStream_t& current_stream() {
  return *sonde_cpu_current_stream();
}

inline bool is_capturing() {
  return sonde_cpu_is_capturing(current_stream());
}

inline void require(cudaError_t status) {
  TORCH_CHECK(status == cudaSuccess, "CUDA error: ", cudaGetErrorString(status));
}

inline cudaStream_t handle_of(const c10::Stream& stream) {
  return reinterpret_cast<cudaStream_t>(stream.id());
}

inline c10::Stream stream_of(cudaStream_t handle) {
  return c10::Stream(c10::Stream::UNSAFE, c10::Device(c10::kCUDA, 0),
                     reinterpret_cast<c10::StreamId>(handle));
}

// As PyTorch's, these are dealt out in turn, and do not wait for the default stream.
inline cudaStream_t stream_from_pool() {
  static const auto pool = [] {
    std::array<cudaStream_t, 32> made{};
    for (cudaStream_t& each : made)
      require(cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking));
    return made;
  }();
  static std::atomic<std::size_t> next = 0;
  return pool[next++ % pool.size()];
}

}  // namespace sonde_torch
