// bfloat16 and bfloat162.
#pragma once

// Programs test for the vendor's include guards.
#define __CUDA_BF16_H__
#define __CUDA_BF16_TYPES_EXIST__

#include "cuda_fp16.h"

#define SONDE_CPU_ONE __nv_bfloat16
#define SONDE_CPU_TWO __nv_bfloat162
#define SONDE_CPU_RAW_ONE __nv_bfloat16_raw
#define SONDE_CPU_RAW_TWO __nv_bfloat162_raw
#define SONDE_CPU_NAME(before, after) before##bfloat16##after
#define SONDE_CPU_NAME2(before, between, after) before##bfloat16##between##bfloat16##after
#define SONDE_CPU_FORMAT sonde_cpu::ShortFloat<7>

#if !defined(__CUDA_NO_BFLOAT16_CONVERSIONS__) && !defined(__HIP_NO_BFLOAT16_CONVERSIONS__)
#define SONDE_CPU_CONVERTS 1
#endif
#if !defined(__CUDA_NO_BFLOAT16_OPERATORS__) && !defined(__HIP_NO_BFLOAT16_OPERATORS__)
#define SONDE_CPU_OPERATORS 1
#endif
#ifndef __CUDA_NO_BFLOAT162_OPERATORS__
#define SONDE_CPU_PAIR_OPERATORS 1
#endif

#include "sonde_cpu/short_float.inc"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(1)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
