#include "peer_timing.h"

#define KERNEL __global__
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define GROUP(axis) (axis ? blockIdx.y : blockIdx.x)
#define LOCAL(axis) (axis ? threadIdx.y : threadIdx.x)
#include "peer_kernels.h"

int main(int, char** words) {
  Work work(words);
  float *x, *y;
  for (float** each : {&x, &y}) {
    cudaMalloc(each, work.bytes());
    cudaMemcpy(*each, work.data.data(), work.bytes(), cudaMemcpyHostToDevice);
  }
  work.time([&] {
    const int n = work.n;
    if (work.kernel == "saxpy") saxpy<<<n / 256, 256>>>(x, y, n);
    if (work.kernel == "reduce") reduce<<<n / 256, 256>>>(x, y, n);
    if (work.is_square()) product<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(x, y, n);
    cudaDeviceSynchronize();
  });
  cudaMemcpy(work.data.data(), y, work.bytes(), cudaMemcpyDeviceToHost);
  work.report();
  return cudaGetLastError();
}
