// What cuBLAS and cuBLASLt share. A call copies its matrices out of the device's memory and its
// result back, in its stream, so they are checked as any copy is.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "cublas_v2.h"

namespace sonde_cpu::blas {

// Ends a call with this status.
struct Failure {
  cublasStatus_t status;
};
void require(bool condition, cublasStatus_t otherwise = CUBLAS_STATUS_INVALID_VALUE);

template <class Call>
cublasStatus_t status_of(Call call) {
  try {
    call();
    return CUBLAS_STATUS_SUCCESS;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return CUBLAS_STATUS_ALLOC_FAILED;
  }
}

// A matrix in the program's memory. `rows` and `columns` are those after any transposition.
struct Operand {
  const void* data;
  cudaDataType type;
  std::int64_t rows, columns;
  std::int64_t stride;  // from a column to the next, or from a row if it is transposed
  bool is_transposed = false;

  void validate() const;
  [[nodiscard]] Operand moved(std::int64_t elements) const;
};

// By columns, with no gaps.
struct Matrix {
  std::int64_t rows, columns;
  std::vector<double> values = std::vector<double>(rows * columns);

  double& at(std::int64_t row, std::int64_t column) { return values[column * rows + row]; }
};

Matrix read(const Operand& operand, cudaStream_t stream);
void write(const Matrix& matrix, const Operand& operand, cudaStream_t stream);

// Alpha or beta. One in the host's memory is read at the call, and one in the device's when the
// work is done.
class Scalar {
 public:
  Scalar(const void* address, cudaDataType type, bool is_on_device);
  [[nodiscard]] double value(cudaStream_t stream) const;

 private:
  Operand operand_;
  double value_ = 0;
};

// Of a product's alpha and beta.
cudaDataType scale_type(cublasComputeType_t compute);

// In single precision, unless `compute` is for doubles or integers.
Matrix multiply(const Matrix& a, const Matrix& b, cublasComputeType_t compute);
// Makes `sum` alpha * sum + beta * other. With a beta of 0, `other` is not read.
void scale_and_add(double alpha, Matrix& sum, double beta, const Operand& other,
                   cudaStream_t stream);

// Does the work now or, if the stream is being captured, whenever its graph is launched.
void submit(cudaStream_t stream, const std::function<void(cudaStream_t)>& work);

}  // namespace sonde_cpu::blas
