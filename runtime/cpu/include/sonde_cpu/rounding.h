// Arithmetic and conversions that name their rounding: to nearest, to zero, up or down.
#pragma once

#include <fenv.h>

#include <limits>
#include <type_traits>

namespace sonde_cpu {

// An operation that names its rounding is never fused with the one before it or after it. The
// statement has text so that `sonde cc` sees it in the assembly.
template <class T>
T unfused(T value) {
  return value;
}
inline float unfused(float value) {
  __asm__("#" : "+x"(value));
  return value;
}
inline double unfused(double value) {
  __asm__("#" : "+x"(value));
  return value;
}

// The empty statements keep the operation between the two changes of mode.
template <class Operation, class T>
auto rounded(int mode, Operation operation, T a, T b = T(), T c = T())
    -> decltype(operation(a, b, c)) {
  if (mode == FE_TONEAREST) return unfused(operation(unfused(a), unfused(b), c));
  const int before = fegetround();
  fesetround(mode);
  __asm__ __volatile__("" : "+m"(a), "+m"(b), "+m"(c) : : "memory");
  auto result = operation(a, b, c);
  __asm__ __volatile__("" : "+m"(result) : : "memory");
  fesetround(before);
  return result;
}

// Out of range saturates. NaN gives 0, or only the top bit if either type has 64 bits.
template <class Integer, class Real>
Integer to_integer(Real real, int mode) {
  const double value = real;
  using Limits = std::numeric_limits<Integer>;
  const double whole = mode == FE_UPWARD       ? __builtin_ceil(value)
                       : mode == FE_DOWNWARD   ? __builtin_floor(value)
                       : mode == FE_TOWARDZERO ? __builtin_trunc(value)
                                               : __builtin_nearbyint(value);
  if (__builtin_isnan(whole))
    return static_cast<Integer>(
        sizeof(Real) == 8 || sizeof(Integer) == 8 ? 1ULL << (8 * sizeof(Integer) - 1) : 0);
  if (whole <= static_cast<double>(Limits::min())) return Limits::min();
  if (whole >= static_cast<double>(Limits::max())) return Limits::max();
  // A conversion to an unsigned type would have `sonde cc` optimise the whole file less.
  using Wide = typename std::conditional<sizeof(Integer) == 8, Integer, long long>::type;
  return static_cast<Integer>(static_cast<Wide>(whole));
}

}  // namespace sonde_cpu

#define SONDE_CPU_EACH_ROUNDING(define) \
  define(rn, FE_TONEAREST) define(rz, FE_TOWARDZERO) define(ru, FE_UPWARD) define(rd, FE_DOWNWARD)

#define SONDE_CPU_UNARY(name, To, From, mode, result)                         \
  inline To name(From x) {                                                    \
    return sonde_cpu::rounded(                                                \
        mode, [](From a, From, From) { return static_cast<To>(result); }, x); \
  }
#define SONDE_CPU_BINARY(name, T, mode, result)          \
  inline T name(T x, T y) {                              \
    return sonde_cpu::rounded(                           \
        mode, [](T a, T b, T) { return result; }, x, y); \
  }
#define SONDE_CPU_TERNARY(name, T, mode, function)                       \
  inline T name(T x, T y, T z) {                                         \
    return sonde_cpu::rounded(                                           \
        mode, [](T a, T b, T c) { return function(a, b, c); }, x, y, z); \
  }
#define SONDE_CPU_ARITHMETIC(letter, T, suffix, mode, root)    \
  SONDE_CPU_BINARY(__##letter##add_##suffix, T, mode, a + b)   \
  SONDE_CPU_BINARY(__##letter##sub_##suffix, T, mode, a - b)   \
  SONDE_CPU_BINARY(__##letter##mul_##suffix, T, mode, a* b)    \
  SONDE_CPU_BINARY(__##letter##div_##suffix, T, mode, a / b)   \
  SONDE_CPU_UNARY(__##letter##rcp_##suffix, T, T, mode, 1 / a) \
  SONDE_CPU_UNARY(__##letter##sqrt_##suffix, T, T, mode, root(a))
#define SONDE_CPU_CONVERSIONS(name, Integer, suffix, mode)            \
  inline Integer __float2##name##_##suffix(float x) {                 \
    return sonde_cpu::to_integer<Integer>(x, mode);                   \
  }                                                                   \
  inline Integer __double2##name##_##suffix(double x) {               \
    return sonde_cpu::to_integer<Integer>(x, mode);                   \
  }                                                                   \
  SONDE_CPU_UNARY(__##name##2float_##suffix, float, Integer, mode, a) \
  SONDE_CPU_UNARY(__##name##2double_##suffix, double, Integer, mode, a)
#define SONDE_CPU_ROUNDED(suffix, mode)                                \
  SONDE_CPU_ARITHMETIC(f, float, suffix, mode, __builtin_sqrtf)        \
  SONDE_CPU_ARITHMETIC(d, double, suffix, mode, __builtin_sqrt)        \
  SONDE_CPU_TERNARY(__fmaf_##suffix, float, mode, __builtin_fmaf)      \
  SONDE_CPU_TERNARY(__fmaf_ieee_##suffix, float, mode, __builtin_fmaf) \
  SONDE_CPU_TERNARY(__fma_##suffix, double, mode, __builtin_fma)       \
  SONDE_CPU_UNARY(__double2float_##suffix, float, double, mode, a)     \
  SONDE_CPU_CONVERSIONS(int, int, suffix, mode)                        \
  SONDE_CPU_CONVERSIONS(uint, unsigned int, suffix, mode)              \
  SONDE_CPU_CONVERSIONS(ll, long long, suffix, mode)                   \
  SONDE_CPU_CONVERSIONS(ull, unsigned long long, suffix, mode)
SONDE_CPU_EACH_ROUNDING(SONDE_CPU_ROUNDED)
#undef SONDE_CPU_ROUNDED
#undef SONDE_CPU_CONVERSIONS
#undef SONDE_CPU_ARITHMETIC
#undef SONDE_CPU_TERNARY
#undef SONDE_CPU_BINARY
#undef SONDE_CPU_UNARY
