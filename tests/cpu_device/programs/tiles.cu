// wmma, 8-bit floats, and libcu++'s barriers and pipelines.
#include <cooperative_groups.h>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cassert>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "expect.h"

namespace wmma = nvcuda::wmma;
namespace cg = cooperative_groups;

// Every matrix has lines of 32 elements, whatever part of them is used.
template <int m, int n, int k, class T, class Stored, class Sum>
__global__ void wmma_kernel(const Stored* a, const Stored* b, Sum* c) {
  wmma::fragment<wmma::matrix_a, m, n, k, T, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, m, n, k, T, wmma::col_major> right;
  wmma::fragment<wmma::matrix_b, m, n, k, T, wmma::row_major> turned;
  wmma::fragment<wmma::accumulator, m, n, k, Sum> sum, before;
  wmma::fill_fragment(sum, 1);
  wmma::load_matrix_sync(left, a, 32);
  wmma::load_matrix_sync(right, b, 32);
  wmma::load_matrix_sync(turned, b, 32);
  wmma::mma_sync(sum, left, right, sum);
  wmma::mma_sync(sum, left, turned, sum);
  wmma::load_matrix_sync(before, c, 32, wmma::mem_col_major);
  for (int i = 0; i < sum.num_elements; ++i) sum.x[i] += before.x[i];
  wmma::store_matrix_sync(c + 1024, sum, 32, wmma::mem_row_major);
}

template <int m, int n, int k, class T, class Sum, class Stored = T>
void expect_wmma() {
  Stored* a = managed<Stored>(1024);
  Stored* b = managed<Stored>(1024);
  Sum* c = managed<Sum>(2048);
  for (int i = 0; i < 1024; ++i) {
    a[i] = float(i * i % 7 - 3);
    b[i] = float(i * 3 % 11 - 5);
    c[i] = float(i % 13);
  }
  wmma_kernel<m, n, k, T><<<1, 32>>>(a, b, c);
  OK(cudaDeviceSynchronize());
  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      float sum = 1 + float(c[32 * column + row]);
      for (int i = 0; i < k; ++i)
        sum += float(a[32 * row + i]) * (float(b[32 * column + i]) + float(b[32 * i + column]));
      EXPECT(float(c[1024 + 32 * row + column]) == sum);
    }
  }
}

static_assert(sizeof(wmma::fragment<wmma::matrix_a, 8, 32, 16, half, wmma::row_major>) == 32, "");
static_assert(sizeof(wmma::fragment<wmma::matrix_b, 16, 16, 16, nv_bfloat16, wmma::row_major>) ==
                  16,
              "");
static_assert(sizeof(wmma::fragment<wmma::accumulator, 32, 8, 16, float>) == 32, "");

void matrices() {
  expect_wmma<16, 16, 16, half, float>();
  expect_wmma<8, 32, 16, half, half>();
  expect_wmma<32, 8, 16, nv_bfloat16, float>();
  expect_wmma<16, 16, 8, wmma::precision::tf32, float, float>();
  expect_wmma<8, 32, 16, signed char, int>();
  expect_wmma<8, 8, 4, double, double>();
}

// It runs on the host, where the real nvcc's build gives the same sum.
void byte_floats() {
  unsigned sum = 0;
  const auto add = [&](unsigned value) { sum = sum * 31 + value; };
  for (unsigned bits = 0; bits < 0x10000; ++bits) {
    const __half value = __half_raw{(unsigned short)bits};
    for (auto format : {__NV_E4M3, __NV_E5M2}) {
      add(__nv_cvt_halfraw_to_fp8(value, __NV_SATFINITE, format));
      add(__nv_cvt_float_to_fp8(float(value) * 1.0001f, __NV_NOSAT, format));
      add(__nv_cvt_fp8x2_to_halfraw2(bits, format).y);
    }
    const __nv_fp8x4_e4m3 four(make_float4(bits, 1, -0.3f, bits * 1e-6f));
    add(four.__x + int(float4(four).x) + int(__nv_fp8_e5m2(bits)));
  }
  EXPECT(sum == 4126900761u);
}

__global__ void barrier_kernel(const int* in, int* out) {
  __shared__ alignas(16) int tile[64];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const auto block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&barrier, block.size());
  block.sync();
  for (int round = 0; round < 4; ++round) {
    cuda::memcpy_async(block, tile, in + 64 * round, cuda::aligned_size_t<16>(sizeof tile),
                       barrier);
    barrier.arrive_and_wait();
    out[64 * round + threadIdx.x] = tile[63 - threadIdx.x];
    barrier.wait(barrier.arrive());
  }
  if (threadIdx.x % 2 == 0) return barrier.arrive_and_drop();
  barrier.arrive_and_wait();
  barrier.arrive_and_wait();
}

__global__ void shared_pipeline_kernel(const int* in, int* out) {
  __shared__ int tiles[2][64];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const bool produces = threadIdx.x >= 32;
  auto pipeline =
      cuda::make_pipeline(cg::this_thread_block(), &state,
                          produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  for (int round = 0, first = 2 * (threadIdx.x % 32); round < 4; ++round) {
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&tiles[round % 2][first], in + 64 * round + first, 8, pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      for (int i = first; i < first + 2; ++i) out[64 * round + i] = tiles[round % 2][63 - i];
      pipeline.consumer_release();
    }
  }
}

__global__ void own_pipeline_kernel(const int* in, int* out) {
  __shared__ int tiles[4][64];
  const int t = threadIdx.x;
  auto pipeline = cuda::make_pipeline();
  for (int round = 0; round < 3; ++round) {
    pipeline.producer_acquire();
    cuda::memcpy_async(&tiles[round][t], in + 64 * round + t, sizeof(int), pipeline);
    pipeline.producer_commit();
  }
  for (int round = 0; round < 4; ++round) {
    if (round < 3) {
      pipeline.consumer_wait();
    } else {
      __pipeline_memcpy_async(&tiles[3][t], in + 192 + t, 4);
      __pipeline_commit();
      __pipeline_wait_prior(0);
    }
    __syncthreads();
    out[64 * round + t] = tiles[round][63 - t];
  }
}

void pipelines() {
  for (auto kernel : {barrier_kernel, shared_pipeline_kernel, own_pipeline_kernel}) {
    int* in = managed<int>(256);
    int* out = managed<int>(256);
    for (int i = 0; i < 256; ++i) in[i] = i;
    kernel<<<1, 64>>>(in, out);
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 256; ++i) EXPECT(out[i] == (i ^ 63));
  }
}

int main(int count, char** arguments) {
  return run_cases(count, arguments, {CASE(matrices), CASE(byte_floats), CASE(pipelines)});
}
