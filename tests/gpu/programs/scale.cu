#include <cuda_runtime.h>

struct PackedTensorAccessor32 {
  float* data_;
  int sizes_[2];
  int strides_[2];
};

__device__ __noinline__ int twice(int value) {
  return 2 * value;  // @twice
}

__global__ void scale(float* data, int n) {  // @entry
  __shared__ float tile[64];
  [[maybe_unused]] PackedTensorAccessor32 view;
  int i = blockIdx.x * blockDim.x + threadIdx.x;  // @index
  tile[threadIdx.x] = data[i];                    // @load
  data[i] = tile[threadIdx.x] + twice(i);         // @store
  tile[threadIdx.x] = n + i;                      // @last
}

extern "C" void launch(float* data) {
  scale<<<2, 64>>>(data, 100);  // @launch
}

extern "C" void finish() {
  cudaDeviceSynchronize();
}
