#include "api/device.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <string_view>

#include "api/allocations.h"
#include "api/graph_memory.h"
#include "api/pools.h"
#include "api/status.h"
#include "api/streams.h"
#include "check/order.h"
#include "cuda.h"
#include "engine/limits.h"
#include "engine/locked.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {
namespace {

constexpr int kibibyte = limits::kibibyte;
constexpr int mebibyte = kibibyte * kibibyte;

std::atomic<int> warp_lanes = 32;

// These change nothing on a CPU, but read back as they were set.
struct Settings {
  unsigned int flags = 0;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  cudaSharedMemConfig banks = cudaSharedMemBankSizeFourByte;
  std::array<std::size_t, cudaLimitPersistingL2CacheSize + 1> limits = {
      kibibyte, mebibyte, std::size_t{8} * mebibyte, 2, 2048, 64, 0};
};

cudaDeviceProp properties() {
  constexpr int kilohertz = 1000000;
  constexpr int registers = 64 * kibibyte;
  cudaDeviceProp device = {.name = "Sonde CPU device", .gcnArchName = "cpu", .uuid = {"sonde-cpu"}};
  device.totalGlobalMem = total_memory();
  device.totalConstMem = 64 * limits::kibibyte;
  device.memPitch = limits::grid_width;
  device.sharedMemPerBlock = default_shared_bytes(warp_lanes);
  device.sharedMemPerBlockOptin = limits::opt_in_shared_bytes;
  device.sharedMemPerMultiprocessor = device.maxSharedMemoryPerMultiProcessor =
      limits::resident_shared_bytes;
  device.textureAlignment = device.surfaceAlignment = 512;
  device.texturePitchAlignment = 32;
  device.major = 8;
  device.warpSize = warp_lanes;
  device.multiProcessorCount = limits::multiprocessors();
  device.maxThreadsPerBlock = device.maxThreadsDim[0] = device.maxThreadsDim[1] =
      limits::block_threads;
  device.maxThreadsDim[2] = limits::block_depth;
  device.maxGridSize[0] = limits::grid_width;
  device.maxGridSize[1] = device.maxGridSize[2] = limits::grid_height;
  device.maxThreadsPerMultiProcessor = limits::resident_threads;
  device.maxBlocksPerMultiProcessor = limits::resident_blocks;
  device.regsPerBlock = device.regsPerMultiprocessor = registers;
  device.clockRate = device.clockInstructionRate = device.memoryClockRate = kilohertz;
  device.memoryBusWidth = 64;
  device.l2CacheSize = mebibyte;
  device.singleToDoublePrecisionPerfRatio = 2;
  device.deviceOverlap = device.asyncEngineCount = device.concurrentKernels = 1;
  device.canMapHostMemory = device.unifiedAddressing = device.managedMemory = 1;
  device.concurrentManagedAccess = device.pageableMemoryAccess = 1;
  device.canUseHostPointerForRegisteredMem = device.hostRegisterSupported = 1;
  device.hostNativeAtomicSupported = device.memoryPoolsSupported = 1;
  device.maxTexture1D = device.maxTexture2D[0] = 131072;
  device.maxTexture2D[1] = 65536;
  device.maxTexture1DLinear = 1 << 28;
  device.maxTexture3D[0] = device.maxTexture3D[1] = device.maxTexture3D[2] = 16384;
  device.maxTexture1DLayered[0] = device.maxTexture2DLayered[0] = device.maxTexture2DLayered[1] =
      32768;
  device.maxTexture1DLayered[1] = device.maxTexture2DLayered[2] = 2048;
  device.maxTexture1DMipmap = device.maxTextureCubemap = device.maxTextureCubemapLayered[0] =
      device.maxSurface1D = 32768;
  device.maxTextureCubemapLayered[1] = 2046;
  std::fill_n(device.maxTexture2DMipmap, 2, 32768);
  std::fill_n(device.maxTexture2DGather, 2, 32768);
  std::ranges::copy(std::array{131072, 65000, 2097120}, device.maxTexture2DLinear);
  std::ranges::copy(device.maxTexture2D, device.maxSurface2D);
  std::ranges::copy(device.maxTexture3D, device.maxSurface3D);
  std::ranges::copy(device.maxTexture1DLayered, device.maxSurface1DLayered);
  std::ranges::copy(device.maxTexture2DLayered, device.maxSurface2DLayered);
  device.streamPrioritiesSupported = device.cooperativeLaunch = 1;
  return device;
}

template <class Call>
cudaError_t for_device(int device, Call call) {
  return noted(device == 0 ? call() : cudaErrorInvalidDevice);
}

}  // namespace

std::size_t default_shared_bytes(int warp_size) {
  return warp_size == limits::widest_warp ? limits::wide_warp_shared_bytes : limits::shared_bytes;
}

int reported_warp_size() {
  return warp_lanes;
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

void sonde_cpu_set_warp_size(int lanes) {
  warp_lanes = lanes;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return noted(give(count, 1));
}
cudaError_t cudaGetDevice(int* device) {
  return noted(give(device, 0));
}
cudaError_t cudaSetDevice(int device) {
  return noted(require(device == 0, cudaErrorInvalidDevice));
}

cudaError_t cudaInitDevice(int device, unsigned int device_flags, unsigned int /*flags*/) {
  return for_device(device, [&] { return cudaSetDeviceFlags(device_flags); });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return noted(wanted != nullptr ? give(device, 0) : cudaErrorInvalidValue);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* found, int device) {
  return for_device(device, [&] { return give(found, properties()); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return for_device(device, [&] {
    const cudaDeviceProp all = properties();
    switch (attribute) {
#define SONDE_CPU_ANSWER(cuda_name, hip_name, number, field) \
  case cudaDevAttr##cuda_name:                               \
    return give(value, static_cast<int>(all.field));
      SONDE_CPU_DEVICE_ATTRIBUTES(SONDE_CPU_ANSWER)
    }
    return cudaErrorInvalidValue;
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int device) {
  return for_device(device, [&] {
    return require(text != nullptr && size > 0 && std::snprintf(text, size, "0000:00:00.0") > 0);
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* text) {
  const bool is_ours =
      text != nullptr && std::string_view(text).find_first_not_of("0:.") == std::string_view::npos;
  return noted(is_ours ? give(device, 0) : cudaErrorInvalidDevice);
}

cudaError_t cudaSetValidDevices(int* devices, int count) {
  return noted(require(count == 0 || (count == 1 && devices != nullptr && *devices == 0),
                       cudaErrorInvalidDevice));
}

cudaError_t cudaSetDeviceFlags(unsigned int flags) {
  constexpr unsigned int known =
      cudaDeviceScheduleMask | cudaDeviceMapHost | cudaDeviceLmemResizeToMax;
  if ((flags & ~known) != 0) return noted(cudaErrorInvalidValue);
  Locked<Settings>()->flags = flags;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceFlags(unsigned int* flags) {
  return noted(give(flags, Locked<Settings>()->flags | cudaDeviceMapHost));
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  const Locked<Settings> settings;
  if (static_cast<size_t>(limit) >= settings->limits.size())
    return noted(cudaErrorUnsupportedLimit);
  if (limit == cudaLimitStackSize && value > limits::local_bytes)
    return noted(cudaErrorInvalidValue);
  settings->limits[limit] = value;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  const Locked<Settings> settings;
  return noted(static_cast<size_t>(limit) < settings->limits.size()
                   ? give(value, settings->limits[limit])
                   : cudaErrorUnsupportedLimit);
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache config) {
  return give(&Locked<Settings>()->cache, config);
}
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* config) {
  return noted(give(config, Locked<Settings>()->cache));
}
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
  return give(&Locked<Settings>()->banks, config);
}
cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config) {
  return noted(give(config, Locked<Settings>()->banks));
}

// There is one device, and it is not its own peer.
cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return for_device(device | peer, [&] { return give(can, 0); });
}
cudaError_t cudaDeviceGetP2PAttribute(int* /*value*/, cudaDeviceP2PAttr /*attribute*/,
                                      int /*device*/, int /*peer*/) {
  return noted(cudaErrorInvalidDevice);
}
cudaError_t cudaDeviceEnablePeerAccess(int /*peer*/, unsigned int /*flags*/) {
  return noted(cudaErrorInvalidDevice);
}
cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return for_device(peer, [] { return cudaErrorPeerAccessNotEnabled; });
}

// No line of a CPU's cache persists.
cudaError_t cudaCtxResetPersistingL2Cache() {
  return noted(sticky_error());
}

cudaError_t cudaDeviceSynchronize() {
  if (const cudaError_t error = forbid_during_capture(true)) return noted(error);
  order::host_waits_for_all();
  return noted(sticky_error());
}

cudaError_t cudaDeviceReset() {
  order::host_waits_for_all();
  free_all_allocations();
  destroy_all_pools();
  forget_graph_allocations();
  destroy_all_streams_and_events();
  *Locked<Settings>() = {};
  set_sticky_error(cudaSuccess);
  return cudaSuccess;
}

cudaError_t cudaThreadSynchronize() {
  return cudaDeviceSynchronize();
}
cudaError_t cudaThreadExit() {
  return cudaDeviceReset();
}
cudaError_t cudaDriverGetVersion(int* version) {
  return noted(give(version, CUDART_VERSION));
}
cudaError_t cudaRuntimeGetVersion(int* version) {
  return cudaDriverGetVersion(version);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                             unsigned int version, unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  if (cuGetProcAddress(name, function, static_cast<int>(version), flags, nullptr) != CUDA_SUCCESS)
    return noted(cudaErrorInvalidValue);
  give(status,
       *function != nullptr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound);
  return cudaSuccess;
}
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}

// As on hardware when no profiler is attached.
cudaError_t cudaProfilerStart() {
  return cudaSuccess;
}
cudaError_t cudaProfilerStop() {
  return cudaSuccess;
}
