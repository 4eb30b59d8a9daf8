// The driver's virtual memory. As on a GPU that lacks it, its attribute is 0 and each call fails,
// so a program that asks first builds and runs. C accepts this header too.
#pragma once

#include "driver_constants.h"

typedef unsigned long long CUmemGenericAllocationHandle;
typedef enum { CU_MEM_ALLOCATION_TYPE_PINNED = 1 } CUmemAllocationType;
typedef enum {
  CU_MEM_HANDLE_TYPE_NONE,
  CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
} CUmemAllocationHandleType;
typedef enum { CU_MEM_LOCATION_TYPE_DEVICE = 1, CU_MEM_LOCATION_TYPE_HOST } CUmemLocationType;
typedef enum {
  CU_MEM_ALLOC_GRANULARITY_MINIMUM,
  CU_MEM_ALLOC_GRANULARITY_RECOMMENDED
} CUmemAllocationGranularity_flags;
typedef enum {
  CU_MEM_ACCESS_FLAGS_PROT_NONE = 0,
  CU_MEM_ACCESS_FLAGS_PROT_READ = 1,
  CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3
} CUmemAccess_flags;

typedef struct CUmemLocation_st {
  CUmemLocationType type;
  int id;
} CUmemLocation;

typedef struct CUmemAccessDesc_st {
  CUmemLocation location;
  CUmemAccess_flags flags;
} CUmemAccessDesc;

typedef struct CUmemAllocationProp_st {
  CUmemAllocationType type;
  CUmemAllocationHandleType requestedHandleTypes;
  CUmemLocation location;
  void* win32HandleMetaData;
  struct {
    unsigned char compressionType, gpuDirectRDMACapable, reserved[6];
  } allocFlags;
} CUmemAllocationProp;

// X(name, parameters)
#define SONDE_CPU_VIRTUAL_MEMORY_CALLS(X)                                                    \
  X(cuMemAddressReserve, CUdeviceptr*, size_t, size_t, CUdeviceptr, unsigned long long)      \
  X(cuMemAddressFree, CUdeviceptr, size_t)                                                   \
  X(cuMemCreate, CUmemGenericAllocationHandle*, size_t, const CUmemAllocationProp*,          \
    unsigned long long)                                                                      \
  X(cuMemRelease, CUmemGenericAllocationHandle)                                              \
  X(cuMemMap, CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long) \
  X(cuMemUnmap, CUdeviceptr, size_t)                                                         \
  X(cuMemSetAccess, CUdeviceptr, size_t, const CUmemAccessDesc*, size_t)                     \
  X(cuMemGetAllocationGranularity, size_t*, const CUmemAllocationProp*,                      \
    CUmemAllocationGranularity_flags)

#ifdef __cplusplus
extern "C" {
#endif

#define SONDE_CPU_DECLARE(name, ...) CUresult name(__VA_ARGS__);
SONDE_CPU_VIRTUAL_MEMORY_CALLS(SONDE_CPU_DECLARE)
#undef SONDE_CPU_DECLARE

#ifdef __cplusplus
}
#endif
