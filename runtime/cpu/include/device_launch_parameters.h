// threadIdx and its kin.
#pragma once

#include "sonde_cpu/entry_points.h"

#ifndef SONDE_CPU_WARP_SIZE
#define SONDE_CPU_WARP_SIZE 32
#endif

// To a kernel these never change, which lets the compiler keep them in registers.
#ifndef SONDE_CPU_FIXED
#define SONDE_CPU_FIXED const
#endif

extern SONDE_CPU_PER_THREAD uint3 threadIdx;
extern SONDE_CPU_PER_THREAD SONDE_CPU_FIXED uint3 blockIdx;
extern SONDE_CPU_PER_THREAD SONDE_CPU_FIXED dim3 blockDim;
extern SONDE_CPU_PER_THREAD SONDE_CPU_FIXED dim3 gridDim;
// Kept even where nothing uses it, so that a debugger can print it.
static constexpr int warpSize __attribute__((used)) = SONDE_CPU_WARP_SIZE;
