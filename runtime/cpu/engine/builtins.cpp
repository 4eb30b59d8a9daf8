// The variables that kernels read. This file alone has debug information, so that a debugger knows
// their types where a kernel never mentions them.
#include "device_launch_parameters.h"

SONDE_CPU_PER_THREAD uint3 threadIdx;
SONDE_CPU_PER_THREAD uint3 blockIdx;
SONDE_CPU_PER_THREAD dim3 blockDim;
SONDE_CPU_PER_THREAD dim3 gridDim;
SONDE_CPU_PER_THREAD void* sonde_cpu_dynamic_shared;
