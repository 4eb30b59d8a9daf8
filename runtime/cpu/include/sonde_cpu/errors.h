// The runtime's error codes, as X(CUDA's name, HIP's name, value, CUDA's message).
#pragma once

#define SONDE_CPU_ERRORS(X)                                                                        \
  X(Success, Success, 0, "no error")                                                               \
  X(ErrorInvalidValue, ErrorInvalidValue, 1, "invalid argument")                                   \
  X(ErrorMemoryAllocation, ErrorOutOfMemory, 2, "out of memory")                                   \
  X(ErrorInitializationError, ErrorNotInitialized, 3, "initialization error")                      \
  X(ErrorCudartUnloading, ErrorDeinitialized, 4, "driver shutting down")                           \
  X(ErrorProfilerDisabled, ErrorProfilerDisabled, 5, "profiler disabled")                          \
  X(ErrorInvalidConfiguration, ErrorInvalidConfiguration, 9, "invalid configuration argument")     \
  X(ErrorInvalidPitchValue, ErrorInvalidPitchValue, 12, "invalid pitch argument")                  \
  X(ErrorInvalidSymbol, ErrorInvalidSymbol, 13, "invalid device symbol")                           \
  X(ErrorInvalidHostPointer, ErrorInvalidHostPointer, 16, "invalid host pointer")                  \
  X(ErrorInvalidDevicePointer, ErrorInvalidDevicePointer, 17, "invalid device pointer")            \
  X(ErrorInvalidChannelDescriptor, ErrorInvalidChannelDescriptor, 20,                              \
    "invalid channel descriptor")                                                                  \
  X(ErrorInvalidMemcpyDirection, ErrorInvalidMemcpyDirection, 21,                                  \
    "invalid copy direction for memcpy")                                                           \
  X(ErrorInvalidFilterSetting, ErrorInvalidFilterSetting, 26,                                      \
    "linear filtering not supported for non-float type")                                           \
  X(ErrorInvalidNormSetting, ErrorInvalidNormSetting, 27,                                          \
    "read as normalized float not supported for data type")                                        \
  X(ErrorInsufficientDriver, ErrorInsufficientDriver, 35,                                          \
    "CUDA driver version is insufficient for CUDA runtime version")                                \
  X(ErrorDevicesUnavailable, ErrorDevicesUnavailable, 46,                                          \
    "CUDA-capable device(s) is/are busy or unavailable")                                           \
  X(ErrorMissingConfiguration, ErrorMissingConfiguration, 52,                                      \
    "__global__ function call is not configured")                                                  \
  X(ErrorInvalidDeviceFunction, ErrorInvalidDeviceFunction, 98, "invalid device function")         \
  X(ErrorNoDevice, ErrorNoDevice, 100, "no CUDA-capable device is detected")                       \
  X(ErrorInvalidDevice, ErrorInvalidDevice, 101, "invalid device ordinal")                         \
  X(ErrorInvalidKernelImage, ErrorInvalidImage, 200, "device kernel image is invalid")             \
  X(ErrorDeviceUninitialized, ErrorInvalidContext, 201, "invalid device context")                  \
  X(ErrorNoKernelImageForDevice, ErrorNoBinaryForGpu, 209,                                         \
    "no kernel image is available for execution on the device")                                    \
  X(ErrorECCUncorrectable, ErrorECCNotCorrectable, 214, "uncorrectable ECC error encountered")     \
  X(ErrorUnsupportedLimit, ErrorUnsupportedLimit, 215,                                             \
    "limit is not supported on this architecture")                                                 \
  X(ErrorPeerAccessUnsupported, ErrorPeerAccessUnsupported, 217,                                   \
    "peer access is not supported between these two devices")                                      \
  X(ErrorInvalidResourceHandle, ErrorInvalidHandle, 400, "invalid resource handle")                \
  X(ErrorIllegalState, ErrorIllegalState, 401,                                                     \
    "the operation cannot be performed in the present state")                                      \
  X(ErrorSymbolNotFound, ErrorNotFound, 500, "named symbol not found")                             \
  X(ErrorNotReady, ErrorNotReady, 600, "device not ready")                                         \
  X(ErrorIllegalAddress, ErrorIllegalAddress, 700, "an illegal memory access was encountered")     \
  X(ErrorLaunchOutOfResources, ErrorLaunchOutOfResources, 701,                                     \
    "too many resources requested for launch")                                                     \
  X(ErrorLaunchTimeout, ErrorLaunchTimeOut, 702, "the launch timed out and was terminated")        \
  X(ErrorPeerAccessAlreadyEnabled, ErrorPeerAccessAlreadyEnabled, 704,                             \
    "peer access is already enabled")                                                              \
  X(ErrorPeerAccessNotEnabled, ErrorPeerAccessNotEnabled, 705, "peer access has not been enabled") \
  X(ErrorSetOnActiveProcess, ErrorSetOnActiveProcess, 708,                                         \
    "cannot set while device is active in this process")                                           \
  X(ErrorAssert, ErrorAssert, 710, "device-side assert triggered")                                 \
  X(ErrorHostMemoryAlreadyRegistered, ErrorHostMemoryAlreadyRegistered, 712,                       \
    "part or all of the requested memory range is already mapped")                                 \
  X(ErrorHostMemoryNotRegistered, ErrorHostMemoryNotRegistered, 713,                               \
    "pointer does not correspond to a registered memory region")                                   \
  X(ErrorHardwareStackError, ErrorHardwareStackError, 714, "hardware stack error")                 \
  X(ErrorIllegalInstruction, ErrorIllegalInstruction, 715,                                         \
    "an illegal instruction was encountered")                                                      \
  X(ErrorMisalignedAddress, ErrorMisalignedAddress, 716, "misaligned address")                     \
  X(ErrorLaunchFailure, ErrorLaunchFailure, 719, "unspecified launch failure")                     \
  X(ErrorCooperativeLaunchTooLarge, ErrorCooperativeLaunchTooLarge, 720,                           \
    "too many blocks in cooperative launch")                                                       \
  X(ErrorNotPermitted, ErrorNotPermitted, 800, "operation not permitted")                          \
  X(ErrorNotSupported, ErrorNotSupported, 801, "operation not supported")                          \
  X(ErrorStreamCaptureUnsupported, ErrorStreamCaptureUnsupported, 900,                             \
    "operation not permitted when stream is capturing")                                            \
  X(ErrorStreamCaptureInvalidated, ErrorStreamCaptureInvalidated, 901,                             \
    "operation failed due to a previous error during capture")                                     \
  X(ErrorStreamCaptureMerge, ErrorStreamCaptureMerge, 902,                                         \
    "operation would result in a merge of separate capture sequences")                             \
  X(ErrorStreamCaptureUnmatched, ErrorStreamCaptureUnmatched, 903,                                 \
    "capture was not ended in the same stream as it began")                                        \
  X(ErrorStreamCaptureUnjoined, ErrorStreamCaptureUnjoined, 904,                                   \
    "capturing stream has unjoined work")                                                          \
  X(ErrorStreamCaptureIsolation, ErrorStreamCaptureIsolation, 905,                                 \
    "dependency created on uncaptured work in another stream")                                     \
  X(ErrorStreamCaptureImplicit, ErrorStreamCaptureImplicit, 906,                                   \
    "operation would make the legacy stream depend on a capturing blocking stream")                \
  X(ErrorStreamCaptureWrongThread, ErrorStreamCaptureWrongThread, 908,                             \
    "attempt to terminate a thread-local capture sequence from another thread")                    \
  X(ErrorGraphExecUpdateFailure, ErrorGraphExecUpdateFailure, 910,                                 \
    "the graph update was not performed")                                                          \
  X(ErrorUnknown, ErrorUnknown, 999, "unknown error")

// The CPU device never returns these, but programs name them. X(name after cudaError, value)
// clang-format off
#define SONDE_CPU_OTHER_ERRORS(X) \
  X(ProfilerNotInitialized, 6) X(ProfilerAlreadyStarted, 7) X(ProfilerAlreadyStopped, 8) \
  X(InvalidTexture, 18) X(InvalidTextureBinding, 19) X(AddressOfConstant, 22) \
  X(TextureFetchFailed, 23) X(TextureNotBound, 24) X(SynchronizationError, 25) \
  X(MixedDeviceExecution, 28) X(NotYetImplemented, 31) X(MemoryValueTooLarge, 32) \
  X(StubLibrary, 34) X(CallRequiresNewerDriver, 36) X(InvalidSurface, 37) \
  X(DuplicateVariableName, 43) X(DuplicateTextureName, 44) X(DuplicateSurfaceName, 45) \
  X(IncompatibleDriverContext, 49) X(PriorLaunchFailure, 53) X(LaunchMaxDepthExceeded, 65) \
  X(LaunchFileScopedTex, 66) X(LaunchFileScopedSurf, 67) X(SyncDepthExceeded, 68) \
  X(LaunchPendingCountExceeded, 69) X(DeviceNotLicensed, 102) \
  X(SoftwareValidityNotEstablished, 103) X(StartupFailure, 127) X(MapBufferObjectFailed, 205) \
  X(UnmapBufferObjectFailed, 206) X(ArrayIsMapped, 207) X(AlreadyMapped, 208) \
  X(AlreadyAcquired, 210) X(NotMapped, 211) X(NotMappedAsArray, 212) X(NotMappedAsPointer, 213) \
  X(DeviceAlreadyInUse, 216) X(InvalidPtx, 218) X(InvalidGraphicsContext, 219) \
  X(NvlinkUncorrectable, 220) X(JitCompilerNotFound, 221) X(UnsupportedPtxVersion, 222) \
  X(JitCompilationDisabled, 223) X(UnsupportedExecAffinity, 224) X(UnsupportedDevSideSync, 225) \
  X(Contained, 226) X(InvalidSource, 300) X(FileNotFound, 301) X(SharedObjectSymbolNotFound, 302) \
  X(SharedObjectInitFailed, 303) X(OperatingSystem, 304) X(LossyQuery, 402) \
  X(LaunchIncompatibleTexturing, 703) X(ContextIsDestroyed, 709) X(TooManyPeers, 711) \
  X(InvalidAddressSpace, 717) X(InvalidPc, 718) X(TensorMemoryLeak, 721) X(SystemNotReady, 802) \
  X(SystemDriverMismatch, 803) X(CompatNotSupportedOnDevice, 804) X(MpsConnectionFailed, 805) \
  X(MpsRpcFailure, 806) X(MpsServerNotReady, 807) X(MpsMaxClientsReached, 808) \
  X(MpsMaxConnectionsReached, 809) X(MpsClientTerminated, 810) X(CdpNotSupported, 811) \
  X(CdpVersionMismatch, 812) X(CapturedEvent, 907) X(Timeout, 909) X(ExternalDevice, 911) \
  X(InvalidClusterSize, 912) X(FunctionNotLoaded, 913) X(InvalidResourceType, 914) \
  X(InvalidResourceConfiguration, 915) X(ApiFailureBase, 10000)
// clang-format on
