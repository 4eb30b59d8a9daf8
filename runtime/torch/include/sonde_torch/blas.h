// PyTorch's typed wrappers of cuBLAS, for real types.
#pragma once

#include <ATen/OpMathType.h>
#include <sonde_torch/aten_cuda.h>

#include <ATen/cuda/CUDADataType.h>

namespace at::cuda::blas {

template <class T, class Out = T>
void bgemm(char op_a, char op_b, int64_t m, int64_t n, int64_t k, opmath_type<T> alpha, const T* a,
           int64_t lda, int64_t a_step, const T* b, int64_t ldb, int64_t b_step,
           opmath_type<T> beta, Out* c, int64_t ldc, int64_t c_step, int64_t count) {
  const auto op = [](char letter) {
    return letter == 'n' || letter == 'N' ? CUBLAS_OP_N : CUBLAS_OP_T;
  };
  // As in PyTorch, a matrix of one column may have any stride.
  const auto stride = [](cublasOperation_t how, int64_t rows, int64_t columns, int64_t given) {
    if (how != CUBLAS_OP_N) std::swap(rows, columns);
    return columns <= 1 ? std::max<int64_t>(rows, 1) : given;
  };
  TORCH_CUDABLAS_CHECK(cublasGemmStridedBatchedEx(
      getCurrentCUDABlasHandle(), op(op_a), op(op_b), m, n, k, &alpha, a, getCudaDataType<T>(),
      stride(op(op_a), m, k, lda), a_step, b, getCudaDataType<T>(), stride(op(op_b), k, n, ldb),
      b_step, &beta, c, getCudaDataType<Out>(), stride(CUBLAS_OP_N, m, n, ldc), c_step, count,
      std::is_same_v<T, double> ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

template <class T, class Out = T>
void gemm(char op_a, char op_b, int64_t m, int64_t n, int64_t k, opmath_type<T> alpha, const T* a,
          int64_t lda, const T* b, int64_t ldb, opmath_type<T> beta, Out* c, int64_t ldc) {
  bgemm<T, Out>(op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

}  // namespace at::cuda::blas
