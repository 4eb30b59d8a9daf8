// HIP on Sonde's CPU device.
#pragma once

#include "../cuda_runtime.h"
#include "hip_runtime_api.h"

#ifdef __SONDE_CC__
#include "../sonde_cpu/hip_device.h"
#endif
