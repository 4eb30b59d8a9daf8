// Random numbers for kernels. Each launch's Philox seed is drawn from the CPU's generator, so
// torch.manual_seed repeats a run, with other numbers than a GPU's.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/cuda/PhiloxCudaState.h>
#include <sonde_cpu/entry_points.h>
#include <sonde_torch/aten_cuda.h>

#include <ATen/cuda/PhiloxUtils.cuh>

namespace at {

// Only a view of the CPU's generator: it adds no data.
struct CUDAGeneratorImpl : CPUGeneratorImpl {
  // In a graph, each replay draws its own seed.
  PhiloxCudaState philox_cuda_state(uint64_t /*increment*/) {
    cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
    if (!sonde_cpu_is_capturing(stream)) return {random64(), 0};
    struct Draw {
      c10::intrusive_ptr<CPUGeneratorImpl> generator;
      int64_t seed = 0, offset = 0;
    };
    auto* draw = new Draw{c10::intrusive_ptr<CPUGeneratorImpl>::reclaim_copy(this)};
    const auto redraw = [](void* data, cudaStream_t) {
      auto* own = static_cast<Draw*>(data);
      own->seed = static_cast<int64_t>(own->generator->random64());
      return cudaSuccess;
    };
    C10_CUDA_CHECK(sonde_cpu_capture_work(stream, "a random seed", draw, redraw,
                                          [](void* data) { delete static_cast<Draw*>(data); }));
    return {&draw->seed, &draw->offset, 0};
  }
  std::pair<uint64_t, uint64_t> philox_engine_inputs(uint64_t /*increment*/) {
    return {random64(), 0};
  }
};

namespace cuda {

enum class CaptureStatus { None, Active, Invalidated };
inline CaptureStatus currentStreamCaptureStatus() {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  C10_CUDA_CHECK(cudaStreamIsCapturing(getCurrentCUDAStream(), &status));
  return static_cast<CaptureStatus>(status);
}

namespace detail {
inline const Generator& getDefaultCUDAGenerator(DeviceIndex = -1) {
  return at::detail::getDefaultCPUGenerator();
}
}  // namespace detail

}  // namespace cuda
}  // namespace at
