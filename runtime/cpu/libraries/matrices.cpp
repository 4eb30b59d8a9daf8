#include "libraries/matrices.h"

#include <dlfcn.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "api/capture.h"
#include "ptx/types.h"

namespace sonde_cpu::blas {
namespace {

ptx::Type element_type(cudaDataType type) {
  switch (type) {
    case CUDA_R_32F:
      return ptx::t_f32;
    case CUDA_R_64F:
      return ptx::t_f64;
    case CUDA_R_16F:
      return ptx::t_f16;
    case CUDA_R_16BF:
      return ptx::t_bf16;
    case CUDA_R_8F_E4M3:
      return ptx::t_e4m3;
    case CUDA_R_8F_E5M2:
      return ptx::t_e5m2;
    case CUDA_R_8I:
      return ptx::t_s8;
    case CUDA_R_8U:
      return ptx::t_u8;
    case CUDA_R_32I:
      return ptx::t_s32;
    default:
      std::fprintf(stderr, "sonde: cuBLAS on the CPU device has no matrices of cudaDataType %d.\n",
                   static_cast<int>(type));
      throw Failure{CUBLAS_STATUS_NOT_SUPPORTED};
  }
}

std::int64_t size_of(cudaDataType type) {
  if (type == CUDA_C_32F || type == CUDA_C_64F) return type == CUDA_C_32F ? 8 : 16;
  return ptx::width_of(element_type(type)) / 8;
}

double decode(const void* bytes, ptx::Type type, std::size_t size) {
  if (type == ptx::t_f32) return *static_cast<const float*>(bytes);
  ptx::Bits bits = 0;
  std::memcpy(&bits, bytes, size);
  return is_real(type) ? real_of(bits, type) : static_cast<double>(integer_of(bits, type));
}

// The operand's elements as they lie in memory, without its gaps.
class Packed {
 public:
  explicit Packed(const Operand& operand)
      : operand_(operand),
        size_(size_of(operand.type)),
        line_(size_ * (operand.is_transposed ? operand.columns : operand.rows)),
        bytes_(size_ * operand.rows * operand.columns) {}

  template <class Visit>
  void each(Visit visit) {
    for (std::int64_t column = 0; column < operand_.columns; ++column) {
      for (std::int64_t row = 0; row < operand_.rows; ++row) {
        visit(column * operand_.rows + row,
              &bytes_[operand_.is_transposed ? row * line_ + column * size_
                                             : column * line_ + row * size_],
              size_);
      }
    }
  }

  void copy(bool is_inwards, cudaStream_t stream) {
    if (bytes_.empty()) return;
    void* const outside = const_cast<void*>(operand_.data);
    const std::size_t pitch = operand_.stride * size_;
    const std::size_t lines = bytes_.size() / line_;
    const cudaError_t error = is_inwards
                                  ? cudaMemcpy2DAsync(bytes_.data(), line_, outside, pitch, line_,
                                                      lines, cudaMemcpyDefault, stream)
                                  : cudaMemcpy2DAsync(outside, pitch, bytes_.data(), line_, line_,
                                                      lines, cudaMemcpyDefault, stream);
    if (error == cudaErrorInvalidValue) {
      std::fprintf(stderr,
                   "sonde: a matrix for cuBLAS, of %zu lines of %ld bytes that are %zu bytes apart "
                   "from %p, lies outside its allocation. Check its sizes and leading dimension.\n",
                   lines, line_, pitch, outside);
    }
    require(error == cudaSuccess, CUBLAS_STATUS_EXECUTION_FAILED);
  }

 private:
  const Operand& operand_;
  std::int64_t size_;
  std::int64_t line_;
  std::vector<char> bytes_;
};

// Loaded when it is first needed, since most programs never call cuBLAS.
void* blas_function(const char* name) {
  static void* const library = dlopen("libblas.so.3", RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function != nullptr) return function;
  std::fputs(
      "sonde: cuBLAS on the CPU device needs libblas.so.3. Install a BLAS, such as Debian's "
      "libopenblas0.\n",
      stderr);
  throw Failure{CUBLAS_STATUS_NOT_INITIALIZED};
}

template <class T>
Matrix multiply_with(const char* name, const Matrix& a, const Matrix& b) {
  using Size = const int*;
  using Gemm = void(const char*, const char*, Size, Size, Size, const T*, const T*, Size, const T*,
                    Size, const T*, T*, Size, std::size_t, std::size_t);
  Matrix result = {a.rows, b.columns};
  if (a.values.empty() || b.values.empty()) return result;
  const std::vector<T> left(a.values.begin(), a.values.end());
  const std::vector<T> right(b.values.begin(), b.values.end());
  std::vector<T> product(result.values.size());
  const auto m = static_cast<int>(a.rows);
  const auto n = static_cast<int>(b.columns);
  const auto k = static_cast<int>(a.columns);
  const T one = 1;
  const T zero = 0;
  reinterpret_cast<Gemm*>(blas_function(name))("N", "N", &m, &n, &k, &one, left.data(), &m,
                                               right.data(), &k, &zero, product.data(), &m, 1, 1);
  std::ranges::copy(product, result.values.begin());
  return result;
}

}  // namespace

void require(bool condition, cublasStatus_t otherwise) {
  if (!condition) throw Failure{otherwise};
}

void Operand::validate() const {
  require(rows >= 0 && columns >= 0 && rows <= INT_MAX && columns <= INT_MAX &&
          stride >= std::max<std::int64_t>(is_transposed ? columns : rows, 1));
  size_of(type);
}

Operand Operand::moved(std::int64_t elements) const {
  Operand other = *this;
  if (elements != 0) other.data = static_cast<const char*>(data) + elements * size_of(type);
  return other;
}

Matrix read(const Operand& operand, cudaStream_t stream) {
  const ptx::Type type = element_type(operand.type);
  Packed packed(operand);
  packed.copy(true, stream);
  Matrix matrix = {operand.rows, operand.columns};
  packed.each([&](std::int64_t index, const char* bytes, std::size_t size) {
    matrix.values[index] = decode(bytes, type, size);
  });
  return matrix;
}

void write(const Matrix& matrix, const Operand& operand, cudaStream_t stream) {
  const ptx::Type type = element_type(operand.type);
  Packed packed(operand);
  packed.each([&](std::int64_t index, char* bytes, std::size_t size) {
    const double value = matrix.values[index];
    const ptx::Bits bits = is_real(type)
                               ? bits_of_real(value, type, FE_TONEAREST)
                               : static_cast<ptx::Bits>(clamped(std::llrint(value), type));
    std::memcpy(bytes, &bits, size);
  });
  packed.copy(false, stream);
}

Scalar::Scalar(const void* address, cudaDataType type, bool is_on_device)
    : operand_{is_on_device ? address : nullptr, type, 1, 1, 1} {
  require(address != nullptr);
  if (!is_on_device) value_ = decode(address, element_type(type), size_of(type));
}

double Scalar::value(cudaStream_t stream) const {
  return operand_.data != nullptr ? read(operand_, stream).values[0] : value_;
}

cudaDataType scale_type(cublasComputeType_t compute) {
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return CUDA_R_16F;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
      return CUDA_R_64F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return CUDA_R_32I;
    default:
      return CUDA_R_32F;
  }
}

Matrix multiply(const Matrix& a, const Matrix& b, cublasComputeType_t compute) {
  const bool is_wide = scale_type(compute) == CUDA_R_64F || scale_type(compute) == CUDA_R_32I;
  return is_wide ? multiply_with<double>("dgemm_", a, b) : multiply_with<float>("sgemm_", a, b);
}

void scale_and_add(double alpha, Matrix& sum, double beta, const Operand& other,
                   cudaStream_t stream) {
  for (double& value : sum.values) value = alpha == 0 ? 0 : alpha * value;
  if (beta == 0) return;
  const Matrix added = read(other, stream);
  for (std::size_t at = 0; at < sum.values.size(); ++at) sum.values[at] += beta * added.values[at];
}

void submit(cudaStream_t stream, const std::function<void(cudaStream_t)>& work) {
  if (!is_capturing(stream)) return work(stream);
  const auto replay = [work](cudaStream_t later) {
    const bool is_done = status_of([&] { work(later); }) == CUBLAS_STATUS_SUCCESS;
    return is_done ? cudaSuccess : cudaErrorLaunchFailure;
  };
  GraphNode node(cudaGraphNodeTypeKernel, replay);
  node.name = "cuBLAS";
  require(capture(stream, node) == cudaSuccess, CUBLAS_STATUS_EXECUTION_FAILED);
}

}  // namespace sonde_cpu::blas
