// Copies and fills. Each is a box of rows, done before the call returns.
#include <algorithm>
#include <cstring>

#include "api/allocations.h"
#include "api/arrays.h"
#include "api/status.h"
#include "api/streams.h"
#include "check/arena.h"
#include "check/host.h"
#include "engine/options.h"
#include "hip/hip_runtime_api.h"
#include "replay/writers.h"

using namespace sonde_cpu;

namespace {

struct Rows {
  char* start;
  size_t pitch;
  size_t slice_pitch;

  [[nodiscard]] char* row(size_t y, size_t z) const { return start + z * slice_pitch + y * pitch; }
  [[nodiscard]] cudaPitchedPtr pitched(cudaExtent extent) const {
    return {start, pitch, extent.width, slice_pitch != 0 ? slice_pitch / pitch : extent.height};
  }
};

Rows rows(const void* start, size_t pitch) {
  return {static_cast<char*>(const_cast<void*>(start)), pitch, 0};
}

Rows rows(const cudaPitchedPtr& box, cudaPos at) {
  Rows found = {static_cast<char*>(box.ptr), box.pitch, box.pitch * box.ysize};
  if (found.start != nullptr) found.start = found.row(at.y, at.z) + at.x;
  return found;
}

bool is_empty(cudaExtent extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

cudaError_t validate(const Rows& side, cudaExtent extent, bool is_written) {
  if (extent.width > side.pitch) return cudaErrorInvalidPitchValue;
  const size_t size =
      (extent.depth - 1) * side.slice_pitch + (extent.height - 1) * side.pitch + extent.width;
  // Hardware gives no error for this overrun, so the program would not look for one.
  const auto start = reinterpret_cast<std::uintptr_t>(side.start);
  if (const arena::Region* region = arena::region_at(start); region && region->is_foreign())
    check_copy_of_array(*region, start, size, is_written);
  return require(is_usable(side.start, size));
}

void note_use(const StreamWork& work, const Rows& side, cudaExtent extent, bool writes) {
  if (!options().check) return;
  if (side.pitch == extent.width) extent = {extent.width * extent.height, 1, extent.depth};
  for (size_t z = 0; z < extent.depth; ++z) {
    for (size_t y = 0; y < extent.height; ++y) {
      const auto start = reinterpret_cast<std::uintptr_t>(side.row(y, z));
      work.uses({start, start + extent.width}, writes);
    }
  }
}

template <class Write>
cudaError_t write_rows(const StreamWork& work, const Rows& to, cudaExtent extent, Write write,
                       const void* source = nullptr) {
  if (const cudaError_t error = validate(to, extent, true); error != cudaSuccess) return error;
  note_use(work, to, extent, true);
  const replay::writers::HostWrite tracked(source != nullptr ? abi::Source::Kind::copy
                                                             : abi::Source::Kind::fill);
  const arena::Opened opened;
  for (size_t z = 0; z < extent.depth; ++z) {
    for (size_t y = 0; y < extent.height; ++y) {
      write(y, z);
      arena::mark_written(to.row(y, z), extent.width, source);
      tracked.note(to.row(y, z), extent.width);
    }
  }
  return cudaSuccess;
}

bool is_device_only(const void* address) {
  const std::optional<Allocation> allocation = allocation_at(address);
  return allocation && allocation->kind == MemoryKind::device;
}

bool is_pageable(const void* address) {
  const arena::Region* region = arena::region_at(reinterpret_cast<std::uintptr_t>(address));
  return options().check && (region == nullptr || region->is_pageable) && !allocation_at(address);
}

// The calls without `Async` wait for the default stream, unless all that they touch is the
// device's.
cudaError_t waited(cudaError_t error, const void* to, const void* from) {
  if (options().check && !(is_device_only(to) && is_device_only(from)))
    order::host_waits(cudaStream_t{});
  return error;
}

cudaError_t copy(const Rows& to, const Rows& from, cudaExtent extent, cudaMemcpyKind kind,
                 cudaStream_t stream) {
  if (is_capturing(stream)) {
    GraphNode node(cudaGraphNodeTypeMemcpy,
                   [=](cudaStream_t later) { return copy(to, from, extent, kind, later); });
    node.parameters.memcpy.copyParams = {
        nullptr, {}, from.pitched(extent), nullptr, {}, to.pitched(extent), extent, kind};
    return capture(stream, node);
  }
  return in_stream(stream, [&] {
    if (static_cast<unsigned int>(kind) > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
    if (is_empty(extent)) return cudaSuccess;
    // Swapped arguments: the one side that is surely on the device is called the host.
    const bool to_device = is_device_only(to.start);
    if (to_device != is_device_only(from.start) &&
        kind == (to_device ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice))
      return cudaErrorInvalidValue;
    if (const cudaError_t error = validate(from, extent, false); error != cudaSuccess) return error;
    const StreamWork work(stream, "a copy");
    note_use(work, from, extent, false);
    const auto move = [&](size_t y, size_t z) {
      std::memmove(to.row(y, z), from.row(y, z), extent.width);
    };
    const cudaError_t error = write_rows(work, to, extent, move, from.start);
    // Even an asynchronous copy waits, if it is to pageable memory.
    if (is_pageable(to.start)) order::host_waits(stream);
    return error;
  });
}

cudaError_t fill(const Rows& to, int value, cudaExtent extent, cudaStream_t stream) {
  if (is_capturing(stream)) {
    GraphNode node(cudaGraphNodeTypeMemset,
                   [=](cudaStream_t later) { return fill(to, value, extent, later); });
    node.parameters.memset = {to.start, to.pitch,     static_cast<unsigned char>(value),
                              1,        extent.width, extent.height * extent.depth};
    return capture(stream, node);
  }
  return in_stream(stream, [&] {
    if (is_empty(extent)) return cudaSuccess;
    return write_rows(StreamWork(stream, "a fill"), to, extent,
                      [&](size_t y, size_t z) { std::memset(to.row(y, z), value, extent.width); });
  });
}

template <class T>
cudaError_t fill_elements(void* to, T value, size_t count) {
  return on_device([&] {
    if (count == 0) return cudaSuccess;
    const size_t size = count * sizeof value;
    const cudaError_t error =
        write_rows(StreamWork(nullptr, "a fill"), rows(to, size), {size, 1, 1},
                   [&](size_t, size_t) { std::fill_n(static_cast<T*>(to), count, value); });
    return waited(error, to, to);
  });
}

cudaError_t validate_symbol(const void* symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                            cudaMemcpyKind natural) {
  const std::optional<Allocation> known = allocation_at(symbol);
  if (symbol == nullptr || (known && known->kind != MemoryKind::symbol))
    return cudaErrorInvalidSymbol;
  if (kind != natural && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
    return cudaErrorInvalidMemcpyDirection;
  return require(offset + size >= size && is_usable(symbol, offset + size));
}

char* inside(const void* symbol, size_t offset) {
  return static_cast<char*>(const_cast<void*>(symbol)) + offset;
}

}  // namespace

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy(rows(to, size), rows(from, size), {size, 1, 1}, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return waited(cudaMemcpyAsync(to, from, size, kind), to, from);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                size_t size, cudaStream_t stream) {
  if (to_device != 0 || from_device != 0) return noted(cudaErrorInvalidDevice);
  return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                           size_t size) {
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, size);
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return copy(rows(to, to_pitch), rows(from, from_pitch), {width, height, 1}, kind, stream);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return waited(cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind), to, from);
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* given, cudaStream_t stream) {
  const auto box = given != nullptr ? without_arrays(*given) : std::nullopt;
  if (!box) return noted(cudaErrorInvalidValue);
  return copy(rows(box->dstPtr, box->dstPos), rows(box->srcPtr, box->srcPos), box->extent,
              box->kind, stream);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* box) {
  const cudaError_t error = cudaMemcpy3DAsync(box);
  return box != nullptr ? waited(error, box->dstPtr.ptr, box->srcPtr.ptr) : error;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t stream) {
  return fill(rows(to, size), value, {size, 1, 1}, stream);
}

cudaError_t cudaMemset(void* to, int value, size_t size) {
  return waited(cudaMemsetAsync(to, value, size), to, to);
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return fill(rows(to, pitch), value, {width, height, 1}, stream);
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return waited(cudaMemset2DAsync(to, pitch, value, width, height), to, to);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return fill(rows(to, {}), value, extent, stream);
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return waited(cudaMemset3DAsync(to, value, extent), to.ptr, to.ptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  const cudaError_t error = validate_symbol(symbol, size, offset, kind, cudaMemcpyHostToDevice);
  return error != cudaSuccess
             ? noted(error)
             : cudaMemcpyAsync(inside(symbol, offset), from, size, cudaMemcpyDefault, stream);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  const cudaError_t error = validate_symbol(symbol, size, offset, kind, cudaMemcpyDeviceToHost);
  return error != cudaSuccess
             ? noted(error)
             : cudaMemcpyAsync(to, inside(symbol, offset), size, cudaMemcpyDefault, stream);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                               cudaMemcpyKind kind) {
  return waited(cudaMemcpyToSymbolAsync(symbol, from, size, offset, kind), symbol, from);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                                 cudaMemcpyKind kind) {
  return waited(cudaMemcpyFromSymbolAsync(to, symbol, size, offset, kind), to, symbol);
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return on_device([&] {
    const cudaError_t error = validate_symbol(symbol, 0, 0, cudaMemcpyDefault, cudaMemcpyDefault);
    return error != cudaSuccess ? error : give(pointer, inside(symbol, 0));
  });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return on_device([&] {
    const std::optional<Allocation> known = allocation_at(symbol);
    return known && known->kind == MemoryKind::symbol ? give(size, known->size)
                                                      : cudaErrorInvalidSymbol;
  });
}

hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count) {
  return fill_elements(to, value, count);
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return fill_elements(to, value, count);
}
