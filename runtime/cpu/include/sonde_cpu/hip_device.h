// What HIP's kernel language has beyond CUDA's.
#pragma once

#include <algorithm>

#include "device.h"
#include "hip_vectors.h"

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
// The second macro lets HIP_KERNEL_NAME's commas through.
#define hipLaunchKernelGGL(kernel, ...) SONDE_CPU_HIP_LAUNCH((kernel), __VA_ARGS__)
// clang-format off
#define SONDE_CPU_HIP_LAUNCH(kernel, grid, block, shared_bytes, stream, ...) \
  kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)
// clang-format on

#define hipThreadIdx_x (threadIdx.x)
#define hipThreadIdx_y (threadIdx.y)
#define hipThreadIdx_z (threadIdx.z)
#define hipBlockIdx_x (blockIdx.x)
#define hipBlockIdx_y (blockIdx.y)
#define hipBlockIdx_z (blockIdx.z)
#define hipBlockDim_x (blockDim.x)
#define hipBlockDim_y (blockDim.y)
#define hipBlockDim_z (blockDim.z)
#define hipGridDim_x (gridDim.x)
#define hipGridDim_y (gridDim.y)
#define hipGridDim_z (gridDim.z)

#define __AMDGCN_WAVEFRONT_SIZE SONDE_CPU_WARP_SIZE
#define __AMDGCN_WAVEFRONT_SIZE__ SONDE_CPU_WARP_SIZE

#ifdef __HIP_DEVICE_COMPILE__
#define SONDE_CPU_DEVICE_PASS 1
#else
#define SONDE_CPU_DEVICE_PASS 0
#endif
#define __HIP_ARCH_HAS_3DGRID__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_DOUBLES__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_FLOAT_ATOMIC_ADD__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_GLOBAL_FLOAT_ATOMIC_EXCH__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_GLOBAL_INT32_ATOMICS__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_GLOBAL_INT64_ATOMICS__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_SHARED_FLOAT_ATOMIC_EXCH__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_SHARED_INT32_ATOMICS__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_SHARED_INT64_ATOMICS__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_SYNC_THREAD_EXT__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_THREAD_FENCE_SYSTEM__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_WARP_BALLOT__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_WARP_FUNNEL_SHIFT__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_WARP_SHUFFLE__ SONDE_CPU_DEVICE_PASS
#define __HIP_ARCH_HAS_WARP_VOTE__ SONDE_CPU_DEVICE_PASS

static inline unsigned int __lane_id() {
  return sonde_cpu::lane();
}
static inline unsigned long long __lanemask_eq() {
  return 1ULL << __lane_id();
}
static inline unsigned long long __lanemask_lt() {
  return __lanemask_eq() - 1;
}
static inline unsigned long long __lanemask_gt() {
  return (~0ULL >> (64 - warpSize)) & ~(__lanemask_lt() | __lanemask_eq());
}

inline unsigned long long __bitextract_u64(unsigned long long value, unsigned int first,
                                           unsigned int width) {
  return value >> (first & 63) & ((1ULL << (width & 63)) - 1);
}
inline unsigned int __bitextract_u32(unsigned int value, unsigned int first, unsigned int width) {
  return static_cast<unsigned int>(__bitextract_u64(value, first & 31, width & 31));
}
inline unsigned long long __bitinsert_u64(unsigned long long into, unsigned long long value,
                                          unsigned int first, unsigned int width) {
  const unsigned long long mask = ((1ULL << (width & 63)) - 1) << (first & 63);
  return (into & ~mask) | (value << (first & 63) & mask);
}
inline unsigned int __bitinsert_u32(unsigned int into, unsigned int value, unsigned int first,
                                    unsigned int width) {
  return static_cast<unsigned int>(__bitinsert_u64(into, value, first & 31, width & 31));
}

#define SONDE_CPU_HIP_ATOMICS(T)                            \
  SONDE_CPU_UPDATE(atomicMin, T, value < old ? value : old) \
  SONDE_CPU_UPDATE(atomicMax, T, value > old ? value : old) \
  SONDE_CPU_UPDATE(atomicSub, T, old - value)               \
  SONDE_CPU_UPDATE(unsafeAtomicAdd, T, old + value)         \
  SONDE_CPU_UPDATE(safeAtomicAdd, T, old + value)           \
  SONDE_CPU_SWAP(atomicCAS, T)
#ifdef __HIPCC__
SONDE_CPU_HIP_ATOMICS(float)
SONDE_CPU_HIP_ATOMICS(double)
SONDE_CPU_UPDATE(atomicExch, double, value)
SONDE_CPU_INTEGER_ATOMICS(, unsigned long)
#endif

// Device properties must agree with the kernels on how wide a wavefront is.
__attribute__((constructor(102))) static void sonde_cpu_announce_warp_size() {
  sonde_cpu_set_warp_size(warpSize);
}
