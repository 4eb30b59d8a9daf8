// The keywords of CUDA and HIP. `sonde cc` defines __SONDE_CC__ and translates them after
// preprocessing; to a plain compiler they mean nothing, as with the vendors' headers.
#pragma once

#define __SONDE_CPU__ 1

#ifdef __SONDE_CC__
// Programs test whether these are macros.
#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#define __shared__ __shared__
#define __constant__ __constant__
#define __managed__ __managed__
#define __forceinline__ __forceinline__
// Every lambda runs on both sides here.
#define __nv_is_extended_device_lambda_closure_type(type) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(type) false
#define __nv_is_extended_host_device_lambda_closure_type(type) __is_class(type)
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __forceinline__ inline
#define __sonde_cpu_may_inline__ true
#endif

#define __inline_hint__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define CUDARTAPI
#define CUDART_CB

#ifdef __cplusplus
#define SONDE_CPU_DEFAULT(value) = value
#else
#define SONDE_CPU_DEFAULT(value)
#endif
