// Atomics, intrinsics and 16-bit floats, against plain loops and known values.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

#include <climits>

#include "expect.h"

struct Totals {
  int sum, least, most, swapped;
  unsigned wrapped_up, wrapped_down, ored, xored;
  unsigned long long wide;
  float real;
  double precise;
  __half small;
};

__global__ void update(Totals* totals) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&totals->sum, 3);
  atomicSub_system(&totals->sum, 1);
  atomicMin(&totals->least, -i);
  atomicMax(&totals->most, i);
  atomicInc(&totals->wrapped_up, 16);
  atomicDec(&totals->wrapped_down, 16);
  atomicOr(&totals->ored, 1U << i % 20);
  atomicXor(&totals->xored, i * 7U);
  atomicAdd(&totals->wide, 1ULL << 33);
  atomicAdd(&totals->real, 0.5f);
  atomicAdd(&totals->precise, 0.25);
  if (i < 1000) atomicAdd(&totals->small, __float2half(1));
  for (int seen = 0, old; (old = atomicCAS(&totals->swapped, seen, seen + 1)) != seen;) seen = old;
}

void atomics() {
  const int count = 200 * 101;
  Totals* totals = managed<Totals>(1);
  update<<<200, 101>>>(totals);
  unsigned xored = 0;
  for (int i = 0; i < count; ++i) xored ^= i * 7U;
  EXPECT(totals->sum == 2 * count && totals->least == 1 - count && totals->most == count - 1);
  EXPECT(totals->wrapped_up == count % 17 && totals->wrapped_down == (17 - count % 17) % 17);
  EXPECT(totals->ored == 0xfffff && totals->xored == xored && totals->swapped == count);
  EXPECT(totals->wide == count * (1ULL << 33) && totals->real == count / 2 &&
         totals->precise == count / 4);
  EXPECT(__half2float(totals->small) == 1000);
}

void bits() {
  EXPECT(__popc(0xf0f0) == 8 && __clz(0) == 32 && __clzll(1) == 63 && __ffs(8) == 4 &&
         __ffs(0) == 0);
  EXPECT(__brev(6) == 0x60000000 && __byte_perm(0x33221100, 0x77665544, 0x7041) == 0x77004411);
  EXPECT(__funnelshift_l(0x80000000, 1, 33) == 3 && __funnelshift_rc(1, 2, 40) == 2);
  EXPECT(__mul24(0x1ffffff, 5) == -5 && __umulhi(~0U, 4) == 3 && __mul64hi(-1, 1) == -1);
  EXPECT(__hadd(INT_MAX, INT_MAX) == INT_MAX && __sad(-2, 3, 1) == 6 && __fns(0x58, 0, 2) == 4);
  EXPECT(__dp4a(0x01ff0203, 0x01010101, 10) == 15 && __vaddus4(0x01f0, 0x0120) == 0x02ff);
  EXPECT(__vcmpgts2(0x0001ffff, 0) == 0xffff0000 && __vabsss4(0x80) == 0x7f &&
         __vsadu4(0x0901, 0x0104) == 11);
  EXPECT(__float_as_int(1) == 0x3f800000 && __hiloint2double(0x40000000, 0) == 2);
  EXPECT(alignof(float4) == 16 && alignof(int2) == 8 && sizeof(float3) == 12 &&
         alignof(uchar4) == 4);
}

bool is_near(double value, double expected) {
  return fabs(value - expected) <= 4e-16 * fabs(expected);
}

void maths() {
  EXPECT(__fadd_ru(1, 1e-20f) == nextafterf(1, 2) && __fadd_rd(1, 1e-20f) == 1 &&
         __fsub_rz(1, 1e-20f) < 1);
  EXPECT(__ddiv_ru(1, 3) == nextafter(__ddiv_rd(1, 3), 1.0) &&
         __int2float_rz(INT_MAX) == 2147483520.f);
  EXPECT(__float2int_rn(2.5f) == 2 && __float2int_rd(-0.5f) == -1 && __float2uint_rz(-3) == 0);
  EXPECT(__float2int_rz(1e20f) == INT_MAX && __double2ll_ru(1e30) == LLONG_MAX &&
         __float2int_rn(NAN) == 0);
  EXPECT(rsqrtf(4) == 0.5f && sinpi(1e9) == 0 && cospif(1.5f) == 0 && sinpi(-0.5) == -1 &&
         norm3df(2, 3, 6) == 7);
  EXPECT(__saturatef(NAN) == 0 && __expf(0) == 1 && min(-1, 1U) == 1 && max(1.f, NAN) == 1);
  EXPECT(is_near(normcdfinv(0.975), 1.959963984540054) &&
         is_near(cyl_bessel_i0(1.0), 1.2660658777520084));
  EXPECT(erfinv(1.0) == CUDART_INF && erfcinv(1.0) == 0 && isnan(erfinv(2.0)));
  for (const double x : {1e-9, 0.1, 0.4, 0.7, -0.9}) EXPECT(is_near(erfinv(erf(x)), x));
  for (const double x : {1.0, 5.0, 25.0}) EXPECT(is_near(erfcinv(erfc(x)), x));
}

// Every value survives a round trip, and each midpoint rounds as its mode says.
#define CHECK_FORMAT(name, infinity)                                             \
  for (unsigned short bits = 0; bits < infinity - 1; ++bits) {                   \
    const float low = __##name##2float(__ushort_as_##name(bits));                \
    const float high = __##name##2float(__ushort_as_##name(bits + 1));           \
    const float middle = low + (high - low) / 2;                                 \
    EXPECT(low < high && __##name##_as_ushort(__float2##name(low)) == bits);     \
    EXPECT(__##name##_as_ushort(__float2##name(middle)) == bits + bits % 2);     \
    EXPECT(__##name##_as_ushort(__float2##name##_ru(middle)) == bits + 1);       \
    EXPECT(__##name##_as_ushort(__float2##name##_rd(-middle)) == 0x8001 + bits); \
    EXPECT(__##name##_as_ushort(__float2##name##_rz(middle)) == bits);           \
  }

void short_floats() {
  CHECK_FORMAT(half, 0x7c00)
  CHECK_FORMAT(bfloat16, 0x7f80)
  EXPECT(__half_as_ushort(half(1)) == 0x3c00 && __bfloat16_as_ushort(nv_bfloat16(1)) == 0x3f80);
  EXPECT(__half2float(__ushort_as_half(1)) == 0x1p-24f && __hisinf(__float2half(-65520)) == -1);
  EXPECT(__half2float(__float2half_rz(1e9f)) == 65504 && __hisnan(hsqrt(half(-1))));
  half value = 2048;
  value += half(1);
  EXPECT(value == half(2048) && __half2int_rz(-value / half(3)) == -682);
  const half2 pair =
      __hfma2(__floats2half2_rn(2, 3), __float2half2_rn(4), __floats2half2_rn(1, -1));
  EXPECT(__low2float(pair) == 9 && __high2float(pair + pair) == 22 && __hbgt2(pair, -pair));
  EXPECT(__bfloat1622float2(__hmax2(__floats2bfloat162_rn(1, 5), __float2bfloat162_rn(3))).x == 3);
}

int main(int count, char** words) {
  return run_cases(count, words, {CASE(atomics), CASE(bits), CASE(maths), CASE(short_floats)});
}
