// Allocations, copies and fills, in terms of the runtime API's.
#include <algorithm>
#include <map>
#include <vector>

#include "api/allocations.h"
#include "driver/status.h"
#include "engine/locked.h"

namespace sonde_cpu::driver {
namespace {

struct Owners : std::map<CUdeviceptr, CUcontext> {};

template <class Allocate>
CUresult allocate(CUdeviceptr* address, std::size_t size, Allocate call) {
  if (address == nullptr || size == 0) return CUDA_ERROR_INVALID_VALUE;
  void* pointer = nullptr;
  if (const CUresult result = in_context([&] { return call(&pointer); })) return result;
  *address = address_of(pointer);
  CUctx_st* const owner = current_context();
  (*Locked<Owners>())[*address] = owner;
  return CUDA_SUCCESS;
}

CUresult copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
  return in_context([&] { return cudaMemcpy(to, from, size, kind); });
}

CUresult copy(void* to, const void* from, std::size_t size, cudaMemcpyKind kind, CUstream stream) {
  return in_context([&] { return cudaMemcpyAsync(to, from, size, kind, stream); });
}

void* side_of(CUmemorytype type, const void* host, CUdeviceptr device) {
  if (type == CU_MEMORYTYPE_ARRAY) return nullptr;
  return type == CU_MEMORYTYPE_HOST ? const_cast<void*>(host) : pointer_to(device);
}

// A pitch or height of 0 is allowed where there is one row or one slice.
cudaMemcpy3DParms box_of(const CUDA_MEMCPY3D& box) {
  const auto side = [&](void* start, std::size_t pitch, std::size_t height, std::size_t x) {
    return cudaPitchedPtr{start, pitch != 0 ? pitch : x + box.WidthInBytes, box.WidthInBytes,
                          height != 0 ? height : box.Height};
  };
  return {.srcPos = {box.srcXInBytes, box.srcY, box.srcZ},
          .srcPtr = side(side_of(box.srcMemoryType, box.srcHost, box.srcDevice), box.srcPitch,
                         box.srcHeight, box.srcXInBytes),
          .dstPos = {box.dstXInBytes, box.dstY, box.dstZ},
          .dstPtr = side(side_of(box.dstMemoryType, box.dstHost, box.dstDevice), box.dstPitch,
                         box.dstHeight, box.dstXInBytes),
          .extent = {box.WidthInBytes, box.Height, box.Depth},
          .kind = cudaMemcpyDefault};
}

CUDA_MEMCPY3D box_of(const CUDA_MEMCPY2D& rows) {
  return {.srcXInBytes = rows.srcXInBytes,
          .srcY = rows.srcY,
          .srcMemoryType = rows.srcMemoryType,
          .srcHost = rows.srcHost,
          .srcDevice = rows.srcDevice,
          .srcPitch = rows.srcPitch,
          .dstXInBytes = rows.dstXInBytes,
          .dstY = rows.dstY,
          .dstMemoryType = rows.dstMemoryType,
          .dstHost = rows.dstHost,
          .dstDevice = rows.dstDevice,
          .dstPitch = rows.dstPitch,
          .WidthInBytes = rows.WidthInBytes,
          .Height = rows.Height,
          .Depth = 1};
}

// The runtime API fills with bytes only, so a wider value is copied in, some thousands at a time.
template <class T>
cudaError_t fill_row(T* row, T value, std::size_t count, CUstream stream) {
  if (value == 0 || sizeof value == 1)
    return cudaMemsetAsync(row, value, count * sizeof value, stream);
  const std::vector<T> values(std::min<std::size_t>(count, 0x4000), value);
  cudaError_t error = cudaSuccess;
  for (std::size_t done = 0; done < count && error == cudaSuccess; done += values.size()) {
    const std::size_t size = std::min(values.size(), count - done) * sizeof value;
    error = cudaMemcpyAsync(row + done, values.data(), size, cudaMemcpyDefault, stream);
  }
  return error;
}

template <class T>
CUresult fill(CUdeviceptr to, std::size_t pitch, T value, std::size_t width, std::size_t height,
              CUstream stream) {
  if (to % sizeof value != 0 || (height > 1 && pitch < width * sizeof value))
    return CUDA_ERROR_INVALID_VALUE;
  return in_context([&] {
    cudaError_t error = cudaSuccess;
    for (std::size_t y = 0; y < height && error == cudaSuccess; ++y)
      error = fill_row(static_cast<T*>(pointer_to(to + y * pitch)), value, width, stream);
    return error;
  });
}

}  // namespace

void free_memory_of(CUcontext context) {
  std::vector<CUdeviceptr> owned;
  std::erase_if(static_cast<std::map<CUdeviceptr, CUcontext>&>(*Locked<Owners>()),
                [&](const auto& each) {
                  if (each.second == context) owned.push_back(each.first);
                  return each.second == context;
                });
  for (const CUdeviceptr address : owned) result_of(cudaFree(pointer_to(address)));
}

}  // namespace sonde_cpu::driver

using namespace sonde_cpu;
using namespace sonde_cpu::driver;

CUresult cuMemGetInfo(size_t* available, size_t* total) {
  return in_context([&] { return cudaMemGetInfo(available, total); });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return allocate(address, size, [&](void** pointer) { return cudaMalloc(pointer, size); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream stream) {
  if (size == 0) return answer(address, 0U);
  return allocate(address, size,
                  [&](void** pointer) { return cudaMallocAsync(pointer, size, stream); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t size, unsigned int flags) {
  return allocate(address, size,
                  [&](void** pointer) { return cudaMallocManaged(pointer, size, flags); });
}

CUresult cuMemAllocPitch(CUdeviceptr* address, size_t* pitch, size_t width, size_t height,
                         unsigned int /*element_size*/) {
  return allocate(address, width * height,
                  [&](void** pointer) { return cudaMallocPitch(pointer, pitch, width, height); });
}

CUresult cuMemFree(CUdeviceptr address) {
  Locked<Owners>()->erase(address);
  return result_of(cudaFree(pointer_to(address)));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  Locked<Owners>()->erase(address);
  return result_of(cudaFreeAsync(pointer_to(address), stream));
}

CUresult cuMemAllocHost(void** pointer, size_t size) {
  return cuMemHostAlloc(pointer, size, 0);
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned int flags) {
  return in_context([&] { return cudaHostAlloc(pointer, size, flags); });
}

CUresult cuMemFreeHost(void* pointer) {
  return result_of(cudaFreeHost(pointer));
}

CUresult cuMemHostRegister(void* pointer, size_t size, unsigned int flags) {
  return in_context([&] { return cudaHostRegister(pointer, size, flags); });
}

CUresult cuMemHostUnregister(void* pointer) {
  return result_of(cudaHostUnregister(pointer));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned int flags) {
  void* pointer = nullptr;
  if (const CUresult result = result_of(cudaHostGetDevicePointer(&pointer, host, flags)))
    return result;
  return answer(address, address_of(pointer));
}

CUresult cuMemHostGetFlags(unsigned int* flags, void* host) {
  return result_of(cudaHostGetFlags(flags, host));
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* size, CUdeviceptr address) {
  const std::optional<Allocation> allocation = allocation_at(pointer_to(address));
  if (!allocation) return CUDA_ERROR_NOT_FOUND;
  answer(start, allocation->start);
  answer(size, allocation->size);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  const std::optional<Allocation> allocation = allocation_at(pointer_to(address));
  if (!allocation) return CUDA_ERROR_INVALID_VALUE;
  const bool is_managed = allocation->kind == MemoryKind::managed;
  const bool is_hosts =
      allocation->kind == MemoryKind::pinned || allocation->kind == MemoryKind::registered;
  auto* const word = static_cast<CUdeviceptr*>(value);
  auto* const number = static_cast<int*>(value);
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return answer(word, address_of(current_context()));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return answer(number, is_hosts ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return answer(word, address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return is_hosts || is_managed ? answer(word, address) : CUDA_ERROR_INVALID_VALUE;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      // Programs pass a bool here, or an int that they have cleared.
      return answer(static_cast<bool*>(value), is_managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return answer(number, 0);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return answer(word, allocation->start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return answer(word, allocation->size);
  }
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size,
                                unsigned int flags) {
  return result_of(cudaStreamAttachMemAsync(stream, pointer_to(address), size, flags));
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return copy(pointer_to(to), pointer_to(from), size, cudaMemcpyDefault);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy(pointer_to(to), pointer_to(from), size, cudaMemcpyDefault, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t size) {
  return copy(pointer_to(to), from, size, cudaMemcpyHostToDevice);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return copy(pointer_to(to), from, size, cudaMemcpyHostToDevice, stream);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t size) {
  return copy(to, pointer_to(from), size, cudaMemcpyDeviceToHost);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy(to, pointer_to(from), size, cudaMemcpyDeviceToHost, stream);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return copy(pointer_to(to), pointer_to(from), size, cudaMemcpyDeviceToDevice);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return copy(pointer_to(to), pointer_to(from), size, cudaMemcpyDeviceToDevice, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext /*to_context*/, CUdeviceptr from,
                      CUcontext /*from_context*/, size_t size) {
  return cuMemcpyDtoD(to, from, size);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext /*to_context*/, CUdeviceptr from,
                           CUcontext /*from_context*/, size_t size, CUstream stream) {
  return cuMemcpyDtoDAsync(to, from, size, stream);
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D* box) {
  if (box == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaMemcpy3DParms same = box_of(*box);
  return in_context([&] { return cudaMemcpy3D(&same); });
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* box, CUstream stream) {
  if (box == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaMemcpy3DParms same = box_of(*box);
  return in_context([&] { return cudaMemcpy3DAsync(&same, stream); });
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* rows) {
  if (rows == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_MEMCPY3D box = box_of(*rows);
  return cuMemcpy3D(&box);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D* rows) {
  return cuMemcpy2D(rows);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* rows, CUstream stream) {
  if (rows == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_MEMCPY3D box = box_of(*rows);
  return cuMemcpy3DAsync(&box, stream);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SONDE_CPU_FILLS(bits, T)                                                            \
  CUresult cuMemsetD##bits##_v2(CUdeviceptr to, T value, size_t count) {                    \
    return fill(to, 0, value, count, 1, nullptr);                                           \
  }                                                                                         \
  CUresult cuMemsetD##bits##Async(CUdeviceptr to, T value, size_t count, CUstream stream) { \
    return fill(to, 0, value, count, 1, stream);                                            \
  }                                                                                         \
  CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, T value, size_t width,      \
                                  size_t height) {                                          \
    return fill(to, pitch, value, width, height, nullptr);                                  \
  }                                                                                         \
  CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, T value, size_t width,    \
                                    size_t height, CUstream stream) {                       \
    return fill(to, pitch, value, width, height, stream);                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
SONDE_CPU_FILLS(8, unsigned char)
SONDE_CPU_FILLS(16, unsigned short)
SONDE_CPU_FILLS(32, unsigned int)
