// cuBLAS's first API, which has no handles, for C++.
#pragma once

#include "cublas_v2.h"

#ifdef __cplusplus
#define cublasStatus cublasStatus_t

namespace sonde_cpu {

struct FirstBlas {
  cublasHandle_t handle;
  cublasStatus_t last;

  static FirstBlas& get() {
    static FirstBlas only = {};
    if (only.handle == nullptr) cublasCreate(&only.handle);
    return only;
  }
  static cublasOperation_t op(char letter) {
    return letter == 'n' || letter == 'N' ? CUBLAS_OP_N : CUBLAS_OP_T;
  }
};

}  // namespace sonde_cpu

inline cublasStatus_t cublasInit() {
  return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasShutdown() {
  return CUBLAS_STATUS_SUCCESS;
}
inline cublasStatus_t cublasGetError() {
  const cublasStatus_t last = sonde_cpu::FirstBlas::get().last;
  sonde_cpu::FirstBlas::get().last = CUBLAS_STATUS_SUCCESS;
  return last;
}
inline cublasStatus_t cublasAlloc(int count, int size, void** pointer) {
  return cudaMalloc(pointer, static_cast<size_t>(count) * size) == cudaSuccess
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_ALLOC_FAILED;
}
inline cublasStatus_t cublasFree(void* pointer) {
  return cudaFree(pointer) == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INTERNAL_ERROR;
}

#define SONDE_CPU_FIRST_GEMM(letter, T, type, compute)                                             \
  inline void cublas##letter##gemm(char op_a, char op_b, int m, int n, int k, T alpha, const T* a, \
                                   int lda, const T* b, int ldb, T beta, T* c, int ldc) {          \
    sonde_cpu::FirstBlas& blas = sonde_cpu::FirstBlas::get();                                      \
    blas.last = cublas##letter##gemm(blas.handle, blas.op(op_a), blas.op(op_b), m, n, k, &alpha,   \
                                     a, lda, b, ldb, &beta, c, ldc);                               \
  }
SONDE_CPU_CUBLAS_REALS(SONDE_CPU_FIRST_GEMM)
#undef SONDE_CPU_FIRST_GEMM
#endif
