// cuBLAS's functions on triangular and diagonal matrices.
#include "libraries/cublas_handle.h"

namespace sonde_cpu::blas {
namespace {

// Only the triangle is copied, since the rest may never have been written, or be another's.
template <class Use>
void for_each_column(const Operand& square, bool is_lower, bool has_diagonal, Use use) {
  const std::int64_t skipped = has_diagonal ? 0 : 1;
  for (std::int64_t column = 0; column < square.rows; ++column) {
    const std::int64_t first = is_lower ? column + skipped : 0;
    Operand part = square.moved(column * square.stride + first);
    part.rows = is_lower ? square.rows - first : column + 1 - skipped;
    part.columns = 1;
    if (part.rows > 0) use(part, first, column);
  }
}

// c = alpha * a * a' + beta * c
void update_rank(Scalar alpha, Operand a, Scalar beta, Operand c, bool is_lower,
                 cudaStream_t stream) {
  const Matrix factor = read(a, stream);
  a = {a.data, a.type, a.columns, a.rows, a.stride, !a.is_transposed};
  Matrix product = multiply(factor, read(a, stream), CUBLAS_COMPUTE_64F);
  for_each_column(c, is_lower, true,
                  [&](const Operand& part, std::int64_t first, std::int64_t column) {
                    const double* values = &product.at(first, column);
                    Matrix sum = {part.rows, 1, {values, values + part.rows}};
                    scale_and_add(alpha.value(stream), sum, beta.value(stream), part, stream);
                    write(sum, part, stream);
                  });
}

struct Triangle {
  Operand square;
  bool is_lower, is_unit, is_transposed;
};

// Replaces b by the x for which triangle * x = alpha * b.
void solve(const Triangle& triangle, Scalar alpha, const Operand& b, cudaStream_t stream) {
  const std::int64_t size = b.rows;
  Matrix a = {size, size};
  for_each_column(triangle.square, triangle.is_lower, !triangle.is_unit,
                  [&](const Operand& part, std::int64_t row, std::int64_t column) {
                    for (const double value : read(part, stream).values) {
                      (triangle.is_transposed ? a.at(column, row) : a.at(row, column)) = value;
                      ++row;
                    }
                  });
  const double scale = alpha.value(stream);
  Matrix x = read(b, stream);
  for (double& value : x.values) value *= scale;
  const bool goes_down = triangle.is_lower != triangle.is_transposed;
  for (std::int64_t column = 0; column < x.columns; ++column) {
    for (std::int64_t step = 0; step < size; ++step) {
      const std::int64_t known = goes_down ? step : size - 1 - step;
      if (!triangle.is_unit) x.at(known, column) /= a.at(known, known);
      for (std::int64_t row = goes_down ? known + 1 : 0; row < (goes_down ? size : known); ++row)
        x.at(row, column) -= a.at(row, known) * x.at(known, column);
    }
  }
  write(x, b, stream);
}

void scale_lines(const Operand& a, const Operand& x, const Operand& c, bool by_row,
                 cudaStream_t stream) {
  Matrix result = read(a, stream);
  const Matrix scales = read(x, stream);
  for (std::int64_t at = 0; at < a.rows * a.columns; ++at)
    result.values[at] *= scales.values[by_row ? at % a.rows : at / a.rows];
  write(result, c, stream);
}

}  // namespace
}  // namespace sonde_cpu::blas

using namespace sonde_cpu::blas;

// With the triangle on the right, `trsm` solves the transposed equation.
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define SONDE_CPU_TRIANGLES(letter, T, type, compute)                                             \
  cublasStatus_t cublas##letter##dgmm(cublasHandle_t handle, cublasSideMode_t side, int m, int n, \
                                      const T* a, int lda, const T* x, int step, T* c, int ldc) { \
    return with_handle(handle, [&] {                                                              \
      const bool is_left = side == CUBLAS_SIDE_LEFT;                                              \
      submit(handle->stream, std::bind_front(scale_lines, matrix(a, type, m, n, lda),             \
                                             vector(x, type, is_left ? m : n, step),              \
                                             matrix(c, type, m, n, ldc), is_left));               \
    });                                                                                           \
  }                                                                                               \
  cublasStatus_t cublas##letter##syrk(cublasHandle_t handle, cublasFillMode_t fill,               \
                                      cublasOperation_t op, int n, int k, const T* alpha,         \
                                      const T* a, int lda, const T* beta, T* c, int ldc) {        \
    return with_handle(handle, [&] {                                                              \
      submit(handle->stream,                                                                      \
             std::bind_front(update_rank, handle->scalar(alpha, type),                            \
                             matrix(a, type, n, k, lda, op), handle->scalar(beta, type),          \
                             matrix(c, type, n, n, ldc), fill == CUBLAS_FILL_MODE_LOWER));        \
    });                                                                                           \
  }                                                                                               \
  cublasStatus_t cublas##letter##trsm(cublasHandle_t handle, cublasSideMode_t side,               \
                                      cublasFillMode_t fill, cublasOperation_t op,                \
                                      cublasDiagType_t diagonal, int m, int n, const T* alpha,    \
                                      const T* a, int lda, T* b, int ldb) {                       \
    return with_handle(handle, [&] {                                                              \
      const bool is_right = side == CUBLAS_SIDE_RIGHT;                                            \
      if (is_right) std::swap(m, n);                                                              \
      const Triangle triangle = {matrix(a, type, m, m, lda), fill == CUBLAS_FILL_MODE_LOWER,      \
                                 diagonal == CUBLAS_DIAG_UNIT, (op != CUBLAS_OP_N) != is_right};  \
      submit(handle->stream,                                                                      \
             std::bind_front(solve, triangle, handle->scalar(alpha, type),                        \
                             matrix(b, type, m, n, ldb, is_right ? CUBLAS_OP_T : CUBLAS_OP_N)));  \
    });                                                                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)
SONDE_CPU_CUBLAS_REALS(SONDE_CPU_TRIANGLES)
#undef SONDE_CPU_TRIANGLES
