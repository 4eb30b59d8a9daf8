#include <cmath>
#include <cstring>
#include <map>
#include <numbers>

#include "cublasLt.h"
#include "libraries/matrices.h"

using namespace sonde_cpu::blas;

namespace {

// Each attribute is a number or a pointer, and 0 until it is set.
struct Attributes {
  std::map<int, std::int64_t> values;

  template <class T = std::int64_t>
  [[nodiscard]] T get(int attribute) const {
    const auto found = values.find(attribute);
    const std::int64_t bits = found != values.end() ? found->second : 0;
    T value;
    std::memcpy(&value, &bits, sizeof value);  // NOLINT(bugprone-sizeof-expression)
    return value;
  }
};

}  // namespace

struct cublasLtContext {};
struct cublasLtMatmulDescOpaque_t : Attributes {};
struct cublasLtMatrixLayoutOpaque_t : Attributes {};
struct cublasLtMatmulPreferenceOpaque_t : Attributes {};

namespace {

template <class T>
cublasStatus_t create(T** made, T value) {
  return status_of([&] {
    require(made != nullptr);
    *made = new T(std::move(value));
  });
}

Operand laid_out(const void* data, const Attributes* layout, bool is_transposed = false) {
  require(layout != nullptr);
  const auto order = layout->get<int>(CUBLASLT_MATRIX_LAYOUT_ORDER);
  require(order == CUBLASLT_ORDER_COL || order == CUBLASLT_ORDER_ROW, CUBLAS_STATUS_NOT_SUPPORTED);
  Operand operand = {data,
                     layout->get<cudaDataType>(CUBLASLT_MATRIX_LAYOUT_TYPE),
                     layout->get(CUBLASLT_MATRIX_LAYOUT_ROWS),
                     layout->get(CUBLASLT_MATRIX_LAYOUT_COLS),
                     layout->get(CUBLASLT_MATRIX_LAYOUT_LD),
                     is_transposed != (order == CUBLASLT_ORDER_ROW)};
  if (is_transposed) std::swap(operand.rows, operand.columns);
  operand.validate();
  return operand;
}

// The approximation by tanh, which is cuBLASLt's.
constexpr double gelu_scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double gelu_cubic = 0.044715;

double gelu_gate(double x) {
  return std::tanh(gelu_scale * (x + gelu_cubic * x * x * x));
}
double gelu_slope(double x) {
  const double gate = gelu_gate(x);
  return (1 + gate + x * (1 - gate * gate) * gelu_scale * (1 + 3 * gelu_cubic * x * x)) / 2;
}

Matrix sums_of(Matrix matrix, bool of_rows) {
  Matrix sums = {of_rows ? matrix.rows : matrix.columns, 1};
  for (std::int64_t column = 0; column < matrix.columns; ++column) {
    for (std::int64_t row = 0; row < matrix.rows; ++row)
      sums.values[of_rows ? row : column] += matrix.at(row, column);
  }
  return sums;
}

// One product of a batch.
struct Matmul {
  Attributes description;
  Scalar alpha, beta;
  Operand a, b, c, d;
  std::int64_t index;

  [[nodiscard]] bool has(cublasLtEpilogue_t part) const {
    return (description.get<int>(CUBLASLT_MATMUL_DESC_EPILOGUE) & part) == part;
  }

  [[nodiscard]] Operand bias(std::int64_t length) const {
    auto type = description.get<int>(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
    const bool is_fp8 = a.type == CUDA_R_8F_E4M3 || a.type == CUDA_R_8F_E5M2;
    if (type < 0) type = is_fp8 && d.type != CUDA_R_16F ? CUDA_R_16BF : d.type;
    const Operand first = {description.get<void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER),
                           static_cast<cudaDataType>(type), length, 1, length};
    require(first.data != nullptr);
    return first.moved(index * description.get(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE));
  }

  [[nodiscard]] Operand auxiliary() const {
    const Operand first = {description.get<void*>(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER),
                           d.type, d.rows, d.columns,
                           description.get(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD)};
    first.validate();
    return first.moved(index * description.get(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE));
  }

  void finish(Matrix& result, cudaStream_t stream) const {
    if (has(CUBLASLT_EPILOGUE_BIAS)) {
      const Matrix added = read(bias(d.rows), stream);
      for (std::size_t at = 0; at < result.values.size(); ++at)
        result.values[at] += added.values[at % d.rows];
    }
    if (has(CUBLASLT_EPILOGUE_GELU_AUX)) write(result, auxiliary(), stream);
    if (has(CUBLASLT_EPILOGUE_GELU)) {
      for (double& value : result.values) value *= (1 + gelu_gate(value)) / 2;
    } else if (has(CUBLASLT_EPILOGUE_RELU)) {
      for (double& value : result.values) value = std::max(value, 0.0);
    } else if (has(CUBLASLT_EPILOGUE_DGELU)) {
      const Matrix inputs = read(auxiliary(), stream);
      for (std::size_t at = 0; at < result.values.size(); ++at)
        result.values[at] *= gelu_slope(inputs.values[at]);
    }
    if (has(CUBLASLT_EPILOGUE_DGELU_BGRAD)) write(sums_of(result, true), bias(d.rows), stream);
  }

  void operator()(cudaStream_t stream) const {
    const Matrix left = read(a, stream);
    const Matrix right = read(b, stream);
    double factor = alpha.value(stream);
    for (const int scale :
         {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER}) {
      if (const void* address = description.get<void*>(scale))
        factor *= Scalar(address, CUDA_R_32F, true).value(stream);
    }
    Matrix result = multiply(
        left, right, description.get<cublasComputeType_t>(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE));
    scale_and_add(factor, result, beta.value(stream), c, stream);
    finish(result, stream);
    if (has(CUBLASLT_EPILOGUE_BGRADA)) write(sums_of(left, true), bias(d.rows), stream);
    if (has(CUBLASLT_EPILOGUE_BGRADB)) write(sums_of(right, false), bias(d.columns), stream);
    write(result, d, stream);
  }
};

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return create(handle, {});
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}
size_t cublasLtGetVersion() {
  return CUBLAS_VERSION;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* made, cublasComputeType_t compute,
                                        cudaDataType scale_type) {
  return create(made, {{{{CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, compute},
                         {CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale_type},
                         {CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT},
                         {CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, -1}}}});
}
cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* made, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t stride) {
  return create(made, {{{{CUBLASLT_MATRIX_LAYOUT_TYPE, type},
                         {CUBLASLT_MATRIX_LAYOUT_ROWS, rows},
                         {CUBLASLT_MATRIX_LAYOUT_COLS, columns},
                         {CUBLASLT_MATRIX_LAYOUT_LD, stride},
                         {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1}}}});
}
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) {
  return create(made, {});
}

#define SONDE_CPU_OBJECT(name, Attribute)                                                    \
  cublasStatus_t name##Destroy(name##_t object) {                                            \
    delete object;                                                                           \
    return CUBLAS_STATUS_SUCCESS;                                                            \
  }                                                                                          \
  cublasStatus_t name##SetAttribute(name##_t object, Attribute attribute, const void* value, \
                                    size_t size) {                                           \
    return status_of([&] {                                                                   \
      require(object != nullptr && value != nullptr && size - 1 < sizeof(std::int64_t));     \
      std::memcpy(&(object->values[attribute] = 0), value, size);                            \
    });                                                                                      \
  }                                                                                          \
  cublasStatus_t name##GetAttribute(name##_t object, Attribute attribute, void* value,       \
                                    size_t size, size_t* written) {                          \
    return status_of([&] {                                                                   \
      require(object != nullptr && value != nullptr && size - 1 < sizeof(std::int64_t));     \
      std::memcpy(value, &object->values[attribute], size);                                  \
      if (written != nullptr) *written = size;                                               \
    });                                                                                      \
  }
SONDE_CPU_CUBLASLT_OBJECTS(SONDE_CPU_OBJECT)

// There is one algorithm, and it needs no workspace.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/,
                                              cublasLtMatmulDesc_t product,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t /*preference*/, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  return status_of([&] {
    require(product != nullptr && wanted > 0 && results != nullptr && found != nullptr);
    for (const Attributes* layout : {a, b, c, d}) laid_out(nullptr, layout);
    *results = {.state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
    *found = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* /*algorithm*/, void* /*workspace*/,
                              size_t /*workspace_size*/, cudaStream_t stream) {
  return status_of([&] {
    require(handle != nullptr, CUBLAS_STATUS_NOT_INITIALIZED);
    require(product != nullptr);
    const auto scale = product->get<cudaDataType>(CUBLASLT_MATMUL_DESC_SCALE_TYPE);
    const bool is_on_device = product->get(CUBLASLT_MATMUL_DESC_POINTER_MODE) != 0;
    Matmul one = {*product,
                  {alpha, scale, is_on_device},
                  {beta, scale, is_on_device},
                  laid_out(a, a_layout, product->get(CUBLASLT_MATMUL_DESC_TRANSA) != 0),
                  laid_out(b, b_layout, product->get(CUBLASLT_MATMUL_DESC_TRANSB) != 0),
                  laid_out(c, c_layout),
                  laid_out(d, d_layout),
                  0};
    require(one.a.columns == one.b.rows && one.a.rows == one.d.rows &&
            one.b.columns == one.d.columns && one.c.rows == one.d.rows &&
            one.c.columns == one.d.columns);
    for (; one.index < d_layout->get(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT); ++one.index) {
      submit(stream, one);
      for (const auto& [operand, layout] : {std::pair(&one.a, a_layout),
                                            {&one.b, b_layout},
                                            {&one.c, c_layout},
                                            {&one.d, d_layout}})
        *operand = operand->moved(layout->get(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET));
    }
  });
}
