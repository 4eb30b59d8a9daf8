#pragma once

// Programs test for the vendor's include guards.
#define CU_COMPLEX_H_

#include <math.h>

#include "vector_functions.h"

#define SONDE_CPU_COMPLEX(Complex, T, Pair, f)                                 \
  typedef Pair Complex;                                                        \
  static inline Complex make_##Complex(T real, T imaginary) {                  \
    return make_##Pair(real, imaginary);                                       \
  }                                                                            \
  static inline T cuCreal##f(Complex a) {                                      \
    return a.x;                                                                \
  }                                                                            \
  static inline T cuCimag##f(Complex a) {                                      \
    return a.y;                                                                \
  }                                                                            \
  static inline T cuCabs##f(Complex a) {                                       \
    return hypot##f(a.x, a.y);                                                 \
  }                                                                            \
  static inline Complex cuConj##f(Complex a) {                                 \
    return make_##Pair(a.x, -a.y);                                             \
  }                                                                            \
  static inline Complex cuCadd##f(Complex a, Complex b) {                      \
    return make_##Pair(a.x + b.x, a.y + b.y);                                  \
  }                                                                            \
  static inline Complex cuCsub##f(Complex a, Complex b) {                      \
    return make_##Pair(a.x - b.x, a.y - b.y);                                  \
  }                                                                            \
  static inline Complex cuCmul##f(Complex a, Complex b) {                      \
    return make_##Pair(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);          \
  }                                                                            \
  static inline Complex cuCfma##f(Complex a, Complex b, Complex c) {           \
    return cuCadd##f(cuCmul##f(a, b), c);                                      \
  }                                                                            \
  static inline Complex cuCdiv##f(Complex a, Complex b) {                      \
    const T size = cuCabs##f(b);                                               \
    const Complex turned = cuCmul##f(a, make_##Pair(b.x / size, -b.y / size)); \
    return make_##Pair(turned.x / size, turned.y / size);                      \
  }
SONDE_CPU_COMPLEX(cuFloatComplex, float, float2, f)
SONDE_CPU_COMPLEX(cuDoubleComplex, double, double2, )
#undef SONDE_CPU_COMPLEX

typedef cuFloatComplex cuComplex;
static inline cuComplex make_cuComplex(float real, float imaginary) {
  return make_float2(real, imaginary);
}
static inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) {
  return make_double2(a.x, a.y);
}
static inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) {
  return make_float2((float)a.x, (float)a.y);
}
