// Random numbers for kernels. Each launch's Philox seed is drawn from the CPU's generator, so
// torch.manual_seed repeats a run, with other numbers than a GPU's.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/cuda/PhiloxCudaState.h>
#include <sonde_torch/aten_cuda.h>

#include <ATen/cuda/PhiloxUtils.cuh>

namespace at {

// Only a view of the CPU's generator: it adds no data.
struct CUDAGeneratorImpl : CPUGeneratorImpl {
  PhiloxCudaState philox_cuda_state(uint64_t /*increment*/) { return {random64(), 0}; }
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
