// The 8-bit floats, alone and in twos and fours.
#pragma once

// Programs test for the vendor's include guards.
#define __CUDA_FP8_H__

#include "cuda_bf16.h"
#include "cuda_fp16.h"
#include "sonde_cpu/byte_float.h"

#define __CUDA_FP8_TYPES_EXIST__

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned int __nv_fp8x4_storage_t;
typedef enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE } __nv_saturation_t;
typedef enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 } __nv_fp8_interpretation_t;

namespace sonde_cpu {

inline ByteFloat byte_float(__nv_fp8_interpretation_t format) {
  return {format == __NV_E4M3 ? 3 : 2};
}

template <class T>
double exactly(T value) {
  return widen(value);
}
inline double exactly(__half_raw value) {
  return __half2float(value);
}
inline double exactly(__half value) {
  return __half2float(value);
}
inline double exactly(__nv_bfloat16_raw value) {
  return __bfloat162float(value);
}
inline double exactly(__nv_bfloat16 value) {
  return __bfloat162float(value);
}

}  // namespace sonde_cpu

#define SONDE_CPU_TO_FP8(name, One, pair_name, Two, Whole)                                    \
  inline __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(One value, __nv_saturation_t saturation, \
                                                     __nv_fp8_interpretation_t format) {      \
    return sonde_cpu::byte_float(format).encode(sonde_cpu::exactly(value),                    \
                                                saturation == __NV_SATFINITE);                \
  }                                                                                           \
  inline __nv_fp8x2_storage_t __nv_cvt_##pair_name##_to_fp8x2(                                \
      Two pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t format) {             \
    return static_cast<__nv_fp8x2_storage_t>(                                                 \
        __nv_cvt_##name##_to_fp8(Whole(pair).y, saturation, format) << 8 |                    \
        __nv_cvt_##name##_to_fp8(Whole(pair).x, saturation, format));                         \
  }
SONDE_CPU_TO_FP8(double, double, double2, double2, double2)
SONDE_CPU_TO_FP8(float, float, float2, float2, float2)
SONDE_CPU_TO_FP8(halfraw, __half_raw, halfraw2, __half2_raw, __half2)
SONDE_CPU_TO_FP8(bfloat16raw, __nv_bfloat16_raw, bfloat16raw2, __nv_bfloat162_raw, __nv_bfloat162)
#undef SONDE_CPU_TO_FP8

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t bits,
                                          __nv_fp8_interpretation_t format) {
  return __float2half(sonde_cpu::byte_float(format).decode(bits));
}
inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t bits,
                                              __nv_fp8_interpretation_t format) {
  return {__nv_cvt_fp8_to_halfraw(bits & 0xff, format).x,
          __nv_cvt_fp8_to_halfraw(bits >> 8, format).x};
}

#define SONDE_CPU_FP8_TYPES(name, format)                                                    \
  struct __nv_fp8_##name {                                                                   \
    __nv_fp8_##name() = default;                                                             \
    template <class T, class = typename std::enable_if<                                      \
                           std::is_arithmetic<T>::value || std::is_same<T, __half>::value || \
                           std::is_same<T, __nv_bfloat16>::value>::type>                     \
    explicit __nv_fp8_##name(T value)                                                        \
        : __x(sonde_cpu::byte_float(format).encode(sonde_cpu::exactly(value), true)) {}      \
    explicit operator float() const { return sonde_cpu::byte_float(format).decode(__x); }    \
    explicit operator double() const { return static_cast<float>(*this); }                   \
    explicit operator bool() const { return (__x & 0x7f) != 0; }                             \
    explicit operator __half() const { return __float2half(static_cast<float>(*this)); }     \
    explicit operator __nv_bfloat16() const {                                                \
      return __float2bfloat16(static_cast<float>(*this));                                    \
    }                                                                                        \
    template <class T, class = typename std::enable_if<std::is_integral<T>::value>::type>    \
    explicit operator T() const {                                                            \
      return sonde_cpu::to_integer<T>(static_cast<float>(*this), FE_TOWARDZERO);             \
    }                                                                                        \
    __nv_fp8_storage_t __x;                                                                  \
  };                                                                                         \
  struct __nv_fp8x2_##name {                                                                 \
    __nv_fp8x2_##name() = default;                                                           \
    template <class Two, class = decltype(Two::y)>                                           \
    explicit __nv_fp8x2_##name(Two pair)                                                     \
        : __x(static_cast<__nv_fp8x2_storage_t>(__nv_fp8_##name(pair.y).__x << 8 |           \
                                                __nv_fp8_##name(pair.x).__x)) {}             \
    explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }    \
    explicit operator float2() const { return __half22float2(static_cast<__half2>(*this)); } \
    __nv_fp8x2_storage_t __x;                                                                \
  };                                                                                         \
  struct __nv_fp8x4_##name {                                                                 \
    __nv_fp8x4_##name() = default;                                                           \
    template <class Two>                                                                     \
    explicit __nv_fp8x4_##name(Two low, Two high)                                            \
        : __x(static_cast<__nv_fp8x4_storage_t>(__nv_fp8x2_##name(high).__x) << 16 |         \
              __nv_fp8x2_##name(low).__x) {}                                                 \
    template <class Four, class = decltype(Four::w)>                                         \
    explicit __nv_fp8x4_##name(Four all)                                                     \
        : __nv_fp8x4_##name(double2{all.x, all.y}, double2{all.z, all.w}) {}                 \
    explicit operator float4() const {                                                       \
      const sonde_cpu::ByteFloat byte = sonde_cpu::byte_float(format);                       \
      return {byte.decode(__x), byte.decode(__x >> 8), byte.decode(__x >> 16),               \
              byte.decode(__x >> 24)};                                                       \
    }                                                                                        \
    __nv_fp8x4_storage_t __x;                                                                \
  };
SONDE_CPU_FP8_TYPES(e4m3, __NV_E4M3)
SONDE_CPU_FP8_TYPES(e5m2, __NV_E5M2)
#undef SONDE_CPU_FP8_TYPES
