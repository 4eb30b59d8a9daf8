// char1 to double4, with the sizes and alignments that they have on hardware.
#pragma once

// Programs test for the vendor's include guards.
#define __VECTOR_TYPES_H__

#include "sonde_cpu/qualifiers.h"

// X(name, element, alignment of a pair, alignment of four)
#define SONDE_CPU_VECTOR_TYPES(X)          \
  X(char, signed char, 2, 4)               \
  X(uchar, unsigned char, 2, 4)            \
  X(short, short, 4, 8)                    \
  X(ushort, unsigned short, 4, 8)          \
  X(int, int, 8, 16)                       \
  X(uint, unsigned int, 8, 16)             \
  X(long, long, 16, 16)                    \
  X(ulong, unsigned long, 16, 16)          \
  X(longlong, long long, 16, 16)           \
  X(ulonglong, unsigned long long, 16, 16) \
  X(float, float, 8, 16)                   \
  X(double, double, 16, 16)

#define SONDE_CPU_DEFINE_VECTORS(name, element, pair, four) \
  typedef struct name##1 {                                  \
    element x;                                              \
  }                                                         \
  name##1;                                                  \
  typedef struct __align__(pair) name##2 {                  \
    element x, y;                                           \
  }                                                         \
  name##2;                                                  \
  typedef struct name##3 {                                  \
    element x, y, z;                                        \
  }                                                         \
  name##3;                                                  \
  typedef struct __align__(four) name##4 {                  \
    element x, y, z, w;                                     \
  }                                                         \
  name##4;
SONDE_CPU_VECTOR_TYPES(SONDE_CPU_DEFINE_VECTORS)
#undef SONDE_CPU_DEFINE_VECTORS

// CUDA 13's names for the vectors of four 8-byte elements.
#define SONDE_CPU_DEFINE_ALIGNED(name, element) \
  typedef name##4 name##4_16a;                  \
  typedef struct __align__(32) name##4_32a {    \
    element x, y, z, w;                         \
  }                                             \
  name##4_32a;
SONDE_CPU_DEFINE_ALIGNED(long, long)
SONDE_CPU_DEFINE_ALIGNED(ulong, unsigned long)
SONDE_CPU_DEFINE_ALIGNED(longlong, long long)
SONDE_CPU_DEFINE_ALIGNED(ulonglong, unsigned long long)
SONDE_CPU_DEFINE_ALIGNED(double, double)
#undef SONDE_CPU_DEFINE_ALIGNED

typedef struct dim3 {
  unsigned int x, y, z;
#ifdef __cplusplus
  constexpr dim3(unsigned int width = 1, unsigned int height = 1, unsigned int depth = 1)
      : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const {
    return uint3{x, y, z};
  }
#endif
} dim3;
