#include <cuda_runtime.h>

__global__ void scale_kernel(float* data, int n, float factor) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  // The planted bug: the test should be `i < n`.
  if (i <= n) data[i] *= factor;
}

extern "C" void scale(float* values, int n, float factor) {
  const size_t bytes = n * sizeof(float);
  float* data = nullptr;
  cudaMalloc(&data, bytes);
  cudaMemcpy(data, values, bytes, cudaMemcpyHostToDevice);
  scale_kernel<<<(n + 63) / 64, 64>>>(data, n, factor);
  cudaMemcpy(values, data, bytes, cudaMemcpyDeviceToHost);
  cudaFree(data);
}
