// The mathematical functions that kernels have beyond the C library's. The fast intrinsics are the
// accurate functions here, wherever a GPU gives them a value.
#pragma once

#include <math.h>

// In a kernel it is exp2(y * log2(x)), so a negative x gives NaN.
extern "C" float sonde_cpu_fast_powf(float x, float y) noexcept;

// glibc declares these names but does not export them.
#define __cosf(x) cosf(x)
#define __exp10f(x) exp10f(x)
#define __expf(x) expf(x)
#define __log10f(x) log10f(x)
#define __log2f(x) log2f(x)
#define __logf(x) logf(x)
#define __powf(...) sonde_cpu_fast_powf(__VA_ARGS__)
#define __sincosf(...) sincosf(__VA_ARGS__)
#define __sinf(x) sinf(x)
#define __tanf(x) tanf(x)
#define __tanhf(x) tanhf(x)

#define SONDE_CPU_EXTREMES(Result, A, B)                            \
  inline Result min(A a, B b) {                                     \
    return static_cast<Result>(a) < static_cast<Result>(b) ? a : b; \
  }                                                                 \
  inline Result max(A a, B b) {                                     \
    return static_cast<Result>(a) > static_cast<Result>(b) ? a : b; \
  }
#define SONDE_CPU_INTEGER_EXTREMES(T)                    \
  SONDE_CPU_EXTREMES(T, T, T)                            \
  SONDE_CPU_EXTREMES(unsigned T, unsigned T, unsigned T) \
  SONDE_CPU_EXTREMES(unsigned T, unsigned T, T)          \
  SONDE_CPU_EXTREMES(unsigned T, T, unsigned T)
SONDE_CPU_INTEGER_EXTREMES(int)
SONDE_CPU_INTEGER_EXTREMES(long)
SONDE_CPU_INTEGER_EXTREMES(long long)
#undef SONDE_CPU_INTEGER_EXTREMES
#undef SONDE_CPU_EXTREMES

inline float min(float a, float b) {
  return fminf(a, b);
}
inline float max(float a, float b) {
  return fmaxf(a, b);
}
inline double min(double a, double b) {
  return fmin(a, b);
}
inline double max(double a, double b) {
  return fmax(a, b);
}
inline double min(float a, double b) {
  return fmin(static_cast<double>(a), b);
}
inline double max(float a, double b) {
  return fmax(static_cast<double>(a), b);
}
inline double min(double a, float b) {
  return min(b, a);
}
inline double max(double a, float b) {
  return max(b, a);
}
inline unsigned int umin(unsigned int a, unsigned int b) {
  return min(a, b);
}
inline unsigned int umax(unsigned int a, unsigned int b) {
  return max(a, b);
}
inline long long llmin(long long a, long long b) {
  return min(a, b);
}
inline long long llmax(long long a, long long b) {
  return max(a, b);
}
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) {
  return min(a, b);
}
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) {
  return max(a, b);
}

inline double fdivide(double a, double b) {
  return a / b;
}
inline float fdividef(float a, float b) {
  return a / b;
}
// A GPU multiplies by the reciprocal, and flushes that to 0 if it is too small to be normal.
inline float __fdividef(float a, float b) {
  return fabsf(b) > 8.5070592e37f ? a * copysignf(0, b) : a / b;
}
inline float __saturatef(float x) {
  return x > 0 ? fminf(x, 1) : 0;
}
inline float __frsqrt_rn(float x) {
  return static_cast<float>(1 / sqrt(static_cast<double>(x)));
}

namespace sonde_cpu {
namespace maths {

// Each works in long double, and its caller rounds once.
using Real = long double;
constexpr Real pi = 3.14159265358979323846264338327950288L;

inline Real rsqrt(Real x) {
  return 1 / sqrtl(x);
}
inline Real rcbrt(Real x) {
  return 1 / cbrtl(x);
}

inline Real sinpi(Real x) {
  const Real near = remainderl(x, 2);
  if (near == truncl(near)) return copysignl(0, x);
  return sinl(pi * (fabsl(near) > 0.5L ? copysignl(1, near) - near : near));
}
inline Real cospi(Real x) {
  return sinpi(0.5L - fabsl(remainderl(x, 2)));
}

inline Real erfcx(Real x) {
  if (x < 100) return expl(x * x) * erfcl(x);
  const Real step = 1 / (2 * x * x);
  return (1 - step * (1 - 3 * step * (1 - 5 * step * (1 - 7 * step)))) / (x * sqrtl(pi));
}

// Newton's method on log(erfc), which is concave, so it closes in from above.
inline Real erfcinv(Real y) {
  if (y > 1) return -erfcinv(2 - y);
  if (!(y > 0)) return y == 0 ? HUGE_VALL : nanl("");
  Real x = sqrtl(-logl(y));
  for (int round = 0; round < 8; ++round) x += logl(erfcl(x) / y) * erfcx(x) * sqrtl(pi) / 2;
  return x;
}

inline Real erfinv(Real y) {
  if (!(fabsl(y) < 0.5L)) return copysignl(erfcinv(1 - fabsl(y)), y);
  Real x = y;
  for (int round = 0; round < 6; ++round) x -= (erfl(x) - y) * expl(x * x) * sqrtl(pi) / 2;
  return x;
}

inline Real normcdf(Real x) {
  return erfcl(-x / sqrtl(2)) / 2;
}
inline Real normcdfinv(Real p) {
  return -sqrtl(2) * erfcinv(2 * p);
}

inline Real bessel_i(int order, Real x) {
  Real term = order == 0 ? 1 : x / 2;
  Real sum = term;
  for (int k = 1; isfinite(sum) && fabsl(term) > fabsl(sum) * 1e-20L; ++k)
    sum += term *= x * x / 4 / k / (k + order);
  return isinf(x) && order == 0 ? HUGE_VALL : sum;
}
inline Real cyl_bessel_i0(Real x) {
  return bessel_i(0, x);
}
inline Real cyl_bessel_i1(Real x) {
  return bessel_i(1, x);
}

template <class T>
Real norm(int count, const T* values) {
  Real length = 0;
  for (int i = 0; i < count; ++i) length = hypotl(length, values[i]);
  return length;
}

}  // namespace maths
}  // namespace sonde_cpu

#define SONDE_CPU_FUNCTION(name)                           \
  inline double name(double x) {                           \
    return static_cast<double>(sonde_cpu::maths::name(x)); \
  }                                                        \
  inline float name##f(float x) {                          \
    return static_cast<float>(sonde_cpu::maths::name(x));  \
  }
#define SONDE_CPU_FLOAT_OVERLOAD(name) \
  inline float name(float x) {         \
    return name##f(x);                 \
  }
#define SONDE_CPU_OVERLOADED(name) SONDE_CPU_FUNCTION(name) SONDE_CPU_FLOAT_OVERLOAD(name)

// C23 brought these three, and glibc has them in time.
#if !__GLIBC_PREREQ(2, 41)
SONDE_CPU_FUNCTION(sinpi)
SONDE_CPU_FUNCTION(cospi)
#endif
#if !__GLIBC_PREREQ(2, 42)
inline double rsqrt(double x) {
  return static_cast<double>(sonde_cpu::maths::rsqrt(x));
}
inline float rsqrtf(float x) {
  return __frsqrt_rn(x);
}
#endif
SONDE_CPU_FLOAT_OVERLOAD(sinpi)
SONDE_CPU_FLOAT_OVERLOAD(cospi)
SONDE_CPU_FLOAT_OVERLOAD(rsqrt)
SONDE_CPU_FLOAT_OVERLOAD(exp10)
SONDE_CPU_OVERLOADED(rcbrt)
SONDE_CPU_OVERLOADED(erfcx)
SONDE_CPU_OVERLOADED(erfcinv)
SONDE_CPU_OVERLOADED(erfinv)
SONDE_CPU_OVERLOADED(normcdf)
SONDE_CPU_OVERLOADED(normcdfinv)
SONDE_CPU_OVERLOADED(cyl_bessel_i0)
SONDE_CPU_OVERLOADED(cyl_bessel_i1)
#undef SONDE_CPU_OVERLOADED
#undef SONDE_CPU_FLOAT_OVERLOAD
#undef SONDE_CPU_FUNCTION

#define SONDE_CPU_NORMS(T, f)                                         \
  inline T norm##f(int count, const T* values) {                      \
    return static_cast<T>(sonde_cpu::maths::norm(count, values));     \
  }                                                                   \
  inline T rnorm##f(int count, const T* values) {                     \
    return static_cast<T>(1 / sonde_cpu::maths::norm(count, values)); \
  }                                                                   \
  inline T norm4d##f(T a, T b, T c, T d) {                            \
    const T values[] = {a, b, c, d};                                  \
    return norm##f(4, values);                                        \
  }                                                                   \
  inline T rnorm4d##f(T a, T b, T c, T d) {                           \
    const T values[] = {a, b, c, d};                                  \
    return rnorm##f(4, values);                                       \
  }                                                                   \
  inline T norm3d##f(T a, T b, T c) {                                 \
    return norm4d##f(a, b, c, 0);                                     \
  }                                                                   \
  inline T rnorm3d##f(T a, T b, T c) {                                \
    return rnorm4d##f(a, b, c, 0);                                    \
  }                                                                   \
  inline T rhypot##f(T a, T b) {                                      \
    return rnorm4d##f(a, b, 0, 0);                                    \
  }                                                                   \
  inline void sincospi##f(T x, T* sine, T* cosine) {                  \
    *sine = sinpi##f(x);                                              \
    *cosine = cospi##f(x);                                            \
  }
SONDE_CPU_NORMS(double, )
SONDE_CPU_NORMS(float, f)
#undef SONDE_CPU_NORMS

inline void sincos(float x, float* sine, float* cosine) {
  sincosf(x, sine, cosine);
}
inline void sincospi(float x, float* sine, float* cosine) {
  sincospif(x, sine, cosine);
}
