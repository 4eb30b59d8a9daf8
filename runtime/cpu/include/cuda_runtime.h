// The CUDA runtime of Sonde's CPU device. Under `sonde cc` it brings the device's functions too.
#pragma once
// `sonde cc` includes this by its path, and it must not pass for the user's code.
#pragma GCC system_header

#define __CUDA_RUNTIME_H__

#include "cuda_runtime_api.h"
#include "vector_functions.h"

#ifdef __cplusplus
#include "sonde_cpu/typed_api.h"
#endif

#if defined(__SONDE_CC__) && !defined(__clang__) && __GNUC__ < 9
#error "sonde cc needs g++ 9 or later. Put one first on PATH, or name it with -ccbin."
#elif defined(__SONDE_CC__)
#include "sonde_cpu/device.h"
#endif
