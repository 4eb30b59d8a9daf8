// half and half2.
#pragma once

// Programs test for the vendor's include guards.
#define __CUDA_FP16_H__
#define __CUDA_FP16_TYPES_EXIST__

#include "sonde_cpu/short_float.h"

#define SONDE_CPU_ONE __half
#define SONDE_CPU_TWO __half2
#define SONDE_CPU_RAW_ONE __half_raw
#define SONDE_CPU_RAW_TWO __half2_raw
#define SONDE_CPU_NAME(before, after) before##half##after
#define SONDE_CPU_NAME2(before, between, after) before##half##between##half##after
#define SONDE_CPU_FORMAT sonde_cpu::ShortFloat<10>

#if !defined(__CUDA_NO_HALF_CONVERSIONS__) && !defined(__HIP_NO_HALF_CONVERSIONS__)
#define SONDE_CPU_CONVERTS 1
#endif
#if !defined(__CUDA_NO_HALF_OPERATORS__) && !defined(__HIP_NO_HALF_OPERATORS__)
#define SONDE_CPU_OPERATORS 1
#endif
#ifndef __CUDA_NO_HALF2_OPERATORS__
#define SONDE_CPU_PAIR_OPERATORS 1
#endif

#include "sonde_cpu/short_float.inc"

using half = __half;
using half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;

#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(1)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
