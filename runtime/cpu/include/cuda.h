// The driver API of the CPU device. Its modules come from NVRTC or `sonde cc -cubin`.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION 12040
#define __cuda_cuda_h__

#include "sonde_cpu/driver_calls.h"
#include "sonde_cpu/virtual_memory_api.h"
