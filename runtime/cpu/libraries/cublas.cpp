#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <vector>

#include "libraries/cublas_handle.h"

using namespace sonde_cpu::blas;

namespace {

template <class T>
cublasStatus_t answer(cublasHandle_t handle, T* out, T cublasContext::*field) {
  return with_handle(handle, [&] {
    require(out != nullptr);
    *out = handle->*field;
  });
}

struct Gemm {
  Scalar alpha, beta;
  Operand a, b, c;
  cublasComputeType_t compute;
  std::optional<ComplexGemm> complex{};
  bool conjugates_a = false, conjugates_b = false;

  void operator()(cudaStream_t stream) const {
    if (complex) return complex->run(a, conjugates_a, b, conjugates_b, c, stream);
    Matrix result = multiply(read(a, stream), read(b, stream), compute);
    scale_and_add(alpha.value(stream), result, beta.value(stream), c, stream);
    write(result, c, stream);
  }
};

Gemm make_gemm(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* a, cudaDataType a_type, int lda,
               const void* b, cudaDataType b_type, int ldb, const void* beta, const void* c,
               cudaDataType c_type, int ldc, cublasComputeType_t compute) {
  Gemm gemm = {handle->scalar(alpha, scale_type(compute)),
               handle->scalar(beta, scale_type(compute)),
               matrix(a, a_type, m, k, lda, op_a),
               matrix(b, b_type, k, n, ldb, op_b),
               matrix(c, c_type, m, n, ldc),
               compute};
  if (c_type != CUDA_C_32F && c_type != CUDA_C_64F) return gemm;
  require(a_type == c_type && b_type == c_type, CUBLAS_STATUS_NOT_SUPPORTED);
  gemm.complex.emplace(handle, alpha, beta, c_type);
  gemm.conjugates_a = op_a == CUBLAS_OP_C;
  gemm.conjugates_b = op_b == CUBLAS_OP_C;
  return gemm;
}

// c = alpha * a + beta * b
void add(cublasHandle_t handle, Scalar alpha, Operand a, Scalar beta, Operand b, Operand c) {
  submit(handle->stream, [=](cudaStream_t stream) {
    const double factor = alpha.value(stream);
    Matrix result = factor != 0 ? read(a, stream) : Matrix{c.rows, c.columns};
    scale_and_add(factor, result, beta.value(stream), b, stream);
    write(result, c, stream);
  });
}

void exchange(const Operand& x, const Operand& y, cudaStream_t stream) {
  const Matrix kept = read(x, stream);
  write(read(y, stream), x, stream);
  write(kept, y, stream);
}

Scalar constant(double value) {
  return {&value, CUDA_R_64F, false};
}

// The dot product, or its square root.
void dot(cublasHandle_t handle, Operand x, Operand y, void* result, bool takes_root) {
  require(result != nullptr);
  submit(handle->stream, [=](cudaStream_t stream) {
    Matrix row = read(x, stream);
    std::swap(row.rows, row.columns);
    Matrix sum = multiply(row, read(y, stream), CUBLAS_COMPUTE_64F);
    if (takes_root) sum.values[0] = std::sqrt(sum.values[0]);
    write(sum, {result, x.type, 1, 1, 1}, stream);
  });
  if (handle->pointers == CUBLAS_POINTER_MODE_HOST) cudaStreamSynchronize(handle->stream);
}

// Writes the one number that `summarise` makes of a vector's magnitudes.
cublasStatus_t of_magnitudes(cublasHandle_t handle, const void* data, cudaDataType type, int count,
                             int step, Operand result,
                             double (*summarise)(const std::vector<double>&)) {
  return with_handle(handle, [&] {
    require(result.data != nullptr);
    const Operand x = vector(data, type, step > 0 ? count : 0, std::max(step, 1));
    submit(handle->stream, [=](cudaStream_t stream) {
      Matrix all = read(x, stream);
      for (double& value : all.values) value = std::abs(value);
      write({1, 1, {all.values.empty() ? 0 : summarise(all.values)}}, result, stream);
    });
    if (handle->pointers == CUBLAS_POINTER_MODE_HOST) cudaStreamSynchronize(handle->stream);
  });
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

// BLAS counts from 1.
double place_of_greatest(const std::vector<double>& values) {
  return static_cast<double>(std::ranges::max_element(values) - values.begin() + 1);
}
double place_of_least(const std::vector<double>& values) {
  return static_cast<double>(std::ranges::min_element(values) - values.begin() + 1);
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return status_of([&] {
    require(handle != nullptr);
    *handle = new cublasContext;
  });
}
cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return with_handle(handle, [&] { delete handle; });
}
cublasStatus_t cublasGetVersion(cublasHandle_t /*handle*/, int* version) {
  return status_of([&] {
    require(version != nullptr);
    *version = CUBLAS_VERSION;
  });
}
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return with_handle(handle, [&] { handle->stream = stream; });
}
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream) {
  return answer(handle, stream, &cublasContext::stream);
}
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return with_handle(handle, [&] { handle->math = mode; });
}
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  return answer(handle, mode, &cublasContext::math);
}
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
  return with_handle(handle, [&] { handle->pointers = mode; });
}
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode) {
  return answer(handle, mode, &cublasContext::pointers);
}
cublasStatus_t cublasSetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t mode) {
  return with_handle(handle, [&] { handle->atomics = mode; });
}
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t handle, cublasAtomicsMode_t* mode) {
  return answer(handle, mode, &cublasContext::atomics);
}
// Room that a library may use, and need not.
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* /*workspace*/, size_t /*size*/) {
  return with_handle(handle, [] {});
}

#define SONDE_CPU_NAME_OF(name, value, message) \
  case value:                                   \
    return "CUBLAS_STATUS_" #name;
#define SONDE_CPU_MESSAGE_OF(name, value, message) \
  case value:                                      \
    return message;
const char* cublasGetStatusName(cublasStatus_t status) {
  switch (status) { SONDE_CPU_CUBLAS_STATUSES(SONDE_CPU_NAME_OF) }
  return "<unknown>";
}
const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) { SONDE_CPU_CUBLAS_STATUSES(SONDE_CPU_MESSAGE_OF) }
  return "<unknown>";
}

cublasStatus_t cublasSetMatrix(int rows, int columns, int element_size, const void* from,
                               int from_stride, void* to, int to_stride) {
  const cublasStatus_t status =
      cublasSetMatrixAsync(rows, columns, element_size, from, from_stride, to, to_stride, nullptr);
  if (status == CUBLAS_STATUS_SUCCESS) cudaStreamSynchronize(nullptr);
  return status;
}

cublasStatus_t cublasSetMatrixAsync(int rows, int columns, int element_size, const void* from,
                                    int from_stride, void* to, int to_stride, cudaStream_t stream) {
  return status_of([&] {
    require(rows >= 0 && columns >= 0 && element_size > 0 && from_stride > 0 && to_stride > 0);
    const auto size = static_cast<size_t>(element_size);
    require(cudaMemcpy2DAsync(to, to_stride * size, from, from_stride * size, rows * size, columns,
                              cudaMemcpyDefault, stream) == cudaSuccess,
            CUBLAS_STATUS_MAPPING_ERROR);
  });
}

cublasStatus_t cublasGemmStridedBatchedEx(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* a,
                                          cudaDataType a_type, int lda, long long a_step,
                                          const void* b, cudaDataType b_type, int ldb,
                                          long long b_step, const void* beta, void* c,
                                          cudaDataType c_type, int ldc, long long c_step, int count,
                                          cublasComputeType_t compute,
                                          cublasGemmAlgo_t /*algorithm*/) {
  return with_handle(handle, [&] {
    require(count >= 0);
    Gemm gemm = make_gemm(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta,
                          c, c_type, ldc, compute);
    for (int index = 0; index < count; ++index) {
      submit(handle->stream, gemm);
      gemm.a = gemm.a.moved(a_step);
      gemm.b = gemm.b.moved(b_step);
      gemm.c = gemm.c.moved(c_step);
    }
  });
}

cublasStatus_t cublasGemmEx(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

cublasStatus_t cublasGemmBatchedEx(SONDE_CPU_GEMM_SHAPE, const void* alpha, const void* const* a,
                                   cudaDataType a_type, int lda, const void* const* b,
                                   cudaDataType b_type, int ldb, const void* beta, void* const* c,
                                   cudaDataType c_type, int ldc, int count,
                                   cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  return with_handle(handle, [&] {
    require(count >= 0);
    const Gemm form = make_gemm(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb,
                                beta, c, c_type, ldc, compute);
    // The lists of pointers are in the device's memory too.
    submit(handle->stream, [=](cudaStream_t stream) {
      for (int index = 0; index < count; ++index) {
        Gemm gemm = form;
        for (Operand* operand : {&gemm.a, &gemm.b, &gemm.c}) {
          require(cudaMemcpyAsync(&operand->data, static_cast<void* const*>(operand->data) + index,
                                  sizeof(void*), cudaMemcpyDefault, stream) == cudaSuccess,
                  CUBLAS_STATUS_EXECUTION_FAILED);
        }
        gemm(stream);
      }
    });
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define SONDE_CPU_VECTOR_FUNCTIONS(letter, T, type, compute)                                       \
  cublasStatus_t cublas##letter##gemv(cublasHandle_t handle, cublasOperation_t op, int m, int n,   \
                                      const T* alpha, const T* a, int lda, const T* x, int x_step, \
                                      const T* beta, T* y, int y_step) {                           \
    return with_handle(handle, [&] {                                                               \
      if (op != CUBLAS_OP_N) std::swap(m, n);                                                      \
      submit(handle->stream, Gemm{handle->scalar(alpha, type), handle->scalar(beta, type),         \
                                  matrix(a, type, m, n, lda, op), vector(x, type, n, x_step),      \
                                  vector(y, type, m, y_step), compute});                           \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##geam(                                                             \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,         \
      const T* alpha, const T* a, int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {    \
    return with_handle(handle, [&] {                                                               \
      add(handle, handle->scalar(alpha, type), matrix(a, type, m, n, lda, op_a),                   \
          handle->scalar(beta, type), matrix(b, type, m, n, ldb, op_b),                            \
          matrix(c, type, m, n, ldc));                                                             \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##axpy(cublasHandle_t handle, int n, const T* alpha, const T* x,    \
                                      int x_step, T* y, int y_step) {                              \
    return with_handle(handle, [&] {                                                               \
      const Operand sum = vector(y, type, n, y_step);                                              \
      add(handle, handle->scalar(alpha, type), vector(x, type, n, x_step), constant(1), sum, sum); \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##scal(cublasHandle_t handle, int n, const T* alpha, T* x,          \
                                      int step) {                                                  \
    return with_handle(handle, [&] {                                                               \
      const Operand all = vector(x, type, n, step);                                                \
      add(handle, handle->scalar(alpha, type), all, constant(0), all, all);                        \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##copy(cublasHandle_t handle, int n, const T* x, int x_step, T* y,  \
                                      int y_step) {                                                \
    return with_handle(handle, [&] {                                                               \
      const Operand to = vector(y, type, n, y_step);                                               \
      add(handle, constant(1), vector(x, type, n, x_step), constant(0), to, to);                   \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##dot(cublasHandle_t handle, int n, const T* x, int x_step,         \
                                     const T* y, int y_step, T* result) {                          \
    return with_handle(handle, [&] {                                                               \
      dot(handle, vector(x, type, n, x_step), vector(y, type, n, y_step), result, false);          \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##ger(cublasHandle_t handle, int m, int n, const T* alpha,          \
                                     const T* x, int x_step, const T* y, int y_step, T* a,         \
                                     int lda) {                                                    \
    return with_handle(handle, [&] {                                                               \
      submit(handle->stream,                                                                       \
             Gemm{handle->scalar(alpha, type), constant(1), vector(x, type, m, x_step),            \
                  matrix(y, type, 1, n, y_step), matrix(a, type, m, n, lda), compute});            \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##swap(cublasHandle_t handle, int n, T* x, int x_step, T* y,        \
                                      int y_step) {                                                \
    return with_handle(handle, [&] {                                                               \
      submit(handle->stream,                                                                       \
             std::bind_front(exchange, vector(x, type, n, x_step), vector(y, type, n, y_step)));   \
    });                                                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##asum(cublasHandle_t handle, int n, const T* x, int step,          \
                                      T* result) {                                                 \
    return of_magnitudes(handle, x, type, n, step, {result, type, 1, 1, 1}, sum_of);               \
  }                                                                                                \
  cublasStatus_t cublas##letter##nrm2(cublasHandle_t handle, int n, const T* x, int step,          \
                                      T* result) {                                                 \
    return with_handle(handle, [&] {                                                               \
      dot(handle, vector(x, type, n, step), vector(x, type, n, step), result, true);               \
    });                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
SONDE_CPU_CUBLAS_REALS(SONDE_CPU_VECTOR_FUNCTIONS)

cublasStatus_t cublasIsamax(cublasHandle_t handle, int n, const float* x, int step, int* result) {
  return of_magnitudes(handle, x, CUDA_R_32F, n, step, {result, CUDA_R_32I, 1, 1, 1},
                       place_of_greatest);
}
cublasStatus_t cublasIdamax(cublasHandle_t handle, int n, const double* x, int step, int* result) {
  return of_magnitudes(handle, x, CUDA_R_64F, n, step, {result, CUDA_R_32I, 1, 1, 1},
                       place_of_greatest);
}
cublasStatus_t cublasIsamin(cublasHandle_t handle, int n, const float* x, int step, int* result) {
  return of_magnitudes(handle, x, CUDA_R_32F, n, step, {result, CUDA_R_32I, 1, 1, 1},
                       place_of_least);
}
cublasStatus_t cublasIdamin(cublasHandle_t handle, int n, const double* x, int step, int* result) {
  return of_magnitudes(handle, x, CUDA_R_64F, n, step, {result, CUDA_R_32I, 1, 1, 1},
                       place_of_least);
}
