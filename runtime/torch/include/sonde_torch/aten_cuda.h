// What extensions use of ATen/cuda, for the CPU device.
#pragma once

#include <ATen/Context.h>
#include <c10/util/Logging.h>
#include <sonde_torch/c10_cuda.h>

#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)

namespace at::cuda {

using namespace c10::cuda;

inline bool is_available() {
  return true;
}
inline int64_t getNumGPUs() {
  return 1;
}

inline cudaDeviceProp* getDeviceProperties(c10::DeviceIndex = 0) {
  static cudaDeviceProp properties = [] {
    cudaDeviceProp read{};
    C10_CUDA_CHECK(cudaGetDeviceProperties(&read, 0));
    return read;
  }();
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() {
  return getDeviceProperties();
}
inline int warp_size() {
  return getDeviceProperties()->warpSize;
}
inline c10::Allocator* getCUDADeviceAllocator() {
  return CUDACachingAllocator::get();
}

__attribute__((error("cuBLAS can't run on Sonde's CPU device"))) void* getCurrentCUDABlasHandle();
__attribute__((error("cuSPARSE can't run on Sonde's CPU device"))) void*
getCurrentCUDASparseHandle();

}  // namespace at::cuda
