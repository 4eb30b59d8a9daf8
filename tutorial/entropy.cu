#include <cuda_runtime.h>

// Each class adds -p log p to the entropy.
__global__ void terms_kernel(const float* counts, float total, float* terms) {
  int i = threadIdx.x;
  float p = counts[i] / total;
  float surprise = -logf(p);
  terms[i] = p * surprise;
}

extern "C" void entropy_terms(const float* counts, float total, float* terms, int n) {
  terms_kernel<<<1, n>>>(counts, total, terms);
  cudaDeviceSynchronize();
}
