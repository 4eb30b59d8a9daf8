// What extensions use of ATen/cuda, for the CPU device.
#pragma once

#include <ATen/Context.h>
#include <c10/util/Logging.h>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <sonde_torch/c10_cuda.h>

#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define AT_CUDA_DRIVER_CHECK(call)                                                 \
  do {                                                                             \
    const CUresult sonde_status = (call);                                          \
    const char* sonde_text = "unknown error";                                      \
    if (sonde_status != CUDA_SUCCESS) cuGetErrorString(sonde_status, &sonde_text); \
    TORCH_CHECK(sonde_status == CUDA_SUCCESS, "CUDA driver error: ", sonde_text);  \
  } while (0)
#define TORCH_CUDABLAS_CHECK(call)                                                               \
  do {                                                                                           \
    const cublasStatus_t sonde_status = (call);                                                  \
    TORCH_CHECK(sonde_status == CUBLAS_STATUS_SUCCESS,                                           \
                "CUDA error: ", cublasGetStatusName(sonde_status), " when calling `" #call "`"); \
  } while (0)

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
inline bool canDeviceAccessPeer(c10::DeviceIndex, c10::DeviceIndex) {
  return false;
}
inline int warp_size() {
  return getDeviceProperties()->warpSize;
}
inline c10::Allocator* getCUDADeviceAllocator() {
  return CUDACachingAllocator::get();
}

inline cublasHandle_t getCurrentCUDABlasHandle(bool /*setup*/ = true) {
  static thread_local cublasHandle_t handle = nullptr;
  if (handle == nullptr) TORCH_CUDABLAS_CHECK(cublasCreate(&handle));
  TORCH_CUDABLAS_CHECK(cublasSetStream(handle, getCurrentCUDAStream()));
  return handle;
}
inline cublasLtHandle_t getCurrentCUDABlasLtHandle() {
  return reinterpret_cast<cublasLtHandle_t>(getCurrentCUDABlasHandle());
}

__attribute__((error("cuSPARSE can't run on Sonde's CPU device"))) void*
getCurrentCUDASparseHandle();

}  // namespace at::cuda
