// A product of complex matrices, as four real ones.
#include <complex>

#include "libraries/cublas_handle.h"

namespace sonde_cpu::blas {
namespace {

// The same memory as reals: each complex column, or row if it is transposed, is twice as long.
Operand as_reals(const Operand& operand, cudaDataType type) {
  const bool by_rows = operand.is_transposed;
  return {operand.data,
          type,
          operand.rows * (by_rows ? 1 : 2),
          operand.columns * (by_rows ? 2 : 1),
          2 * operand.stride,
          by_rows};
}

struct ComplexMatrix {
  Matrix real, imaginary;
};

ComplexMatrix read_parts(const Operand& operand, cudaDataType type, bool conjugates,
                         cudaStream_t stream) {
  Matrix both = read(as_reals(operand, type), stream);
  ComplexMatrix parts = {{operand.rows, operand.columns}, {operand.rows, operand.columns}};
  for (std::int64_t column = 0; column < operand.columns; ++column) {
    for (std::int64_t row = 0; row < operand.rows; ++row) {
      const auto part = [&](int which) {
        return operand.is_transposed ? both.at(row, 2 * column + which)
                                     : both.at(2 * row + which, column);
      };
      parts.real.at(row, column) = part(0);
      parts.imaginary.at(row, column) = conjugates ? -part(1) : part(1);
    }
  }
  return parts;
}

}  // namespace

ComplexGemm::ComplexGemm(cublasHandle_t handle, const void* alpha, const void* beta,
                         cudaDataType type)
    : part_type(type == CUDA_C_64F ? CUDA_R_64F : CUDA_R_32F) {
  for (const void* factor : {alpha, beta}) {
    factors.push_back(handle->scalar(factor, part_type));
    factors.push_back(handle->scalar(Operand{factor, part_type, 1, 1, 1}.moved(1).data, part_type));
  }
}

void ComplexGemm::run(const Operand& a, bool conjugates_a, const Operand& b, bool conjugates_b,
                      const Operand& c, cudaStream_t stream) const {
  using Complex = std::complex<double>;
  const Complex alpha(factors[0].value(stream), factors[1].value(stream));
  const Complex beta(factors[2].value(stream), factors[3].value(stream));
  const ComplexMatrix left = read_parts(a, part_type, conjugates_a, stream);
  const ComplexMatrix right = read_parts(b, part_type, conjugates_b, stream);
  const auto times = [](const Matrix& x, const Matrix& y) {
    return multiply(x, y, CUBLAS_COMPUTE_64F).values;
  };
  const auto real_real = times(left.real, right.real);
  const auto real_imaginary = times(left.real, right.imaginary);
  const auto imaginary_real = times(left.imaginary, right.real);
  const auto imaginary_imaginary = times(left.imaginary, right.imaginary);
  Matrix result =
      beta != 0.0 ? read(as_reals(c, part_type), stream) : Matrix{2 * c.rows, c.columns};
  for (std::size_t at = 0; at < real_real.size(); ++at) {
    const Complex product(real_real[at] - imaginary_imaginary[at],
                          real_imaginary[at] + imaginary_real[at]);
    const Complex sum =
        alpha * product + beta * Complex(result.values[2 * at], result.values[2 * at + 1]);
    result.values[2 * at] = sum.real();
    result.values[2 * at + 1] = sum.imag();
  }
  write(result, as_reals(c, part_type), stream);
}

}  // namespace sonde_cpu::blas
