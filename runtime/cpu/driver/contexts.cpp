// The device and its contexts. All contexts share the runtime's one address space.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

#include "api/status.h"
#include "driver/status.h"
#include "engine/locked.h"

namespace sonde_cpu::driver {
namespace {

// A handle is a number that is never used twice, so a stale one is always refused.
CUctx_st* const primary = static_cast<CUcontext>(pointer_to(0x1000));

struct Contexts {
  std::map<CUcontext, int> created;  // with how many attachments each has
  CUdeviceptr last = address_of(primary);
  int primary_users = 0;
};

thread_local std::vector<CUcontext> context_stack;

bool exists(CUcontext context) {
  return context == primary || Locked<Contexts>()->created.contains(context);
}

template <class Call>
CUresult for_device(CUdevice device, Call call) {
  return device == 0 ? call() : CUDA_ERROR_INVALID_DEVICE;
}

cudaDeviceProp properties() {
  cudaDeviceProp found{};
  cudaGetDeviceProperties(&found, 0);
  return found;
}

}  // namespace

// The runtime API makes the primary context current without telling the driver. So that one is
// assumed, unless the program has made a context of its own.
CUcontext current_context() {
  if (context_stack.empty()) return Locked<Contexts>()->created.empty() ? primary : nullptr;
  return exists(context_stack.back()) ? context_stack.back() : nullptr;
}

}  // namespace sonde_cpu::driver

using namespace sonde_cpu;
using namespace sonde_cpu::driver;

CUresult cuInit(unsigned int flags) {
  return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDriverGetVersion(int* version) {
  return result_of(cudaDriverGetVersion(version));
}

CUresult cuDeviceGetCount(int* count) {
  return answer(count, 1);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return for_device(ordinal, [&] { return answer(device, 0); });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  if (name == nullptr || size <= 0) return CUDA_ERROR_INVALID_VALUE;
  return for_device(device, [&] {
    std::snprintf(name, size, "%s", properties().name);
    return CUDA_SUCCESS;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return for_device(device, [&] { return answer(uuid, properties().uuid); });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return for_device(device, [&] { return answer(bytes, properties().totalGlobalMem); });
}

// Both APIs number the attributes alike. Those that the runtime lacks are of features that it
// lacks.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX) return CUDA_ERROR_INVALID_VALUE;
  return for_device(device, [&] {
    const cudaError_t error =
        cudaDeviceGetAttribute(value, static_cast<cudaDeviceAttr>(attribute), 0);
    return result_of(error) == CUDA_SUCCESS ? CUDA_SUCCESS : answer(value, 0);
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  answer(major, properties().major);
  return for_device(device, [&] { return answer(minor, properties().minor); });
}

CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
  return result_of(cudaDeviceGetPCIBusId(text, size, device));
}

CUresult cuDeviceGetByPCIBusId(CUdevice* device, const char* text) {
  return result_of(cudaDeviceGetByPCIBusId(device, text));
}

CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  return result_of(cudaDeviceCanAccessPeer(can, device, peer));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return for_device(device, [&] {
    ++Locked<Contexts>()->primary_users;
    return answer(context, primary);
  });
}

// The runtime API may be using it, so its memory stays.
CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return for_device(device, [] {
    const Locked<Contexts> contexts;
    contexts->primary_users = std::max(contexts->primary_users - 1, 0);
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return for_device(device, [] {
    free_memory_of(primary);
    return result_of(cudaDeviceReset());
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned int flags) {
  return for_device(device, [&] { return result_of(cudaSetDeviceFlags(flags)); });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int* flags, int* is_active) {
  answer(is_active, Locked<Contexts>()->primary_users > 0 ? 1 : 0);
  return for_device(device, [&] { return result_of(cudaGetDeviceFlags(flags)); });
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned int flags, CUdevice device) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (const CUresult result = cuDevicePrimaryCtxSetFlags(device, flags)) return result;
  const Locked<Contexts> contexts;
  *context = context_stack.emplace_back(static_cast<CUcontext>(pointer_to(++contexts->last)));
  contexts->created[*context] = 1;
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v3(CUcontext* context, void* /*affinities*/, int /*count*/, unsigned int flags,
                        CUdevice device) {
  return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext* context, void* /*parameters*/, unsigned int flags,
                        CUdevice device) {
  return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxDestroy(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (Locked<Contexts>()->created.erase(context) == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (!context_stack.empty() && context_stack.back() == context) context_stack.pop_back();
  // A kernel's fault spoils only the context in which it ran.
  set_sticky_error(cudaSuccess);
  free_memory_of(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxAttach(CUcontext* context, unsigned int /*flags*/) {
  return in_context([&] {
    CUctx_st* const current = current_context();
    if (current != primary) ++Locked<Contexts>()->created[current];
    return answer(context, current);
  });
}

CUresult cuCtxDetach(CUcontext context) {
  if (!exists(context)) return CUDA_ERROR_INVALID_CONTEXT;
  if (context == primary || --Locked<Contexts>()->created[context] > 0) return CUDA_SUCCESS;
  return cuCtxDestroy(context);
}

CUresult cuCtxPushCurrent(CUcontext context) {
  if (!exists(context)) return CUDA_ERROR_INVALID_CONTEXT;
  context_stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (context_stack.empty())
    return in_context([&] { return answer(context, primary), CUDA_SUCCESS; });
  answer(context, context_stack.back());
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (context != nullptr && !exists(context)) return CUDA_ERROR_INVALID_CONTEXT;
  if (!context_stack.empty()) context_stack.pop_back();
  return context != nullptr ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(context, current_context());
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context([&] { return answer(device, 0); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  if (context == nullptr) return cuCtxGetDevice(device);
  return exists(context) ? answer(device, 0) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxSynchronize() {
  return in_context(cudaDeviceSynchronize);
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  if (context == nullptr) return cuCtxSynchronize();
  return exists(context) ? result_of(cudaDeviceSynchronize()) : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetFlags(unsigned int* flags) {
  return in_context([&] { return cudaGetDeviceFlags(flags); });
}

// The version in which the context's interface last changed.
CUresult cuCtxGetApiVersion(CUcontext /*context*/, unsigned int* version) {
  return answer(version, 3020U);
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return in_context([&] { return cudaDeviceSetLimit(static_cast<cudaLimit>(limit), value); });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return in_context([&] { return cudaDeviceGetLimit(value, static_cast<cudaLimit>(limit)); });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config) {
  return in_context([&] { return cudaDeviceSetCacheConfig(static_cast<cudaFuncCache>(config)); });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* config) {
  cudaFuncCache found{};
  cudaDeviceGetCacheConfig(&found);
  return in_context([&] { return answer(config, static_cast<CUfunc_cache>(found)); });
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig config) {
  return in_context(
      [&] { return cudaDeviceSetSharedMemConfig(static_cast<cudaSharedMemConfig>(config)); });
}

CUresult cuCtxGetSharedMemConfig(CUsharedconfig* config) {
  cudaSharedMemConfig found{};
  cudaDeviceGetSharedMemConfig(&found);
  return in_context([&] { return answer(config, static_cast<CUsharedconfig>(found)); });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return in_context([&] { return cudaDeviceGetStreamPriorityRange(least, greatest); });
}

CUresult cuCtxEnablePeerAccess(CUcontext /*peer*/, unsigned int flags) {
  return in_context([&] { return cudaDeviceEnablePeerAccess(0, flags); });
}

CUresult cuCtxDisablePeerAccess(CUcontext /*peer*/) {
  return in_context([] { return cudaDeviceDisablePeerAccess(0); });
}

CUresult cuProfilerStart() {
  return in_context(cudaProfilerStart);
}

CUresult cuProfilerStop() {
  return in_context(cudaProfilerStop);
}
