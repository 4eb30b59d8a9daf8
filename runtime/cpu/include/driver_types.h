// The types and constants of the runtime API. C accepts this header too.
#pragma once

#include <limits.h>
#include <stddef.h>

#include "sonde_cpu/errors.h"
#include "vector_types.h"

// Programs test for the vendor's include guards.
#define __DRIVER_TYPES_H__

#define SONDE_CPU_ERROR_CODE(cuda_name, hip_name, value, message) cuda##cuda_name = (value),
#define SONDE_CPU_OTHER_ERROR(name, value) cudaError##name = (value),
typedef enum cudaError {
  SONDE_CPU_ERRORS(SONDE_CPU_ERROR_CODE) SONDE_CPU_OTHER_ERRORS(SONDE_CPU_OTHER_ERROR)
} cudaError_t;
#undef SONDE_CPU_OTHER_ERROR
#undef SONDE_CPU_ERROR_CODE

typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef struct CUmemPoolHandle_st* cudaMemPool_t;
typedef void (*cudaHostFn_t)(void* data);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void* data);

#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaEventInterprocess 4
#define cudaEventRecordDefault 0
#define cudaEventRecordExternal 1
#define cudaEventWaitDefault 0
#define cudaEventWaitExternal 1
#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaHostRegisterIoMemory 4
#define cudaHostRegisterReadOnly 8
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4
#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceBlockingSync 4
#define cudaDeviceScheduleMask 7
#define cudaDeviceMapHost 8
#define cudaDeviceLmemResizeToMax 16
#define cudaOccupancyDefault 0
#define cudaOccupancyDisableCachingOverride 1
#define cudaEnableDefault 0
#define cudaEnableLegacyStream 1
#define cudaEnablePerThreadDefaultStream 2
#define cudaCpuDeviceId (-1)
#define cudaInvalidDeviceId (-2)

typedef enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
} cudaMemcpyKind;

typedef enum cudaMemoryType {
  cudaMemoryTypeUnregistered,
  cudaMemoryTypeHost,
  cudaMemoryTypeDevice,
  cudaMemoryTypeManaged
} cudaMemoryType;

typedef enum cudaMemoryAdvise {
  cudaMemAdviseSetReadMostly = 1,
  cudaMemAdviseUnsetReadMostly,
  cudaMemAdviseSetPreferredLocation,
  cudaMemAdviseUnsetPreferredLocation,
  cudaMemAdviseSetAccessedBy,
  cudaMemAdviseUnsetAccessedBy
} cudaMemoryAdvise;

typedef enum cudaDeviceP2PAttr {
  cudaDevP2PAttrPerformanceRank = 1,
  cudaDevP2PAttrAccessSupported,
  cudaDevP2PAttrNativeAtomicSupported,
  cudaDevP2PAttrCudaArrayAccessSupported
} cudaDeviceP2PAttr;

typedef enum cudaDriverEntryPointQueryResult {
  cudaDriverEntryPointSuccess,
  cudaDriverEntryPointSymbolNotFound,
  cudaDriverEntryPointVersionNotSufficent
} cudaDriverEntryPointQueryResult;

typedef enum cudaComputeMode {
  cudaComputeModeDefault,
  cudaComputeModeExclusive,
  cudaComputeModeProhibited,
  cudaComputeModeExclusiveProcess
} cudaComputeMode;

typedef enum cudaLimit {
  cudaLimitStackSize,
  cudaLimitPrintfFifoSize,
  cudaLimitMallocHeapSize,
  cudaLimitDevRuntimeSyncDepth,
  cudaLimitDevRuntimePendingLaunchCount,
  cudaLimitMaxL2FetchGranularity,
  cudaLimitPersistingL2CacheSize
} cudaLimit;

typedef enum cudaFuncCache {
  cudaFuncCachePreferNone,
  cudaFuncCachePreferShared,
  cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual
} cudaFuncCache;

typedef enum cudaSharedMemConfig {
  cudaSharedMemBankSizeDefault,
  cudaSharedMemBankSizeFourByte,
  cudaSharedMemBankSizeEightByte
} cudaSharedMemConfig;

typedef enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1 = 0,
  cudaSharedmemCarveoutMaxShared = 100
} cudaSharedCarveout;

typedef enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
  cudaFuncAttributePreferredSharedMemoryCarveout = 9,
  cudaFuncAttributeNonPortableClusterSizeAllowed = 14
} cudaFuncAttribute;

typedef enum cudaStreamCaptureStatus {
  cudaStreamCaptureStatusNone,
  cudaStreamCaptureStatusActive,
  cudaStreamCaptureStatusInvalidated
} cudaStreamCaptureStatus;

// X(CUDA's name, HIP's name, value, the field of cudaDeviceProp that answers it)
#define SONDE_CPU_DEVICE_ATTRIBUTES(X)                                                            \
  X(MaxThreadsPerBlock, MaxThreadsPerBlock, 1, maxThreadsPerBlock)                                \
  X(MaxBlockDimX, MaxBlockDimX, 2, maxThreadsDim[0])                                              \
  X(MaxBlockDimY, MaxBlockDimY, 3, maxThreadsDim[1])                                              \
  X(MaxBlockDimZ, MaxBlockDimZ, 4, maxThreadsDim[2])                                              \
  X(MaxGridDimX, MaxGridDimX, 5, maxGridSize[0])                                                  \
  X(MaxGridDimY, MaxGridDimY, 6, maxGridSize[1])                                                  \
  X(MaxGridDimZ, MaxGridDimZ, 7, maxGridSize[2])                                                  \
  X(MaxSharedMemoryPerBlock, MaxSharedMemoryPerBlock, 8, sharedMemPerBlock)                       \
  X(TotalConstantMemory, TotalConstantMemory, 9, totalConstMem)                                   \
  X(WarpSize, WarpSize, 10, warpSize)                                                             \
  X(MaxPitch, MaxPitch, 11, memPitch)                                                             \
  X(MaxRegistersPerBlock, MaxRegistersPerBlock, 12, regsPerBlock)                                 \
  X(ClockRate, ClockRate, 13, clockRate)                                                          \
  X(TextureAlignment, TextureAlignment, 14, textureAlignment)                                     \
  X(GpuOverlap, DeviceOverlap, 15, deviceOverlap)                                                 \
  X(MultiProcessorCount, MultiprocessorCount, 16, multiProcessorCount)                            \
  X(KernelExecTimeout, KernelExecTimeout, 17, kernelExecTimeoutEnabled)                           \
  X(Integrated, Integrated, 18, integrated)                                                       \
  X(CanMapHostMemory, CanMapHostMemory, 19, canMapHostMemory)                                     \
  X(ComputeMode, ComputeMode, 20, computeMode)                                                    \
  X(MaxTexture1DWidth, MaxTexture1DWidth, 21, maxTexture1D)                                       \
  X(MaxTexture2DWidth, MaxTexture2DWidth, 22, maxTexture2D[0])                                    \
  X(MaxTexture2DHeight, MaxTexture2DHeight, 23, maxTexture2D[1])                                  \
  X(MaxTexture3DWidth, MaxTexture3DWidth, 24, maxTexture3D[0])                                    \
  X(MaxTexture3DHeight, MaxTexture3DHeight, 25, maxTexture3D[1])                                  \
  X(MaxTexture3DDepth, MaxTexture3DDepth, 26, maxTexture3D[2])                                    \
  X(MaxTexture2DLayeredWidth, MaxTexture2DLayeredWidth, 27, maxTexture2DLayered[0])               \
  X(MaxTexture2DLayeredHeight, MaxTexture2DLayeredHeight, 28, maxTexture2DLayered[1])             \
  X(MaxTexture2DLayeredLayers, MaxTexture2DLayeredLayers, 29, maxTexture2DLayered[2])             \
  X(SurfaceAlignment, SurfaceAlignment, 30, surfaceAlignment)                                     \
  X(ConcurrentKernels, ConcurrentKernels, 31, concurrentKernels)                                  \
  X(EccEnabled, EccEnabled, 32, ECCEnabled)                                                       \
  X(PciBusId, PciBusId, 33, pciBusID)                                                             \
  X(PciDeviceId, PciDeviceId, 34, pciDeviceID)                                                    \
  X(TccDriver, TccDriver, 35, tccDriver)                                                          \
  X(MemoryClockRate, MemoryClockRate, 36, memoryClockRate)                                        \
  X(GlobalMemoryBusWidth, MemoryBusWidth, 37, memoryBusWidth)                                     \
  X(L2CacheSize, L2CacheSize, 38, l2CacheSize)                                                    \
  X(MaxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor)    \
  X(AsyncEngineCount, AsyncEngineCount, 40, asyncEngineCount)                                     \
  X(UnifiedAddressing, UnifiedAddressing, 41, unifiedAddressing)                                  \
  X(MaxTexture1DLayeredWidth, MaxTexture1DLayeredWidth, 42, maxTexture1DLayered[0])               \
  X(MaxTexture1DLayeredLayers, MaxTexture1DLayeredLayers, 43, maxTexture1DLayered[1])             \
  X(PciDomainId, PciDomainID, 50, pciDomainID)                                                    \
  X(TexturePitchAlignment, TexturePitchAlignment, 51, texturePitchAlignment)                      \
  X(MaxTexture1DLinearWidth, MaxTexture1DLinear, 69, maxTexture1DLinear)                          \
  X(ComputeCapabilityMajor, ComputeCapabilityMajor, 75, major)                                    \
  X(ComputeCapabilityMinor, ComputeCapabilityMinor, 76, minor)                                    \
  X(StreamPrioritiesSupported, StreamPrioritiesSupported, 78, streamPrioritiesSupported)          \
  X(GlobalL1CacheSupported, GlobalL1CacheSupported, 79, globalL1CacheSupported)                   \
  X(LocalL1CacheSupported, LocalL1CacheSupported, 80, localL1CacheSupported)                      \
  X(MaxSharedMemoryPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, 81,                       \
    sharedMemPerMultiprocessor)                                                                   \
  X(MaxRegistersPerMultiprocessor, MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor)      \
  X(ManagedMemory, ManagedMemory, 83, managedMemory)                                              \
  X(IsMultiGpuBoard, IsMultiGpuBoard, 84, isMultiGpuBoard)                                        \
  X(MultiGpuBoardGroupID, MultiGpuBoardGroupID, 85, multiGpuBoardGroupID)                         \
  X(HostNativeAtomicSupported, HostNativeAtomicSupported, 86, hostNativeAtomicSupported)          \
  X(SingleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio, 87,                       \
    singleToDoublePrecisionPerfRatio)                                                             \
  X(PageableMemoryAccess, PageableMemoryAccess, 88, pageableMemoryAccess)                         \
  X(ConcurrentManagedAccess, ConcurrentManagedAccess, 89, concurrentManagedAccess)                \
  X(ComputePreemptionSupported, ComputePreemptionSupported, 90, computePreemptionSupported)       \
  X(CanUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem, 91,                     \
    canUseHostPointerForRegisteredMem)                                                            \
  X(CooperativeLaunch, CooperativeLaunch, 95, cooperativeLaunch)                                  \
  X(CooperativeMultiDeviceLaunch, CooperativeMultiDeviceLaunch, 96, cooperativeMultiDeviceLaunch) \
  X(MaxSharedMemoryPerBlockOptin, SharedMemPerBlockOptin, 97, sharedMemPerBlockOptin)             \
  X(HostRegisterSupported, HostRegisterSupported, 99, hostRegisterSupported)                      \
  X(PageableMemoryAccessUsesHostPageTables, PageableMemoryAccessUsesHostPageTables, 100,          \
    pageableMemoryAccessUsesHostPageTables)                                                       \
  X(DirectManagedMemAccessFromHost, DirectManagedMemAccessFromHost, 101,                          \
    directManagedMemAccessFromHost)                                                               \
  X(MaxBlocksPerMultiprocessor, MaxBlocksPerMultiProcessor, 106, maxBlocksPerMultiProcessor)      \
  X(MaxPersistingL2CacheSize, PersistingL2CacheMaxSize, 108, persistingL2CacheMaxSize)            \
  X(MaxAccessPolicyWindowSize, AccessPolicyMaxWindowSize, 109, accessPolicyMaxWindowSize)         \
  X(ReservedSharedMemoryPerBlock, ReservedSharedMemPerBlock, 111, reservedSharedMemPerBlock)      \
  X(MemoryPoolsSupported, MemoryPoolsSupported, 115, memoryPoolsSupported)                        \
  X(GPUDirectRDMASupported, GPUDirectRDMASupported, 116, gpuDirectRDMASupported)                  \
  X(MemoryPoolSupportedHandleTypes, MemoryPoolSupportedHandleTypes, 119,                          \
    memoryPoolSupportedHandleTypes)                                                               \
  X(ClusterLaunch, ClusterLaunch, 120, clusterLaunch)

#define SONDE_CPU_ATTRIBUTE(cuda_name, hip_name, value, field) cudaDevAttr##cuda_name = (value),
typedef enum cudaDeviceAttr { SONDE_CPU_DEVICE_ATTRIBUTES(SONDE_CPU_ATTRIBUTE) } cudaDeviceAttr;
#undef SONDE_CPU_ATTRIBUTE

#ifndef CU_UUID_HAS_BEEN_DEFINED
#define CU_UUID_HAS_BEEN_DEFINED
struct CUuuid_st {
  char bytes[16];
};
#endif
typedef struct CUuuid_st cudaUUID_t;

// The union of what CUDA and HIP report. Programs hold it by value, so new fields take their room
// from `reserved`.
typedef struct cudaDeviceProp {
  char name[256];
  char gcnArchName[256];
  cudaUUID_t uuid;
  size_t totalGlobalMem, totalConstMem, memPitch;
  size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor;
  size_t maxSharedMemoryPerMultiProcessor, reservedSharedMemPerBlock;
  size_t textureAlignment, texturePitchAlignment, surfaceAlignment;
  int major, minor, warpSize, multiProcessorCount;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
  int maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
  int regsPerBlock, regsPerMultiprocessor;
  int clockRate, clockInstructionRate, memoryClockRate, memoryBusWidth;
  int l2CacheSize, persistingL2CacheMaxSize, accessPolicyMaxWindowSize;
  int deviceOverlap, asyncEngineCount, concurrentKernels, kernelExecTimeoutEnabled;
  int integrated, computeMode, ECCEnabled, tccDriver, isLargeBar, asicRevision;
  int pciBusID, pciDeviceID, pciDomainID, isMultiGpuBoard, multiGpuBoardGroupID;
  int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess;
  int pageableMemoryAccess, pageableMemoryAccessUsesHostPageTables;
  int directManagedMemAccessFromHost, canUseHostPointerForRegisteredMem;
  int hostNativeAtomicSupported, hostRegisterSupported, memoryPoolsSupported;
  int streamPrioritiesSupported, globalL1CacheSupported, localL1CacheSupported;
  int singleToDoublePrecisionPerfRatio, computePreemptionSupported;
  int cooperativeLaunch, cooperativeMultiDeviceLaunch, clusterLaunch;
  int maxTexture1D, maxTexture1DLinear, maxTexture2D[2], maxTexture3D[3];
  int maxTexture1DLayered[2], maxTexture2DLayered[3];
  int maxTexture1DMipmap, maxTexture2DMipmap[2], maxTexture2DLinear[3], maxTexture2DGather[2];
  int maxTextureCubemap, maxTextureCubemapLayered[2];
  int maxSurface1D, maxSurface2D[2], maxSurface3D[3], maxSurface1DLayered[2],
      maxSurface2DLayered[3];
  int sparseCudaArraySupported, hostRegisterReadOnlySupported, gpuDirectRDMASupported;
  int memoryPoolSupportedHandleTypes, ipcEventSupported, unifiedFunctionPointers,
      luidDeviceNodeMask;
  char luid[8];
  int reserved[33];
} cudaDeviceProp;

typedef struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA;
  int maxDynamicSharedSizeBytes, preferredShmemCarveout;
} cudaFuncAttributes;

typedef enum cudaMemLocationType {
  cudaMemLocationTypeInvalid,
  cudaMemLocationTypeDevice,
  cudaMemLocationTypeHost,
  cudaMemLocationTypeHostNuma,
  cudaMemLocationTypeHostNumaCurrent
} cudaMemLocationType;

typedef struct cudaMemLocation {
  cudaMemLocationType type;
  int id;
} cudaMemLocation;

typedef enum cudaAccessProperty {
  cudaAccessPropertyNormal,
  cudaAccessPropertyStreaming,
  cudaAccessPropertyPersisting
} cudaAccessProperty;

typedef struct cudaAccessPolicyWindow {
  void* base_ptr;
  size_t num_bytes;
  float hitRatio;
  cudaAccessProperty hitProp, missProp;
} cudaAccessPolicyWindow;

typedef enum cudaLaunchAttributeID {
  cudaLaunchAttributeIgnore = 0,
  cudaLaunchAttributeAccessPolicyWindow = 1,
  cudaLaunchAttributeCooperative = 2,
  cudaLaunchAttributeClusterDimension = 4,
  cudaLaunchAttributeProgrammaticStreamSerialization = 6,
  cudaLaunchAttributePriority = 8,
  cudaLaunchAttributePreferredSharedMemoryCarveout = 14
} cudaLaunchAttributeID;

typedef union cudaLaunchAttributeValue {
  char pad[64];
  cudaAccessPolicyWindow accessPolicyWindow;
  int cooperative, programmaticStreamSerializationAllowed, priority;
  unsigned int sharedMemCarveout;
  struct {
    unsigned int x, y, z;
  } clusterDim;
} cudaLaunchAttributeValue;

typedef struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  cudaLaunchAttributeValue val;
} cudaLaunchAttribute;

typedef cudaLaunchAttributeID cudaStreamAttrID;
typedef cudaLaunchAttributeValue cudaStreamAttrValue;
#define cudaStreamAttributeAccessPolicyWindow cudaLaunchAttributeAccessPolicyWindow
#define cudaStreamAttributePriority cudaLaunchAttributePriority

typedef struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned int numAttrs;
} cudaLaunchConfig_t;

typedef struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
  int isManaged;
  unsigned int allocationFlags;
} cudaPointerAttributes;

typedef struct cudaPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
} cudaPitchedPtr;

typedef struct cudaExtent {
  size_t width, height, depth;
} cudaExtent;

typedef struct cudaPos {
  size_t x, y, z;
} cudaPos;

typedef struct cudaMemcpy3DParms {
  struct cudaArray* srcArray;
  cudaPos srcPos;
  cudaPitchedPtr srcPtr;
  struct cudaArray* dstArray;
  cudaPos dstPos;
  cudaPitchedPtr dstPtr;
  cudaExtent extent;
  cudaMemcpyKind kind;
} cudaMemcpy3DParms;

static inline cudaPitchedPtr make_cudaPitchedPtr(void* data, size_t pitch, size_t width,
                                                 size_t height) {
  cudaPitchedPtr made = {data, pitch, width, height};
  return made;
}

static inline cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) {
  cudaExtent made = {width, height, depth};
  return made;
}

static inline cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
  cudaPos made = {x, y, z};
  return made;
}
