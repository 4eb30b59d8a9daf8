// The C++ overloads of the runtime API, which take typed pointers, variables and kernels.
#pragma once

#include <type_traits>
#include <utility>

#include "../cuda_runtime_api.h"
#include "entry_points.h"

namespace sonde_cpu {

template <class T>
void** untyped(T** pointer) {
  return static_cast<void**>(const_cast<void*>(static_cast<const volatile void*>(pointer)));
}

// A symbol is the variable itself; a pointer that is no variable, as in `&table`, is its address.
template <class T>
const void* symbol_address(T& variable) {
  const void* address =
      const_cast<const void*>(static_cast<const volatile void*>(__builtin_addressof(variable)));
  sonde_cpu_remember_symbol(address, sizeof(T));
  return address;
}
template <class T>
const void* symbol_address(T (&variable)[]) {
  return variable;
}
template <class T>
const void* symbol_address(T*&& address) {
  return address;
}
inline const void* symbol_address(const void*& address) {
  return address;
}

inline int device_at(cudaMemLocation location) {
  return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

template <class T>
using IfKernel = typename std::enable_if<std::is_function<T>::value, cudaError_t>::type;

template <class T>
const void* kernel_address(T* kernel) {
  return reinterpret_cast<const void*>(kernel);
}

}  // namespace sonde_cpu

// CUDA 13's forms.
inline cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t size, cudaMemLocation to,
                                        unsigned int /*flags*/, cudaStream_t stream = nullptr) {
  return cudaMemPrefetchAsync(pointer, size, sonde_cpu::device_at(to), stream);
}
inline cudaError_t cudaMemAdvise(const void* pointer, size_t size, cudaMemoryAdvise advice,
                                 cudaMemLocation where) {
  return cudaMemAdvise(pointer, size, advice, sonde_cpu::device_at(where));
}

template <class T>
cudaError_t cudaMalloc(T** pointer, size_t size) {
  return cudaMalloc(sonde_cpu::untyped(pointer), size);
}
template <class T>
cudaError_t cudaMallocManaged(T** pointer, size_t size, unsigned int flags = cudaMemAttachGlobal) {
  return cudaMallocManaged(sonde_cpu::untyped(pointer), size, flags);
}
template <class T>
cudaError_t cudaHostAlloc(T** pointer, size_t size, unsigned int flags) {
  return cudaHostAlloc(sonde_cpu::untyped(pointer), size, flags);
}
template <class T>
cudaError_t cudaMallocHost(T** pointer, size_t size, unsigned int flags = 0) {
  return cudaHostAlloc(sonde_cpu::untyped(pointer), size, flags);
}
template <class T>
cudaError_t cudaMallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
  return cudaMallocPitch(sonde_cpu::untyped(pointer), pitch, width, height);
}
template <class T>
cudaError_t cudaMallocAsync(T** pointer, size_t size, cudaStream_t stream) {
  return cudaMallocAsync(sonde_cpu::untyped(pointer), size, stream);
}
template <class T>
cudaError_t cudaMallocAsync(T** pointer, size_t size, cudaMemPool_t pool, cudaStream_t stream) {
  return cudaMallocFromPoolAsync(sonde_cpu::untyped(pointer), size, pool, stream);
}
template <class T>
cudaError_t cudaMallocFromPoolAsync(T** pointer, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return cudaMallocFromPoolAsync(sonde_cpu::untyped(pointer), size, pool, stream);
}
template <class T>
cudaError_t cudaHostGetDevicePointer(T** device, void* host, unsigned int flags) {
  return cudaHostGetDevicePointer(sonde_cpu::untyped(device), host, flags);
}

template <class T>
cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, T* owned, unsigned int references,
                                 unsigned int flags) {
  return cudaUserObjectCreate(
      object, owned, [](void* data) { delete static_cast<T*>(data); }, references, flags);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned int flags) {
  return cudaEventCreateWithFlags(event, flags);
}

#define SONDE_CPU_SYMBOL(symbol) ::sonde_cpu::symbol_address(static_cast<T&&>(symbol))
#define SONDE_CPU_IF_VARIABLE \
  class = typename std::enable_if<!std::is_same<T, const void*>::value>::type

template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaMemcpyToSymbol(T&& symbol, const void* from, size_t size, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol(SONDE_CPU_SYMBOL(symbol), from, size, offset, kind);
}
template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaMemcpyFromSymbol(void* to, T&& symbol, size_t size, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(to, SONDE_CPU_SYMBOL(symbol), size, offset, kind);
}
template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaMemcpyToSymbolAsync(T&& symbol, const void* from, size_t size, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t stream = nullptr) {
  return cudaMemcpyToSymbolAsync(SONDE_CPU_SYMBOL(symbol), from, size, offset, kind, stream);
}
template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, T&& symbol, size_t size, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = nullptr) {
  return cudaMemcpyFromSymbolAsync(to, SONDE_CPU_SYMBOL(symbol), size, offset, kind, stream);
}
template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaGetSymbolAddress(void** pointer, T&& symbol) {
  return cudaGetSymbolAddress(pointer, SONDE_CPU_SYMBOL(symbol));
}
template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaGetSymbolSize(size_t* size, T&& symbol) {
  return cudaGetSymbolSize(size, SONDE_CPU_SYMBOL(symbol));
}

template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaGraphAddMemcpyNodeToSymbol(SONDE_CPU_NEW_NODE, T&& symbol, const void* from,
                                           size_t size, size_t offset, cudaMemcpyKind kind) {
  return cudaGraphAddMemcpyNodeToSymbol(node, graph, after, count, SONDE_CPU_SYMBOL(symbol), from,
                                        size, offset, kind);
}
template <class T, SONDE_CPU_IF_VARIABLE>
cudaError_t cudaGraphAddMemcpyNodeFromSymbol(SONDE_CPU_NEW_NODE, void* to, T&& symbol, size_t size,
                                             size_t offset, cudaMemcpyKind kind) {
  return cudaGraphAddMemcpyNodeFromSymbol(node, graph, after, count, to, SONDE_CPU_SYMBOL(symbol),
                                          size, offset, kind);
}

#undef SONDE_CPU_SYMBOL
#undef SONDE_CPU_IF_VARIABLE

template <class T>
sonde_cpu::IfKernel<T> cudaLaunchKernel(T* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return cudaLaunchKernel(sonde_cpu::kernel_address(kernel), grid, block, arguments, shared_bytes,
                          stream);
}
template <class T>
sonde_cpu::IfKernel<T> cudaLaunchCooperativeKernel(T* kernel, dim3 grid, dim3 block,
                                                   void** arguments, size_t shared_bytes = 0,
                                                   cudaStream_t stream = nullptr) {
  return cudaLaunchCooperativeKernel(sonde_cpu::kernel_address(kernel), grid, block, arguments,
                                     shared_bytes, stream);
}
template <class... Parameters, class... Given>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* launch, void (*kernel)(Parameters...),
                               Given&&... given) {
  return [&](Parameters... converted) {
    void* arguments[] = {(void*)__builtin_addressof(converted)..., nullptr};
    return cudaLaunchKernelExC(launch, sonde_cpu::kernel_address(kernel), arguments);
  }(static_cast<Given&&>(given)...);
}
template <class T>
sonde_cpu::IfKernel<T> cudaFuncGetAttributes(cudaFuncAttributes* attributes, T* kernel) {
  return cudaFuncGetAttributes(attributes, sonde_cpu::kernel_address(kernel));
}
template <class T>
sonde_cpu::IfKernel<T> cudaFuncSetAttribute(T* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(sonde_cpu::kernel_address(kernel), attribute, value);
}
template <class T>
sonde_cpu::IfKernel<T> cudaFuncSetCacheConfig(T* kernel, cudaFuncCache config) {
  return cudaFuncSetCacheConfig(sonde_cpu::kernel_address(kernel), config);
}
template <class T>
sonde_cpu::IfKernel<T> cudaFuncSetSharedMemConfig(T* kernel, cudaSharedMemConfig config) {
  return cudaFuncSetSharedMemConfig(sonde_cpu::kernel_address(kernel), config);
}
template <class T>
sonde_cpu::IfKernel<T> cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, T* kernel,
                                                                     int block_size,
                                                                     size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, sonde_cpu::kernel_address(kernel),
                                                       block_size, shared_bytes);
}
template <class T>
sonde_cpu::IfKernel<T> cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* blocks, T* kernel, int block_size, size_t shared_bytes, unsigned int flags) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
      blocks, sonde_cpu::kernel_address(kernel), block_size, shared_bytes, flags);
}
template <class T>
sonde_cpu::IfKernel<T> cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, T* kernel,
                                                                 int blocks, int block_size) {
  return cudaOccupancyAvailableDynamicSMemPerBlock(shared_bytes, sonde_cpu::kernel_address(kernel),
                                                   blocks, block_size);
}

// Picks the largest block that keeps the most threads resident.
template <class T, class SharedBytes>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* grid_size, int* block_size,
                                                           T kernel, SharedBytes shared_bytes,
                                                           int limit = 0) {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  if (grid_size == nullptr || block_size == nullptr) return cudaErrorInvalidValue;
  if (limit <= 0 || limit > device.maxThreadsPerBlock) limit = device.maxThreadsPerBlock;
  int most = 0;
  *grid_size = *block_size = 0;
  for (int size = limit; size > 0; size = (size - 1) / device.warpSize * device.warpSize) {
    int blocks = 0;
    const cudaError_t error =
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, size, shared_bytes(size));
    if (error != cudaSuccess) return error;
    if (blocks * size <= most) continue;
    most = blocks * size;
    *block_size = size;
    *grid_size = blocks * device.multiProcessorCount;
  }
  return cudaSuccess;
}
template <class T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, T kernel,
                                               size_t shared_bytes = 0, int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMem(
      grid_size, block_size, kernel, [=](int) { return shared_bytes; }, limit);
}
template <class T>
cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(int* grid_size, int* block_size, T kernel,
                                                        size_t shared_bytes = 0, int limit = 0,
                                                        unsigned int = 0) {
  return cudaOccupancyMaxPotentialBlockSize(grid_size, block_size, kernel, shared_bytes, limit);
}
