#include <cuda_runtime.h>

// Each element becomes the mean of itself and its two neighbours.
__global__ void blur_kernel(const float* in, float* out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float left = i > 0 ? in[i - 1] : in[i];
  float right = i < n ? in[i + 1] : in[i];
  out[i] = (left + in[i] + right) / 3;
}

void launch_blur(float* signal, int n) {
  const size_t bytes = n * sizeof(float);
  float *in, *out;
  cudaMalloc(&in, 2 * bytes);
  cudaMalloc(&out, bytes);
  cudaMemset(in, 0, 2 * bytes);
  cudaMemcpy(in, signal, bytes, cudaMemcpyHostToDevice);
  blur_kernel<<<2, n / 2>>>(in, out, n);
  cudaMemcpy(signal, out, bytes, cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);
}
