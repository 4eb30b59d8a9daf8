// threadIdx and its kin.
#pragma once

#include "sonde_cpu/entry_points.h"

#ifndef SONDE_CPU_WARP_SIZE
#define SONDE_CPU_WARP_SIZE 32
#endif

extern SONDE_CPU_PER_THREAD uint3 threadIdx;
extern SONDE_CPU_PER_THREAD uint3 blockIdx;
extern SONDE_CPU_PER_THREAD dim3 blockDim;
extern SONDE_CPU_PER_THREAD dim3 gridDim;
// Kept even where nothing uses it, so that a debugger can print it.
static constexpr int warpSize __attribute__((used)) = SONDE_CPU_WARP_SIZE;
