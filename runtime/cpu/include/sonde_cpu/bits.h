// Integer intrinsics, reinterpretations, and SIMD within a word.
#pragma once

#include "../vector_types.h"

namespace sonde_cpu {

template <class To, class From>
To reinterpret(From from) {
  static_assert(sizeof(To) == sizeof(From), "a reinterpretation keeps the size");
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

// Applies `operation` to each pair of Lane-sized parts of two words.
template <class Lane, class Operation>
unsigned int per_lane(unsigned int a, unsigned int b, Operation operation) {
  constexpr unsigned int bits = 8 * sizeof(Lane);
  unsigned int result = 0;
  for (unsigned int shift = 0; shift < 32; shift += bits) {
    const int part = operation(static_cast<Lane>(a >> shift), static_cast<Lane>(b >> shift));
    result |= (static_cast<unsigned int>(part) & ((1U << bits) - 1)) << shift;
  }
  return result;
}

template <class Lane, class Operation>
int sum_of_lanes(unsigned int a, unsigned int b, Operation operation) {
  int sum = 0;
  per_lane<Lane>(a, b, [&](int x, int y) { return sum += operation(x, y); });
  return sum;
}

template <class Lane>
int saturate(int value) {
  constexpr int span = 1 << (8 * sizeof(Lane));
  constexpr int least = static_cast<Lane>(-1) < 0 ? -span / 2 : 0;
  return value < least ? least : value >= least + span ? least + span - 1 : value;
}

}  // namespace sonde_cpu

inline int __float_as_int(float x) {
  return sonde_cpu::reinterpret<int>(x);
}
inline unsigned int __float_as_uint(float x) {
  return sonde_cpu::reinterpret<unsigned int>(x);
}
inline float __int_as_float(int x) {
  return sonde_cpu::reinterpret<float>(x);
}
inline float __uint_as_float(unsigned int x) {
  return sonde_cpu::reinterpret<float>(x);
}
inline long long __double_as_longlong(double x) {
  return sonde_cpu::reinterpret<long long>(x);
}
inline double __longlong_as_double(long long x) {
  return sonde_cpu::reinterpret<double>(x);
}
inline int __double2loint(double x) {
  return sonde_cpu::reinterpret<int2>(x).x;
}
inline int __double2hiint(double x) {
  return sonde_cpu::reinterpret<int2>(x).y;
}
inline double __hiloint2double(int high, int low) {
  return sonde_cpu::reinterpret<double>(int2{low, high});
}

inline int __popc(unsigned int x) {
  return __builtin_popcount(x);
}
inline int __popcll(unsigned long long x) {
  return __builtin_popcountll(x);
}
inline int __ffs(int x) {
  return __builtin_ffs(x);
}
inline int __ffsll(long long x) {
  return __builtin_ffsll(x);
}
inline int __clz(int x) {
  return x == 0 ? 32 : __builtin_clz(x);
}
inline int __clzll(long long x) {
  return x == 0 ? 64 : __builtin_clzll(x);
}

inline unsigned long long __brevll(unsigned long long x) {
  x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
  x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
  return __builtin_bswap64((x >> 4 & 0x0f0f0f0f0f0f0f0f) | (x & 0x0f0f0f0f0f0f0f0f) << 4);
}
inline unsigned int __brev(unsigned int x) {
  return static_cast<unsigned int>(__brevll(x) >> 32);
}

// The position of the `offset`th set bit from `base`, upwards or downwards.
inline unsigned int __fns(unsigned int mask, unsigned int base, int offset) {
  if (offset == 0) return (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned int at = base; at < 32; at += step) {
    if ((mask >> at & 1) != 0 && (offset -= step) == 0) return at;
  }
  return ~0U;
}

inline unsigned int __byte_perm(unsigned int x, unsigned int y, unsigned int selector) {
  const unsigned long long bytes = static_cast<unsigned long long>(y) << 32 | x;
  unsigned int result = 0;
  for (int byte = 0; byte < 4; ++byte)
    result |= static_cast<unsigned int>(bytes >> 8 * (selector >> 4 * byte & 7) & 0xff) << 8 * byte;
  return result;
}

inline unsigned int __funnelshift_lc(unsigned int low, unsigned int high, unsigned int shift) {
  return static_cast<unsigned int>(
      (static_cast<unsigned long long>(high) << 32 | low) << (shift < 32 ? shift : 32) >> 32);
}
inline unsigned int __funnelshift_rc(unsigned int low, unsigned int high, unsigned int shift) {
  return static_cast<unsigned int>((static_cast<unsigned long long>(high) << 32 | low) >>
                                   (shift < 32 ? shift : 32));
}
inline unsigned int __funnelshift_l(unsigned int low, unsigned int high, unsigned int shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned int __funnelshift_r(unsigned int low, unsigned int high, unsigned int shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline unsigned int __umul24(unsigned int a, unsigned int b) {
  return (a & 0xffffff) * (b & 0xffffff);
}
inline int __mul24(int a, int b) {
  const auto low = [](int x) {
    return static_cast<long long>((x & 0xffffff) ^ 0x800000) - 0x800000;
  };
  return static_cast<int>(low(a) * low(b));
}
inline int __mulhi(int a, int b) {
  return static_cast<int>(static_cast<long long>(a) * b >> 32);
}
inline unsigned int __umulhi(unsigned int a, unsigned int b) {
  return static_cast<unsigned int>(static_cast<unsigned long long>(a) * b >> 32);
}
inline long long __mul64hi(long long a, long long b) {
  return static_cast<long long>(static_cast<__int128_t>(a) * b >> 64);
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(static_cast<__uint128_t>(a) * b >> 64);
}
inline int __hadd(int a, int b) {
  return static_cast<int>((static_cast<long long>(a) + b) >> 1);
}
inline int __rhadd(int a, int b) {
  return static_cast<int>((static_cast<long long>(a) + b + 1) >> 1);
}
inline unsigned int __uhadd(unsigned int a, unsigned int b) {
  return static_cast<unsigned int>((0ULL + a + b) >> 1);
}
inline unsigned int __urhadd(unsigned int a, unsigned int b) {
  return static_cast<unsigned int>((1ULL + a + b) >> 1);
}
inline unsigned int __usad(unsigned int a, unsigned int b, unsigned int sum) {
  return (a > b ? a - b : b - a) + sum;
}
inline unsigned int __sad(int a, int b, unsigned int sum) {
  return __usad(a ^ 0x80000000U, b ^ 0x80000000U, sum);
}

#define SONDE_CPU_DOT(Word, Byte, Short, Bytes, Shorts)                                   \
  inline Word __dp4a(Word a, Word b, Word sum) {                                          \
    return sum + sonde_cpu::sum_of_lanes<Byte>(a, b, [](int x, int y) { return x * y; }); \
  }                                                                                       \
  inline Word __dp2a_lo(Word a, Word b, Word sum) {                                       \
    return sum + static_cast<Short>(a) * static_cast<Byte>(b) +                           \
           static_cast<Short>(a >> 16) * static_cast<Byte>(b >> 8);                       \
  }                                                                                       \
  inline Word __dp2a_hi(Word a, Word b, Word sum) {                                       \
    return __dp2a_lo(a, b >> 16, sum);                                                    \
  }                                                                                       \
  inline Word __dp4a(Bytes a, Bytes b, Word sum) {                                        \
    return __dp4a(sonde_cpu::reinterpret<Word>(a), sonde_cpu::reinterpret<Word>(b), sum); \
  }                                                                                       \
  inline Word __dp2a_lo(Shorts a, Bytes b, Word sum) {                                    \
    return sum + a.x * b.x + a.y * b.y;                                                   \
  }                                                                                       \
  inline Word __dp2a_hi(Shorts a, Bytes b, Word sum) {                                    \
    return sum + a.x * b.z + a.y * b.w;                                                   \
  }
SONDE_CPU_DOT(int, signed char, short, char4, short2)
SONDE_CPU_DOT(unsigned int, unsigned char, unsigned short, uchar4, ushort2)
#undef SONDE_CPU_DOT

#define SONDE_CPU_LANEWISE(name, Lane, result)                                   \
  inline unsigned int name(unsigned int a, unsigned int b) {                     \
    return sonde_cpu::per_lane<Lane>(a, b, [](int x, int y) { return result; }); \
  }
#define SONDE_CPU_COMPARISON(name, Lane, comparison)              \
  SONDE_CPU_LANEWISE(__vcmp##name, Lane, x comparison y ? -1 : 0) \
  SONDE_CPU_LANEWISE(__vset##name, Lane, x comparison y ? 1 : 0)
#define SONDE_CPU_BY_SIGN(suffix, Lane)                                                       \
  SONDE_CPU_LANEWISE(__vabsdiff##suffix, Lane, x > y ? x - y : y - x)                         \
  SONDE_CPU_LANEWISE(__vmax##suffix, Lane, x > y ? x : y)                                     \
  SONDE_CPU_LANEWISE(__vmin##suffix, Lane, x > y ? y : x)                                     \
  SONDE_CPU_LANEWISE(__vavg##suffix, Lane, (x + y + (x + y >= 0 ? 1 : 0)) >> 1)               \
  SONDE_CPU_COMPARISON(ge##suffix, Lane, >=)                                                  \
  SONDE_CPU_COMPARISON(gt##suffix, Lane, >)                                                   \
  SONDE_CPU_COMPARISON(le##suffix, Lane, <=)                                                  \
  SONDE_CPU_COMPARISON(lt##suffix, Lane, <)                                                   \
  inline unsigned int __vsad##suffix(unsigned int a, unsigned int b) {                        \
    return sonde_cpu::sum_of_lanes<Lane>(a, b,                                                \
                                         [](int x, int y) { return x > y ? x - y : y - x; }); \
  }
#define SONDE_CPU_SIMD(n, Signed, Unsigned)                                       \
  SONDE_CPU_BY_SIGN(s##n, Signed)                                                 \
  SONDE_CPU_BY_SIGN(u##n, Unsigned)                                               \
  SONDE_CPU_COMPARISON(eq##n, Unsigned, ==)                                       \
  SONDE_CPU_COMPARISON(ne##n, Unsigned, !=)                                       \
  SONDE_CPU_LANEWISE(__vadd##n, Unsigned, x + y)                                  \
  SONDE_CPU_LANEWISE(__vsub##n, Unsigned, x - y)                                  \
  SONDE_CPU_LANEWISE(__vhaddu##n, Unsigned, (x + y) >> 1)                         \
  SONDE_CPU_LANEWISE(__vaddss##n, Signed, sonde_cpu::saturate<Signed>(x + y))     \
  SONDE_CPU_LANEWISE(__vsubss##n, Signed, sonde_cpu::saturate<Signed>(x - y))     \
  SONDE_CPU_LANEWISE(__vaddus##n, Unsigned, sonde_cpu::saturate<Unsigned>(x + y)) \
  SONDE_CPU_LANEWISE(__vsubus##n, Unsigned, sonde_cpu::saturate<Unsigned>(x - y)) \
  inline unsigned int __vneg##n(unsigned int a) {                                 \
    return __vsub##n(0, a);                                                       \
  }                                                                               \
  inline unsigned int __vnegss##n(unsigned int a) {                               \
    return __vsubss##n(0, a);                                                     \
  }                                                                               \
  inline unsigned int __vabs##n(unsigned int a) {                                 \
    return __vabsdiffs##n(a, 0);                                                  \
  }                                                                               \
  inline unsigned int __vabsss##n(unsigned int a) {                               \
    return __vmaxs##n(a, __vnegss##n(a));                                         \
  }
SONDE_CPU_SIMD(2, short, unsigned short)
SONDE_CPU_SIMD(4, signed char, unsigned char)
#undef SONDE_CPU_SIMD
#undef SONDE_CPU_BY_SIGN
#undef SONDE_CPU_COMPARISON
#undef SONDE_CPU_LANEWISE
