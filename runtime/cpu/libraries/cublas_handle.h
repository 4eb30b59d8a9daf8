// What each of cuBLAS's calls begins with: its handle, and its matrices as it describes them.
#pragma once

#include <algorithm>

#include "libraries/matrices.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;  // every mode gets at least its precision
  cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
  cublasAtomicsMode_t atomics = CUBLAS_ATOMICS_NOT_ALLOWED;

  [[nodiscard]] sonde_cpu::blas::Scalar scalar(const void* address, cudaDataType type) const {
    return {address, type, pointers == CUBLAS_POINTER_MODE_DEVICE};
  }
};

namespace sonde_cpu::blas {

template <class Call>
cublasStatus_t with_handle(cublasHandle_t handle, Call call) {
  return handle != nullptr ? status_of(call) : CUBLAS_STATUS_NOT_INITIALIZED;
}

inline Operand matrix(const void* data, cudaDataType type, int rows, int columns, int stride,
                      cublasOperation_t op = CUBLAS_OP_N) {
  const Operand operand = {data, type, rows, columns, stride, op != CUBLAS_OP_N};
  require(static_cast<unsigned int>(op) <= CUBLAS_OP_C);
  operand.validate();
  return operand;
}

// As a column.
inline Operand vector(const void* data, cudaDataType type, int count, int step) {
  require(step >= 0, CUBLAS_STATUS_NOT_SUPPORTED);
  return matrix(data, type, std::max(count, 0), 1, step, CUBLAS_OP_T);
}

// In complex_gemm.cpp. `a`, `b` and `c` have a complex type.
struct ComplexGemm {
  ComplexGemm(cublasHandle_t handle, const void* alpha, const void* beta, cudaDataType type);
  void run(const Operand& a, bool conjugates_a, const Operand& b, bool conjugates_b,
           const Operand& c, cudaStream_t stream) const;

  cudaDataType part_type;
  std::vector<Scalar> factors;  // the real and imaginary parts of alpha, then of beta
};

}  // namespace sonde_cpu::blas
