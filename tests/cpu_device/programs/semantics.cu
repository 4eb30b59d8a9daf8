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
struct __attribute__((packed)) Packed {
  char first;
  int whole, parts[2];
};
struct Wide {
  uint64_t low : 40;
  int sign : 24;
  __device__ void widen(int count) { low <<= count; }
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

#define SHIFT_RIGHT(value, count) ((value) >>= (count))

template <class T>
__device__ T& counted(T& value, unsigned& count) {
  return ++count, value;
}

__global__ void member_shift_kernel(unsigned one, int width) {
  assert(one << 32 == 0 && one << 0x21 == 0 && -(int)one >> 40u == -1 && one >> 32 == 0);
  assert((uint64_t)one << 32 == 0x100000000 && (uint64_t)one << 64 == 0);
  static_assert(1ULL << 40 >> 39 == 2, "still a constant");
  Box<unsigned> boxes[] = {{1}, {1}, {1}}, *next = boxes;
  next++->value <<= width;
  boxes[1].value >>= 32;
  SHIFT_RIGHT(boxes[2].value, width);
  assert(next == boxes + 1 && boxes[0].value + boxes[1].value + boxes[2].value == 0);

  Bits bits[] = {{3}, {3}};
  if (one) (bits + 1)->field <<= width;
  SHIFT_RIGHT(bits[0].field, width);
  assert(bits[0].field == 0 && bits[1].field == 0);
  Wide wide = {1, -8};
  wide.widen(width);
  wide.sign >>= width;
  assert(wide.low == 0x100000000 && wide.sign == -1 && (wide.low >>= 2 * width) == 0);
  Packed packed = {0, 1, {1, 1}};
  packed.whole <<= width, packed.parts[one] <<= width;
  assert(packed.whole == 0 && packed.parts[0] == 1 && packed.parts[1] == 0);

  Packed row[] = {{0, -1, {1, 1}}, {0, 1, {1, 1}}}, *each = row;
  each++->whole <<= width;
  counted<Packed>(*each, one).parts[next++ - boxes] >>= width;
  counted(wide, one).sign <<= 3;
  assert(each == row + 1 && one == 3 && next == boxes + 2 && row[0].whole == 0 && wide.sign == -8);
  assert(row[1].parts[1] == 0 && (counted(wide, one).sign >>= width) == -1);
}

void shifts() {
  shift_kernel<3><<<1, 1>>>(32, 64);
  member_shift_kernel<<<1, 1>>>(1, 32);
}

// The ISA leaves the result of a division by zero to the machine.
template <class T>
__global__ void divide_kernel(T* values) {
  values[2] = values[0] / values[1];  // @divide
  values[3] = values[0] % values[1];
}

template <class T>
void expect_division(T dividend, T divisor, T quotient, T remainder) {
  T* values = managed<T>(4);
  values[0] = dividend, values[1] = divisor;
  divide_kernel<<<1, 1>>>(values);
  OK(cudaDeviceSynchronize());
  EXPECT(values[2] == quotient && values[3] == remainder);
}

template <class... T>
void expect_signed_divisions() {
  (expect_division<T>(T(1) << (8 * sizeof(T) - 1), -1, T(1) << (8 * sizeof(T) - 1), 0), ...);
  (expect_division<T>(7, -1, -7, 0), ...);
  (expect_division<T>(-7, -2, 3, -1), ...);
  (expect_division<T>(-7, 2, -3, -1), ...);
}

void division() {
  expect_signed_divisions<signed char, short, int, int64_t, __int128>();
  expect_division<unsigned>(UINT_MAX, UINT_MAX - 1, 1, 1);
}

template <class... T>
void expect_all_ones() {
  (expect_division<T>(7, 0, -1, -1), ...);
}

void by_zero() {
  expect_all_ones<unsigned char, unsigned short, int, unsigned, int64_t, uint64_t, __int128>();
}

void on_host() {
  volatile int zero = 0;
  printf("%d", 7 / zero);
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

template <class T>
__device__ T square(T a) {
  return a * a;
}

template <class T>
__device__ T same(T a) {
  return a;
}

template <class T>
__global__ void distant_kernel(T* out, const T* in, bool always) {
  __shared__ T sums[2];
  sums[threadIdx.x] = in[0];
  __syncthreads();
  sums[threadIdx.x] += in[1] * in[2];
  __syncthreads();
  out[0] = sums[0];
  out[1] = in[3] * in[4] + same(in[5]);
#ifdef __OPTIMIZE__
  out[2] = (always ? in[8] : 1) + in[6] * in[7];  // GCC's optimiser fuses across no branch
#else
  out[2] = in[6] * in[7] + (always ? in[8] : 1);
#endif
  out[3] = square(in[9]) + in[10];
  const T first = in[11] * in[12], second = in[13] * in[14];
  const T third = in[15] * in[16], fourth = in[17] * in[18];
  __syncthreads();
  out[4] = first + in[19], out[5] = in[20] + second, out[6] = third + in[21];
  out[7] = fourth + in[22];
}

template <class T>
void expect_distant_fusion(T e) {
  T* in = managed<T>(23);
  T* out = managed<T>(8);
  for (int i = 0; i < 23; ++i) in[i] = 1 + e;
  for (int i : {0, 5, 8, 10, 19, 20, 21, 22}) in[i] = -1 - 2 * e;
  distant_kernel<<<1, 1>>>(out, in, true);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 8; ++i) EXPECT(out[i] == FUSES * e * e);
}

template <class T>
struct Triple {
  T x, y, z;

  __device__ Triple(T first, T second, T third) : x(first), y(second), z(third) {}
  __device__ Triple operator*(T scale) const { return Triple(x * scale, y * scale, z * scale); }
  __device__ Triple operator-(Triple other) const {
    return {x - other.x, y - other.y, z - other.z};
  }
  __device__ void operator+=(const Triple& other) { x += other.x, y += other.y, z += other.z; }
  __device__ T& middle() { return y; }
};
template <class T>
__device__ Triple<T> operator*(T scale, Triple<T> triple) {
  return triple * scale;
}
__device__ float4 operator*(float4 a, float4 b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w};
}
__device__ float4 operator+(float4 a, float4 b) {
  return make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}
template <class T>
__device__ T plus(T a, T b) {
  return a + b;
}
template <class T>
__device__ T plus_again(T a, T b) {
  return plus(b, same(a));
}

// Each sum has factors of its own: a product that the compiler merged would have other uses.
template <class T>
__global__ void passed_kernel(T* out, const Triple<T>* in, T c, int turns) {
  out[0] = plus(in[0].x * in[0].y, c);
  out[1] = plus_again(in[1].x * in[1].y, c);
  Triple<T> sum(c, c, c);
  sum += in[2] * in[3].x;
  out[2] = sum.x, out[3] = sum.y, out[4] = sum.z;
  const Triple<T> rest = in[3].y * in[4] - Triple<T>(-c, -c, -c);
  out[5] = rest.x, out[6] = rest.y, out[7] = rest.z;
  out[8] = (in[5] * in[3].z).middle() + c;
  const T before = in[6].x * in[6].y;
  for (int i = 0; i < 2; ++i) out[9 + i] = before + (i == 0 ? c : 2 * c + 1);

  // nvcc rounds a product that is stored, or that a loop of unknown length uses.
  out[11] = plus(out[12] = in[7].x * in[7].y, c);
  const T outside = in[8].x * in[8].y;
#pragma unroll 1
  for (int i = 0; i < turns; ++i) out[13 + i] = outside + out[15 + i];
}

__global__ void quad_kernel(float4* values) {
  values[0] = values[0] * values[1] + values[2];
}

template <class T>
void expect_passed_fusion(T e) {
  T* in = managed<T>(27);
  T* out = managed<T>(17);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 27; ++i) in[i] = 1 + e;
  const T c = out[15] = out[16] = -1 - 2 * e;
  passed_kernel<<<1, 1>>>(out, reinterpret_cast<Triple<T>*>(in), c, 2);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 10; ++i) EXPECT(out[i] == FUSES * e * e);
  EXPECT(out[11] == 0 && out[13] == 0 && out[14] == 0);
}

void expect_fusion_of_vectors(float e) {
  float* values = managed<float>(12);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 12; ++i) values[i] = i < 8 ? 1 + e : -1 - 2 * e;
  quad_kernel<<<1, 1>>>(reinterpret_cast<float4*>(values));
  for (int i = 0; i < 4; ++i) EXPECT(values[i] == FUSES * e * e);
}

__device__ void replace(float* value) {
  *value = 5;
}

// nvcc leaves these sums unfused.
__global__ void rounded_kernel(float a, float b, float d, float c) {
  volatile float kept = a * a;
  assert(kept + c == 0);
  const float score = b * b;
  assert(score - fmaxf(score, c) == 0);
  float replaced = d * d;
  replace(&replaced);
  assert(replaced + 1 == 6);
}

__global__ void unfused_kernel(float a, float b, float c) {
  __shared__ float total;
  total = c;
  atomicAdd(&total, a * b);
  assert(total == 0);
  assert(__fmul_rn(a, a) + c == 0 && __fadd_rn(b * b, c) == 0);
  // 1.5 * (1 + 2^-7) lies halfway between two bfloat16, and the tiny addend decides.
  const __nv_bfloat16 x = __float2bfloat16(1.5f), y = __float2bfloat16(1 + 0x1p-7f);
  assert(__bfloat162float(__hfma(x, y, __float2bfloat16(-0x1p-100f))) == 1.5f + 0x1p-7f);
}

void fusion() {
  expect_fusion(0x1p-13f);
  expect_fusion(0x1p-28);
  expect_distant_fusion(0x1p-13f);
  expect_distant_fusion(0x1p-28);
  expect_passed_fusion(0x1p-13f);
  expect_passed_fusion(0x1p-28);
  expect_fusion_of_vectors(0x1p-13f);
  rounded_kernel<<<1, 1>>>(1 + 0x1p-13f, 1 + 0x1p-13f, 3, -1 - 0x1p-12f);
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
  if (count > 1 && std::strcmp(arguments[1], "by_zero") == 0) return by_zero(), 0;
  if (count > 1 && std::strcmp(arguments[1], "on_host") == 0) return on_host(), 0;
  return run_cases(
      count, arguments,
      {CASE(conversions), CASE(shifts), CASE(division), CASE(fusion), CASE(dynamic_shared)});
}
