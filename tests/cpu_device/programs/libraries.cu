// cuBLAS and cuBLASLt against plain loops, and cuRAND's generators.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <curand_kernel.h>

#include <cassert>
#include <utility>

#include "expect.h"

#define BLAS(...) EXPECT((__VA_ARGS__) == CUBLAS_STATUS_SUCCESS)

constexpr int m = 5, n = 4, k = 3, stride = 8, step = 64;

template <class T>
T* filled(int seed) {
  T* values = managed<T>(2 * step);
  for (int i = 0; i < 2 * step; ++i) values[i] = float((i * i + seed * i) % 9 - 4);
  return values;
}

template <class T>
double product_at(const T* a, bool turns_a, const T* b, bool turns_b, int row, int column) {
  double sum = 0;
  for (int i = 0; i < k; ++i) {
    sum += float(a[turns_a ? row * stride + i : i * stride + row]) *
           float(b[turns_b ? i * stride + column : column * stride + i]);
  }
  return sum;
}

// `call` computes c = 2 * a * b - c for `batches` matrices.
template <class T, class Sum, class Call>
void expect_gemm(int batches, Call call) {
  for (int turns = 0; turns < 4; ++turns) {
    T *a = filled<T>(1), *b = filled<T>(2);
    Sum *c = filled<Sum>(3), *before = filled<Sum>(3);
    BLAS(call(cublasOperation_t(turns % 2), cublasOperation_t(turns / 2), a, b, c));
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 2 * step; ++i) {
      const int first = i / step * step, row = i % stride, column = i % step / stride;
      double wanted = float(before[i]);
      if (i / step < batches && row < m && column < n)
        wanted = 2 * product_at(a + first, turns % 2, b + first, turns / 2, row, column) - wanted;
      EXPECT(float(c[i]) == wanted);
    }
  }
}

void gemms() {
  cublasHandle_t handle;
  BLAS(cublasCreate(&handle));
  const float alpha = 2, beta = -1;
  const double wide[] = {2, -1};
  const half halves[] = {2, -1};
  const int whole[] = {2, -1};
  expect_gemm<float, float>(1, [&](auto x, auto y, auto a, auto b, auto c) {
    return cublasSgemm(handle, x, y, m, n, k, &alpha, a, stride, b, stride, &beta, c, stride);
  });
  expect_gemm<half, half>(2, [&](auto x, auto y, auto a, auto b, auto c) {
    return cublasHgemmStridedBatched(handle, x, y, m, n, k, halves, a, stride, step, b, stride,
                                     step, halves + 1, c, stride, step, 2);
  });
  expect_gemm<double, double>(2, [&](auto x, auto y, auto a, auto b, auto c) {
    double** lists = managed<double*>(6);
    for (int i = 0; i < 6; ++i) lists[i] = (i < 2 ? a : i < 4 ? b : c) + i % 2 * step;
    return cublasDgemmBatched(handle, x, y, m, n, k, wide, lists, stride, lists + 2, stride,
                              wide + 1, lists + 4, stride, 2);
  });
  expect_gemm<nv_bfloat16, float>(1, [&](auto x, auto y, auto a, auto b, auto c) {
    return cublasGemmEx(handle, x, y, m, n, k, &alpha, a, CUDA_R_16BF, stride, b, CUDA_R_16BF,
                        stride, &beta, c, CUDA_R_32F, stride, CUDA_R_32F, CUBLAS_GEMM_DEFAULT);
  });
  expect_gemm<signed char, int>(1, [&](auto x, auto y, auto a, auto b, auto c) {
    return cublasGemmEx(handle, x, y, m, n, k, whole, a, CUDA_R_8I, stride, b, CUDA_R_8I, stride,
                        whole + 1, c, CUDA_R_32I, stride, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
  });

  float *a = filled<float>(1), *x = filled<float>(2), *y = managed<float>(2 * m), zero = 0, dot;
  y[2] = NAN;
  BLAS(cublasSgemv(handle, CUBLAS_OP_T, k, m, &alpha, a, stride, x, 1, &zero, y, 2));
  BLAS(cublasSaxpy(handle, 1, &beta, x + 1, 1, y + 2, 1));
  BLAS(cublasSdot(handle, k, a, stride, x, 1, &dot));
  EXPECT(y[2] == 2 * product_at(a, true, x, false, 1, 0) - x[1] && y[3] == 0);
  EXPECT(dot == product_at(a, false, x, false, 0, 0));
  float *signs = managed<float>(3), *outer = managed<float>(6), sum;
  int greatest, least;
  signs[0] = 2, signs[1] = -7, signs[2] = 1, outer[5] = 100;
  BLAS(cublasSasum(handle, 3, signs, 1, &sum));
  BLAS(cublasIsamax(handle, 3, signs, 1, &greatest));
  BLAS(cublasIsamin(handle, 2, signs, 2, &least));
  BLAS(cublasSger(handle, 3, 2, &alpha, signs, 1, signs, 1, outer, 3));
  EXPECT(sum == 10 && greatest == 2 && least == 2 && outer[1] == -28 && outer[5] == 86);
  EXPECT(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &alpha, a, m - 1, x, k, &beta, y,
                     m) == CUBLAS_STATUS_INVALID_VALUE);
  BLAS(cublasDestroy(handle));
}

double gelu(double x) {
  return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}

void epilogues() {
  float *a = filled<float>(1), *b = filled<float>(2), *bias = filled<float>(4);
  float *d = managed<float>(m * n), *kept = managed<float>(stride * n);
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t product;
  cublasLtMatrixLayout_t a_layout, b_layout, d_layout;
  BLAS(cublasLtCreate(&handle));
  BLAS(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  BLAS(cublasLtMatrixLayoutCreate(&a_layout, CUDA_R_32F, k, m, stride));
  BLAS(cublasLtMatrixLayoutCreate(&b_layout, CUDA_R_32F, k, n, stride));
  BLAS(cublasLtMatrixLayoutCreate(&d_layout, CUDA_R_32F, m, n, m));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    BLAS(cublasLtMatmulDescSetAttribute(product, attribute, &value, sizeof value));
  };
  const auto run = [&](cublasLtEpilogue_t epilogue) {
    const float alpha = 0.125, beta = 0;
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
    BLAS(cublasLtMatmul(handle, product, &alpha, a, a_layout, b, b_layout, &beta, d, d_layout, d,
                        d_layout, nullptr, nullptr, 0, 0));
    OK(cudaDeviceSynchronize());
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, kept);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, int64_t(stride));
  const auto plain = [&](int i) { return product_at(a, true, b, false, i % m, i / m) / 8; };

  run(CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
  for (int i = 0; i < m * n; ++i) EXPECT(fabs(d[i] - gelu(plain(i) + bias[i % m])) < 1e-5);
  run(CUBLASLT_EPILOGUE_DGELU);
  for (int i = 0; i < m * n; ++i) {
    const double x = plain(i) + bias[i % m];
    EXPECT(fabs(d[i] - plain(i) * (gelu(x + 1e-6) - gelu(x - 1e-6)) / 2e-6) < 1e-5);
  }
  run(CUBLASLT_EPILOGUE_BGRADB);
  EXPECT(d[7] == plain(7) && bias[1] == b[stride] + b[stride + 1] + b[stride + 2]);
}

// The numbers are those that cuRAND 10.4's own headers give on the host.
template <class State>
__global__ void random_kernel(unsigned word, float uniform, float normal, double fine) {
  State state;
  curand_init(0x123456789abcULL, 1000003, 77, &state);
  assert(curand(&state) == word && fabsf(curand_uniform(&state) - uniform) < 1e-7f);
  curand_normal(&state);
  assert(fabsf(curand_normal(&state) - normal) < 1e-5f);
  assert(fabs(curand_uniform_double(&state) + curand_normal_double(&state) - fine) < 1e-12);
}

__global__ void poisson_kernel() {
  curandState state;
  curand_init(1, 0, 0, &state);
  assert(curand_poisson(&state, 3) == 3 && curand_poisson(&state, 50) == 50);
  for (const double mean : {100, 5000}) {
    double sum = 0, squares = 0;
    for (int i = 0; i < 400; ++i) {
      const double offset = curand_poisson(&state, mean) - mean;
      sum += offset, squares += offset * offset;
    }
    assert(fabs(sum / 400) < sqrt(mean) / 5 && fabs(squares / 400 / mean - 1) < 0.25);
  }
}

void generators() {
  random_kernel<curandState>
      <<<1, 1>>>(288248772u, 0.804651916f, -0.00669045653f, 2.6784012735993632);
  static_assert(sizeof(curandState) == 48, "");
  random_kernel<curandStatePhilox4_32_10_t>
      <<<1, 1>>>(4104471617u, 0.642437637f, -0.94544971f, -0.11454601224307825);
  static_assert(sizeof(curandStatePhilox4_32_10_t) == 64, "");
  random_kernel<curandStateMRG32k3a>
      <<<1, 1>>>(2256095517u, 0.461852521f, 0.0281856563f, 0.3259285414084675);
  poisson_kernel<<<1, 1>>>();
}

// The numbers are those of cuRAND 10.4's own generators for the host.
void expect_generator(curandRngType_t kind, unsigned long long offset, unsigned word,
                      float normal) {
  constexpr int count = 10000;
  unsigned* words = managed<unsigned>(count);
  float* reals = managed<float>(count);
  curandGenerator_t generator;
  EXPECT(!curandCreateGenerator(&generator, kind) &&
         !curandSetPseudoRandomGeneratorSeed(generator, 7));
  EXPECT(!curandSetGeneratorOffset(generator, offset) && !curandGenerate(generator, words, count));
  EXPECT(words[count - 1] == word && !curandSetGeneratorOffset(generator, 0));
  EXPECT(curandGenerateNormal(generator, reals, 3, 0, 1) == CURAND_STATUS_LENGTH_NOT_MULTIPLE);
  EXPECT(!curandGenerateNormal(generator, reals, count, 1, 2));
  EXPECT(fabsf(reals[count - 1] - normal) < 1e-4f && !curandDestroyGenerator(generator));
}

void host_generator() {
  expect_generator(CURAND_RNG_PSEUDO_DEFAULT, 300001, 1627163385, 1.2300f);
  expect_generator(CURAND_RNG_PSEUDO_PHILOX4_32_10, 5, 1824249090, 1.9823f);
  expect_generator(CURAND_RNG_PSEUDO_MRG32K3A, 5, 3431119512, 1.0879f);
}

void complex_products() {
  cublasHandle_t handle;
  BLAS(cublasCreate(&handle));
  cuComplex *a = (cuComplex*)filled<float>(1), *b = (cuComplex*)filled<float>(2);
  cuComplex *c = (cuComplex*)filled<float>(3), *before = (cuComplex*)filled<float>(3);
  const cuComplex alpha = {1, 2}, beta = {0, -1};
  BLAS(cublasCgemm(handle, CUBLAS_OP_C, CUBLAS_OP_N, m, n, k, &alpha, a, stride, b, stride, &beta,
                   c, stride));
  for (int row = 0; row < m; ++row) {
    for (int column = 0, at = row; column < n; ++column, at += stride) {
      cuComplex sum = {};
      for (int i = 0; i < k; ++i)
        sum = cuCfmaf(cuConjf(a[row * stride + i]), b[column * stride + i], sum);
      sum = cuCfmaf(alpha, sum, cuCmulf(beta, before[at]));
      EXPECT(c[at].x == sum.x && c[at].y == sum.y);
    }
  }
}

void triangles() {
  cublasHandle_t handle;
  BLAS(cublasCreate(&handle));
  const float one = 1, zero = 0;
  float *a = filled<float>(1), *before = filled<float>(2);
  for (int i = 0; i < m; ++i) a[i * stride + i] = 2;
  for (int form = 0; form < 16; ++form) {
    const bool is_right = form & 1, is_upper = form & 2, turns = form & 4, is_unit = form & 8;
    const auto triangle = [&](int row, int column) {
      if (turns) std::swap(row, column);
      return row == column && is_unit                      ? 1
             : row == column || (row < column) == is_upper ? a[column * stride + row]
                                                           : 0;
    };
    float* x = filled<float>(2);
    BLAS(cublasStrsm(handle, cublasSideMode_t(is_right), cublasFillMode_t(is_upper),
                     cublasOperation_t(turns), cublasDiagType_t(is_unit), m, n, &one, a, stride, x,
                     stride));
    OK(cudaDeviceSynchronize());
    for (int at = 0; at < m * n; ++at) {
      const int row = at % m, column = at / m;
      float sum = 0;
      for (int i = 0; i < (is_right ? n : m); ++i)
        sum += is_right ? x[i * stride + row] * triangle(i, column)
                        : triangle(row, i) * x[column * stride + i];
      EXPECT(sum == before[column * stride + row]);
    }
  }
  float* c = filled<float>(2);
  BLAS(cublasSsyrk(handle, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, m, k, &one, a, stride, &zero, c,
                   stride));
  EXPECT(c[stride + 3] == product_at(a, false, a, true, 3, 1) && c[stride] == before[stride]);
  BLAS(cublasSdgmm(handle, CUBLAS_SIDE_RIGHT, m, n, a, stride, before, 1, c, stride));
  BLAS(cublasSswap(handle, 2, c + 2 * stride, 1, c, 2));
  EXPECT(c[2] == a[2 * stride + 1] * before[2] && c[2 * stride] == a[0] * before[0]);
}

int main(int count, char** arguments) {
  return run_cases(count, arguments,
                   {CASE(gemms), CASE(complex_products), CASE(triangles), CASE(epilogues),
                    CASE(generators), CASE(host_generator)});
}
