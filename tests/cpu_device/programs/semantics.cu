// Results that CUDA defines and x86 gives otherwise. The expected values are the PTX ISA's.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cassert>
#include <cstdint>
#include <limits>

#include "expect.h"

template <class To, class From>
__global__ void convert_kernel(To* to, const From* from) {
  to[threadIdx.x] = from[threadIdx.x];
}

// `Wide` is the type that cvt converts to. A narrower one is its low bits.
template <class To, class Wide, class From>
void expect_saturation() {
  const From inputs[] = {0,      -0.5,   1.9,  -1,     -300,  300,  7e4,      0x1p31,    3e9, -3e9,
                         0x1p32, 0x1p63, 1e19, 0x1p64, -1e19, 1e30, INFINITY, -INFINITY, NAN};
  constexpr int count = sizeof inputs / sizeof *inputs;
  From* from = managed<From>(count);
  To* to = managed<To>(count);
  memcpy(from, inputs, sizeof inputs);
  convert_kernel<<<1, count>>>(to, from);
  OK(cudaDeviceSynchronize());
  using Limits = std::numeric_limits<Wide>;
  for (int i = 0; i < count; ++i) {
    const long double exact = inputs[i];
    Wide wanted = sizeof(From) == 8 || sizeof(Wide) == 8 ? Wide(1ULL << (8 * sizeof(Wide) - 1)) : 0;
    if (!isnan(exact)) wanted = Wide(fminl(fmaxl(truncl(exact), Limits::min()), Limits::max()));
    EXPECT(to[i] == To(wanted));
  }
}

template <class From>
void expect_saturation_from() {
  expect_saturation<int, int, From>();
  expect_saturation<unsigned, unsigned, From>();
  expect_saturation<int64_t, int64_t, From>();
  expect_saturation<uint64_t, uint64_t, From>();
  expect_saturation<short, int, From>();
  expect_saturation<unsigned char, unsigned, From>();
}

__host__ __device__ unsigned to_unsigned(float value) {
  return static_cast<unsigned>(value);
}

__global__ void casts_kernel(float big, float negative, float nan) {
  assert((long long)(int)big + (int)(-2 * big) == -1);
  assert(to_unsigned(negative) == 0);
  assert((int)(long long)negative == -1);
  assert(__float2int_rn(nan) == 0 && __float2ll_rn(nan) == INT64_MIN);
  assert(__double2int_rn(nan) == INT_MIN && __half2int_rn(__float2half(nan)) == 0);
}

void conversions() {
  expect_saturation_from<float>();
  expect_saturation_from<double>();
  casts_kernel<<<1, 2>>>(3e9f, -1, NAN);
  volatile float negative = -1;
  EXPECT(to_unsigned(negative) == UINT_MAX);
}

template <class T>
struct Box {
  T value;
};
struct Bits {
  unsigned field : 5;
  __device__ int operator<<(int count) const { return count + 100; }
  __device__ void operator>>=(int count) { field = count; }
};
enum Count { two = 2 };

template <int n>
__global__ void shift_kernel(int width, long long wide) {
  assert((1u << width) - 1 == UINT_MAX && 5u >> width == 0 && -5 >> width == -1);
  assert(1 << width + 1 == 0 && 1 << -width == 0 && 1u << (width & 31) == 1);
  assert(1LL << width == 0x100000000 && 1LL << wide == 0 && -1LL >> wide == -1);
  assert((char)1 << width - 24 == 256 && 1 << two << two == 16 && n < 64 >> two);
  unsigned all = ~0u, again = all;
  all <<= width;
  again >>= width - 1;
  assert(all == 0 && again == 1);

  Box<Box<int>> box = {{1 << n}};
  Box<Box<char[1 << n]>> sized;
  static_assert(sizeof sized == 8 && (16 >> n) == 2, "still constants");
  Bits bits = {3};
  assert(bits << n == 103 && bits.field << width == 0 && box.value.value >> n == 1);
  bits >>= n + 1;
  bits.field <<= n - 1;
  assert(bits.field == 16);
}

void shifts() {
  shift_kernel<3><<<1, 1>>>(32, 64);
}

template <class T>
__host__ __device__ T multiply_add(T a, T b, T c) {
  return a * b + c;
}

// The square of 1 + e has a last term, e * e, that only a fused operation keeps.
template <class T>
__global__ void fused_kernel(T* out, const T* in) {
  out[0] = in[0] * in[1] + in[2];
  out[1] = in[3] * in[4] - in[5];
  out[2] = in[8] - in[6] * in[7];
  T sum = in[11];
  sum += in[9] * in[10];
  out[3] = sum;
  out[4] = multiply_add(in[12], in[13], in[14]);
  out[5] = in[15] * in[16] + in[17] * in[18];
}

template <class T>
void expect_fusion(T e) {
  const T a = 1 + e, c = 1 + 2 * e;
  const T inputs[] = {a, a, -c, a, a, c, a, a, c, a, a, -c, a, a, -c, a, a, a, -a};
  T* in = managed<T>(19);
  T* out = managed<T>(6);
  memcpy(in, inputs, sizeof inputs);
  fused_kernel<<<1, 1>>>(out, in);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 6; ++i) EXPECT(out[i] == FUSES * (i == 2 ? -e * e : e * e));
  EXPECT(multiply_add(in[0], in[1], in[2]) == 0);
}

__global__ void unfused_kernel(float a, float b, float c) {
  assert(__fmul_rn(a, a) + c == 0 && __fadd_rn(b * b, c) == 0);
  // 1.5 * (1 + 2^-7) lies halfway between two bfloat16, and the tiny addend decides.
  const __nv_bfloat16 x = __float2bfloat16(1.5f), y = __float2bfloat16(1 + 0x1p-7f);
  assert(__bfloat162float(__hfma(x, y, __float2bfloat16(-0x1p-100f))) == 1.5f + 0x1p-7f);
}

void fusion() {
  expect_fusion(0x1p-13f);
  expect_fusion(0x1p-28);
  unfused_kernel<<<1, 1>>>(1 + 0x1p-13f, 1 + 0x1p-13f, -1 - 0x1p-12f);
}

struct Row {
  int values[32];
};
extern __shared__ int everywhere[];

__device__ int** address_of(int*& everywhere) {
  return &everywhere;
}

__global__ void dynamic_kernel() {
  extern __shared__ char bytes[];
  Row& row = reinterpret_cast<Row&>(bytes);
  row.values[threadIdx.x] = threadIdx.x;
  __syncthreads();
  assert((void*)&bytes == bytes && (void*)&(everywhere) == bytes && &bytes[4] == bytes + 4);
  assert(((int*)&bytes)[31] == 31 && ((Row&)everywhere).values[7] == 7);
  assert(reinterpret_cast<int(&)[4][8]>(bytes)[1][1] == 9);
  assert([=] { return (void*)&bytes; }() == everywhere);
  int* pointer = nullptr;
  assert(address_of(pointer) == &pointer);
}

void dynamic_shared() {
  dynamic_kernel<<<1, 32, sizeof(Row)>>>();
}

int main(int count, char** arguments) {
  return run_cases(count, arguments,
                   {CASE(conversions), CASE(shifts), CASE(fusion), CASE(dynamic_shared)});
}
