// cuBLAS's matrix products and everyday vector functions, over the host's BLAS. C accepts this
// header too.
#pragma once

#include "cuComplex.h"
#include "cuda_runtime.h"
#include "library_types.h"
#ifdef __cplusplus
#include "cuda_bf16.h"
#include "cuda_fp16.h"
#endif

// Programs test for the vendor's include guards.
#define CUBLAS_API_H_
#define CUBLAS_V2_H_
#define CUBLAS_VER_MAJOR 12
#define CUBLAS_VER_MINOR 4
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION 120400

// X(name, value, message)
#define SONDE_CPU_CUBLAS_STATUSES(X)                                        \
  X(SUCCESS, 0, "the operation completed successfully")                     \
  X(NOT_INITIALIZED, 1, "the library was not initialized")                  \
  X(ALLOC_FAILED, 3, "the resource allocation failed")                      \
  X(INVALID_VALUE, 7, "an invalid value was used as an argument")           \
  X(ARCH_MISMATCH, 8, "an absent device architectural feature is required") \
  X(MAPPING_ERROR, 11, "an access to GPU memory space failed")              \
  X(EXECUTION_FAILED, 13, "the GPU program failed to execute")              \
  X(INTERNAL_ERROR, 14, "an internal operation failed")                     \
  X(NOT_SUPPORTED, 15, "the requested functionality is not supported")      \
  X(LICENSE_ERROR, 16, "the license check failed")
#define SONDE_CPU_STATUS(name, value, message) CUBLAS_STATUS_##name = (value),
typedef enum { SONDE_CPU_CUBLAS_STATUSES(SONDE_CPU_STATUS) } cublasStatus_t;
#undef SONDE_CPU_STATUS

typedef struct cublasContext* cublasHandle_t;
typedef cudaDataType cublasDataType_t;
typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum { CUBLAS_ATOMICS_NOT_ALLOWED, CUBLAS_ATOMICS_ALLOWED } cublasAtomicsMode_t;
typedef enum {
  CUBLAS_FILL_MODE_LOWER,
  CUBLAS_FILL_MODE_UPPER,
  CUBLAS_FILL_MODE_FULL
} cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum {
  CUBLAS_GEMM_DFALT = -1,
  CUBLAS_GEMM_DEFAULT = -1,
  CUBLAS_GEMM_ALGO0 = 0,
  // clang-format off
  CUBLAS_GEMM_ALGO1, CUBLAS_GEMM_ALGO2, CUBLAS_GEMM_ALGO3, CUBLAS_GEMM_ALGO4,
  CUBLAS_GEMM_ALGO5, CUBLAS_GEMM_ALGO6, CUBLAS_GEMM_ALGO7, CUBLAS_GEMM_ALGO8,
  CUBLAS_GEMM_ALGO9, CUBLAS_GEMM_ALGO10, CUBLAS_GEMM_ALGO11, CUBLAS_GEMM_ALGO12,
  CUBLAS_GEMM_ALGO13, CUBLAS_GEMM_ALGO14, CUBLAS_GEMM_ALGO15, CUBLAS_GEMM_ALGO16,
  CUBLAS_GEMM_ALGO17, CUBLAS_GEMM_ALGO18, CUBLAS_GEMM_ALGO19, CUBLAS_GEMM_ALGO20,
  CUBLAS_GEMM_ALGO21, CUBLAS_GEMM_ALGO22, CUBLAS_GEMM_ALGO23,
  // clang-format on
  CUBLAS_GEMM_DFALT_TENSOR_OP = 99,
  CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
  CUBLAS_GEMM_ALGO0_TENSOR_OP = 100,
  // clang-format off
  CUBLAS_GEMM_ALGO1_TENSOR_OP, CUBLAS_GEMM_ALGO2_TENSOR_OP, CUBLAS_GEMM_ALGO3_TENSOR_OP,
  CUBLAS_GEMM_ALGO4_TENSOR_OP, CUBLAS_GEMM_ALGO5_TENSOR_OP, CUBLAS_GEMM_ALGO6_TENSOR_OP,
  CUBLAS_GEMM_ALGO7_TENSOR_OP, CUBLAS_GEMM_ALGO8_TENSOR_OP, CUBLAS_GEMM_ALGO9_TENSOR_OP,
  CUBLAS_GEMM_ALGO10_TENSOR_OP, CUBLAS_GEMM_ALGO11_TENSOR_OP, CUBLAS_GEMM_ALGO12_TENSOR_OP,
  CUBLAS_GEMM_ALGO13_TENSOR_OP, CUBLAS_GEMM_ALGO14_TENSOR_OP, CUBLAS_GEMM_ALGO15_TENSOR_OP,
  // clang-format on
} cublasGemmAlgo_t;
typedef enum {
  CUBLAS_DEFAULT_MATH,
  CUBLAS_TENSOR_OP_MATH,
  CUBLAS_PEDANTIC_MATH,
  CUBLAS_TF32_TENSOR_OP_MATH,
  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;
typedef enum {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_16F_PEDANTIC,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC,
  CUBLAS_COMPUTE_64F,
  CUBLAS_COMPUTE_64F_PEDANTIC,
  CUBLAS_COMPUTE_32I,
  CUBLAS_COMPUTE_32I_PEDANTIC,
  CUBLAS_COMPUTE_32F_FAST_16F,
  CUBLAS_COMPUTE_32F_FAST_16BF = 75,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;

#define SONDE_CPU_GEMM_SHAPE \
  cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k

#ifdef __cplusplus
extern "C" {
#endif

cublasStatus_t cublasCreate(cublasHandle_t* handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasGetVersion(cublasHandle_t handle, int* version);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode);
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode);
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode);
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode);
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t* mode);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t size);
const char* cublasGetStatusName(cublasStatus_t status);
const char* cublasGetStatusString(cublasStatus_t status);
cublasStatus_t cublasSetMatrix(int rows, int columns, int element_size, const void* from,
                               int from_stride, void* to, int to_stride);
cublasStatus_t cublasSetMatrixAsync(int rows, int columns, int element_size, const void* from,
                                    int from_stride, void* to, int to_stride, cudaStream_t stream);

cublasStatus_t cublasGemmStridedBatchedEx(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* a,
                                          cudaDataType a_type, int lda, long long a_step,
                                          const void* b, cudaDataType b_type, int ldb,
                                          long long b_step, const void* beta, void* c,
                                          cudaDataType c_type, int ldc, long long c_step, int count,
                                          cublasComputeType_t compute, cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmBatchedEx(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* const* a,
                                   cudaDataType a_type, int lda, const void* const* b,
                                   cudaDataType b_type, int ldb, const void* beta, void* const* c,
                                   cudaDataType c_type, int ldc, int count,
                                   cublasComputeType_t compute, cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmEx(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm);

// X(the letter in the name, the type, its cudaDataType, its cublasComputeType_t)
#define SONDE_CPU_CUBLAS_REALS(X)             \
  X(S, float, CUDA_R_32F, CUBLAS_COMPUTE_32F) \
  X(D, double, CUDA_R_64F, CUBLAS_COMPUTE_64F)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators
#define SONDE_CPU_VECTOR_FUNCTIONS(letter, T, type, compute)                                       \
  cublasStatus_t cublas##letter##gemv(cublasHandle_t handle, cublasOperation_t op, int m, int n,   \
                                      const T* alpha, const T* a, int lda, const T* x, int x_step, \
                                      const T* beta, T* y, int y_step);                            \
  cublasStatus_t cublas##letter##geam(                                                             \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,         \
      const T* alpha, const T* a, int lda, const T* beta, const T* b, int ldb, T* c, int ldc);     \
  cublasStatus_t cublas##letter##axpy(cublasHandle_t handle, int n, const T* alpha, const T* x,    \
                                      int x_step, T* y, int y_step);                               \
  cublasStatus_t cublas##letter##scal(cublasHandle_t handle, int n, const T* alpha, T* x,          \
                                      int step);                                                   \
  cublasStatus_t cublas##letter##copy(cublasHandle_t handle, int n, const T* x, int x_step, T* y,  \
                                      int y_step);                                                 \
  cublasStatus_t cublas##letter##dot(cublasHandle_t handle, int n, const T* x, int x_step,         \
                                     const T* y, int y_step, T* result);                           \
  cublasStatus_t cublas##letter##ger(cublasHandle_t handle, int m, int n, const T* alpha,          \
                                     const T* x, int x_step, const T* y, int y_step, T* a,         \
                                     int lda);                                                     \
  cublasStatus_t cublas##letter##swap(cublasHandle_t handle, int n, T* x, int x_step, T* y,        \
                                      int y_step);                                                 \
  cublasStatus_t cublas##letter##dgmm(cublasHandle_t handle, cublasSideMode_t side, int m, int n,  \
                                      const T* a, int lda, const T* x, int step, T* c, int ldc);   \
  cublasStatus_t cublas##letter##syrk(cublasHandle_t handle, cublasFillMode_t fill,                \
                                      cublasOperation_t op, int n, int k, const T* alpha,          \
                                      const T* a, int lda, const T* beta, T* c, int ldc);          \
  cublasStatus_t cublas##letter##trsm(cublasHandle_t handle, cublasSideMode_t side,                \
                                      cublasFillMode_t fill, cublasOperation_t op,                 \
                                      cublasDiagType_t diagonal, int m, int n, const T* alpha,     \
                                      const T* a, int lda, T* b, int ldb);                         \
  cublasStatus_t cublas##letter##asum(cublasHandle_t handle, int n, const T* x, int step,          \
                                      T* result);                                                  \
  cublasStatus_t cublas##letter##nrm2(cublasHandle_t handle, int n, const T* x, int step,          \
                                      T* result);
SONDE_CPU_CUBLAS_REALS(SONDE_CPU_VECTOR_FUNCTIONS)
#undef SONDE_CPU_VECTOR_FUNCTIONS
cublasStatus_t cublasIsamax(cublasHandle_t handle, int n, const float* x, int step, int* result);
cublasStatus_t cublasIdamax(cublasHandle_t handle, int n, const double* x, int step, int* result);
cublasStatus_t cublasIsamin(cublasHandle_t handle, int n, const float* x, int step, int* result);
cublasStatus_t cublasIdamin(cublasHandle_t handle, int n, const double* x, int step, int* result);

#ifdef __cplusplus
}
#endif

// The names of the symbols in NVIDIA's library, which some programs use.
#define cublasCreate_v2 cublasCreate
#define cublasDestroy_v2 cublasDestroy
#define cublasSetStream_v2 cublasSetStream
#define cublasGetStream_v2 cublasGetStream
#define cublasSgemm_v2 cublasSgemm
#define cublasDgemm_v2 cublasDgemm
#define cublasSgemv_v2 cublasSgemv

static inline size_t cublasGetCudartVersion(void) {
  return CUDART_VERSION;
}

#define cublasGetMatrix cublasSetMatrix
#define cublasGetMatrixAsync cublasSetMatrixAsync
#define cublasGetVector cublasSetVector
#define cublasGetVectorAsync cublasSetVectorAsync
static inline cublasStatus_t cublasSetVectorAsync(int n, int element_size, const void* from,
                                                  int from_step, void* to, int to_step,
                                                  cudaStream_t stream) {
  return cublasSetMatrixAsync(1, n, element_size, from, from_step, to, to_step, stream);
}
static inline cublasStatus_t cublasSetVector(int n, int element_size, const void* from,
                                             int from_step, void* to, int to_step) {
  return cublasSetMatrix(1, n, element_size, from, from_step, to, to_step);
}

#define SONDE_CPU_GEMMS(letter, T, type, compute)                                                  \
  static inline cublasStatus_t cublas##letter##gemmStridedBatched(                                 \
      SONDE_CPU_GEMM_SHAPE, const T* alpha, const T* a, int lda, long long a_step, const T* b,     \
      int ldb, long long b_step, const T* beta, T* c, int ldc, long long c_step, int count) {      \
    return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, type, lda, a_step, b, \
                                      type, ldb, b_step, beta, c, type, ldc, c_step, count,        \
                                      compute, CUBLAS_GEMM_DEFAULT);                               \
  }                                                                                                \
  static inline cublasStatus_t cublas##letter##gemmBatched(                                        \
      SONDE_CPU_GEMM_SHAPE, const T* alpha, const T* const* a, int lda, const T* const* b,         \
      int ldb, const T* beta, T* const* c, int ldc, int count) {                                   \
    return cublasGemmBatchedEx(handle, op_a, op_b, m, n, k, alpha, (const void* const*)a, type,    \
                               lda, (const void* const*)b, type, ldb, beta, (void* const*)c, type, \
                               ldc, count, compute, CUBLAS_GEMM_DEFAULT);                          \
  }                                                                                                \
  static inline cublasStatus_t cublas##letter##gemm(SONDE_CPU_GEMM_SHAPE, const T* alpha,          \
                                                    const T* a, int lda, const T* b, int ldb,      \
                                                    const T* beta, T* c, int ldc) {                \
    return cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c,   \
                        type, ldc, compute, CUBLAS_GEMM_DEFAULT);                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)
SONDE_CPU_CUBLAS_REALS(SONDE_CPU_GEMMS)
SONDE_CPU_GEMMS(C, cuComplex, CUDA_C_32F, CUBLAS_COMPUTE_32F)
SONDE_CPU_GEMMS(Z, cuDoubleComplex, CUDA_C_64F, CUBLAS_COMPUTE_64F)

static inline cublasStatus_t cublasSgemmEx(SONDE_CPU_GEMM_SHAPE, const float* alpha, const void* a,
                                           cudaDataType a_type, int lda, const void* b,
                                           cudaDataType b_type, int ldb, const float* beta, void* c,
                                           cudaDataType c_type, int ldc) {
  return cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c,
                      c_type, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

#ifdef __cplusplus
SONDE_CPU_GEMMS(H, __half, CUDA_R_16F, CUBLAS_COMPUTE_16F)

namespace sonde_cpu {

// Before CUDA 11, a data type said how to compute.
inline cublasComputeType_t compute_type(cudaDataType type) {
  if (type == CUDA_R_16F) return CUBLAS_COMPUTE_16F;
  if (type == CUDA_R_64F) return CUBLAS_COMPUTE_64F;
  return type == CUDA_R_32I ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F;
}

}  // namespace sonde_cpu

inline cublasStatus_t cublasGemmStridedBatchedEx(SONDE_CPU_GEMM_SHAPE, const void* alpha,
                                                 const void* a, cudaDataType a_type, int lda,
                                                 long long a_step, const void* b,
                                                 cudaDataType b_type, int ldb, long long b_step,
                                                 const void* beta, void* c, cudaDataType c_type,
                                                 int ldc, long long c_step, int count,
                                                 cudaDataType compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, a_step, b,
                                    b_type, ldb, b_step, beta, c, c_type, ldc, c_step, count,
                                    sonde_cpu::compute_type(compute), algorithm);
}
inline cublasStatus_t cublasGemmEx(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* a,
                                   cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                                   int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                                   cudaDataType compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c,
                      c_type, ldc, sonde_cpu::compute_type(compute), algorithm);
}
#endif
#undef SONDE_CPU_GEMMS
