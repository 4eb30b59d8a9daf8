// Kernels that count on `volatile`, and are small enough to be inlined into the code that launches
// them.
#include "expect.h"

__global__ void tail_of_reduction(int* out) {
  __shared__ int cells[64];
  volatile int* const sums = cells;
  const int t = threadIdx.x;
  sums[t] = t;
  __syncthreads();
  for (int step = 32; step > 0 && t < 32; step /= 2) sums[t] += sums[t + step];
  if (t == 0) out[blockIdx.x] = sums[0];
}

// The first threads finish before any has had to wait.
__global__ void wait_for_last(volatile int* flags, int* out) {
  const int t = threadIdx.x;
  if (t == 63) flags[blockIdx.x] = 1;
  while (t >= 5 && flags[blockIdx.x] == 0) {
  }
  atomicAdd(out, t);
}

__global__ void scan_between_barriers(float* out, float scale) {
  __shared__ float cells[128];
  volatile float* const sums = cells;
  const int t = threadIdx.x;
  sums[t] = 0;
  sums[64 + t] = scale;
  for (int offset = 1; offset < 64; offset *= 2) {
    __syncthreads();
    const float sum = sums[64 + t] + sums[64 + t - offset];
    __syncthreads();
    sums[64 + t] = sum;
  }
  out[t] = sums[64 + t] * scale;
}

int main() {
  int* out = managed<int>(3);
  tail_of_reduction<<<2, 64>>>(out);
  wait_for_last<<<2, 64>>>(managed<int>(2), out + 2);
  float* sums = managed<float>(64);
  scan_between_barriers<<<1, 64>>>(sums, 3);
  OK(cudaDeviceSynchronize());
  EXPECT(out[0] == 2016 && out[1] == 2016 && out[2] == 2 * 2016);
  for (int t = 0; t < 64; ++t) EXPECT(sums[t] == 9 * (t + 1));
  std::printf("passed\n");
}
