#include <cuda_runtime.h>

#include "swish.h"

__device__ float sigmoid(float x) {
  return 1.0f / (1.0f + expf(-x));
}

__global__ void swish(int n, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    y[i] = x[i] * sigmoid(x[i]);
  }
}

__global__ void swish_grad(int n, const float* grad_y, const float* x, float* grad_x) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float s = sigmoid(x[i]);
    grad_x[i] = grad_y[i] * s * (1.0f + x[i] * (1.0f - s));
  }
}

namespace {

constexpr int threads = 64;

int blocks_for(int n) {
  return (n + threads - 1) / threads;
}

// The tensors are the CPU's, so each call copies them to the device and back.
struct DeviceArray {
  explicit DeviceArray(int n, const float* from = nullptr) : bytes(n * sizeof(float)) {
    cudaMalloc(&data, bytes);
    if (from != nullptr) cudaMemcpy(data, from, bytes, cudaMemcpyHostToDevice);
  }
  DeviceArray(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data); }

  const char* copy_to(float* to) const {
    cudaMemcpy(to, data, bytes, cudaMemcpyDeviceToHost);
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
  }

  float* data = nullptr;
  size_t bytes;
};

}  // namespace

const char* launch_swish(int n, const float* x, float* y) {
  const DeviceArray input(n, x), output(n);
  const int blocks = blocks_for(n);
  swish<<<blocks, threads>>>(n, input.data, output.data);
  return output.copy_to(y);
}

const char* launch_swish_grad(int n, const float* grad_y, const float* x, float* grad_x) {
  const DeviceArray grad(n, grad_y), input(n, x), output(n);
  const int blocks = blocks_for(n);
  swish_grad<<<blocks, threads>>>(n, grad.data, input.data, output.data);
  return output.copy_to(grad_x);
}
