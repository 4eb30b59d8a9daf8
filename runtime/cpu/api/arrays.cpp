#include "api/arrays.h"

#include <bit>
#include <cstdint>
#include <map>

#include "api/status.h"
#include "engine/locked.h"

namespace sonde_cpu {
namespace {

constexpr size_t longest_side = 131072;

// A handle is a number that is never used twice.
struct Arrays {
  std::map<cudaArray_const_t, cudaArray> by_handle;
  std::map<cudaMipmappedArray_const_t, std::vector<cudaArray_t>> mipmaps;
  std::uintptr_t last = 0x100;
};

bool is_within(size_t start, size_t count, size_t size) {
  return start <= size && count <= size - start;
}

// `x` and `width` are in bytes.
template <class Copy>
cudaError_t with_rectangle(cudaArray_const_t handle, size_t x, size_t y, size_t width,
                           size_t height, Copy copy) {
  const std::optional<cudaArray> array = find_array(handle);
  if (!array) return noted(cudaErrorInvalidResourceHandle);
  if (!is_within(x, width, array->pitch) || !is_within(y, height, array->rows()))
    return noted(cudaErrorInvalidValue);
  return copy(array->at(x, y, 0), array->pitch);
}

}  // namespace

bool is_texel_format(const cudaChannelFormatDesc& format) {
  const int bits = format.x;
  const bool has_size =
      bits == 32 || bits == 16 || (bits == 8 && format.f != cudaChannelFormatKindFloat);
  return has_size && format.f <= cudaChannelFormatKindFloat && format.z == format.w &&
         (format.y == 0 || format.y == bits) && (format.z == 0 || format.z == format.y);
}

std::optional<cudaArray> find_array(cudaArray_const_t handle) {
  const Locked<Arrays> arrays;
  const auto found = arrays->by_handle.find(handle);
  return found != arrays->by_handle.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<cudaArray_t> levels_of(cudaMipmappedArray_const_t handle) {
  const Locked<Arrays> arrays;
  return arrays->mipmaps.contains(handle) ? arrays->mipmaps[handle] : std::vector<cudaArray_t>();
}

std::optional<cudaMemcpy3DParms> without_arrays(cudaMemcpy3DParms copy) {
  const cudaExtent extent = copy.extent;
  const auto replace = [&](cudaArray_t& handle, cudaPos& at, cudaPitchedPtr& pointer) {
    if (handle == nullptr) return true;
    const std::optional<cudaArray> array = find_array(handle);
    if (!array || pointer.ptr != nullptr || !is_within(at.x, extent.width, array->extent.width) ||
        !is_within(at.y, extent.height, array->rows()) ||
        !is_within(at.z, extent.depth, array->slices()))
      return false;
    handle = nullptr;
    pointer = {array->data, array->pitch, array->pitch, array->rows()};
    at.x *= array->element_size();
    copy.extent.width = extent.width * array->element_size();
    return true;
  };
  if (!replace(copy.srcArray, copy.srcPos, copy.srcPtr) ||
      !replace(copy.dstArray, copy.dstPos, copy.dstPtr))
    return std::nullopt;
  return copy;
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                            cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t* handle, const cudaChannelFormatDesc* format,
                              cudaExtent extent, unsigned int flags) {
  return on_device([&] {
    constexpr unsigned int known =
        cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap | cudaArrayTextureGather;
    const bool is_layered = (flags & cudaArrayLayered) != 0;
    if (handle == nullptr || format == nullptr || (flags & ~known) != 0 || extent.width == 0 ||
        std::max({extent.width, extent.height, extent.depth}) > longest_side ||
        (is_layered ? extent.depth == 0 : extent.depth != 0 && extent.height == 0))
      return cudaErrorInvalidValue;
    const bool has_faces = is_layered ? extent.depth % cube_faces == 0 : extent.depth == cube_faces;
    if ((flags & cudaArrayCubemap) != 0 && (!has_faces || extent.width != extent.height))
      return cudaErrorInvalidValue;
    if (!is_texel_format(*format)) return cudaErrorInvalidChannelDescriptor;
    cudaArray array = {nullptr, *format, extent, 0, flags};
    array.pitch = extent.width * array.element_size();
    const cudaError_t error = cudaMalloc(reinterpret_cast<void**>(&array.data),
                                         array.pitch * array.rows() * array.slices());
    if (error != cudaSuccess) return error;
    const Locked<Arrays> arrays;
    *handle = reinterpret_cast<cudaArray_t>(++arrays->last);
    arrays->by_handle[*handle] = array;
    return cudaSuccess;
  });
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width,
                            size_t height, unsigned int flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t handle) {
  if (handle == nullptr) return cudaSuccess;
  const auto entry = Locked<Arrays>()->by_handle.extract(handle);
  return entry ? cudaFree(entry.mapped().data) : noted(cudaErrorInvalidResourceHandle);
}

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* mipmap,
                                     const cudaChannelFormatDesc* format, cudaExtent extent,
                                     unsigned int levels, unsigned int flags) {
  if (mipmap == nullptr) return noted(cudaErrorInvalidValue);
  const bool is_3d = (flags & (cudaArrayLayered | cudaArrayCubemap)) == 0;
  const size_t longest =
      std::max({extent.width, extent.height, is_3d ? extent.depth : 0, size_t{1}});
  const auto halved = [](size_t side) { return side > 1 ? side / 2 : side; };
  std::vector<cudaArray_t> made(std::clamp<size_t>(levels, 1, std::bit_width(longest)));
  for (cudaArray_t& level : made) {
    if (const cudaError_t error = cudaMalloc3DArray(&level, format, extent, flags)) {
      for (cudaArray_t earlier : made) cudaFreeArray(earlier);
      return error;
    }
    extent = {halved(extent.width), halved(extent.height),
              is_3d ? halved(extent.depth) : extent.depth};
  }
  const Locked<Arrays> arrays;
  *mipmap = reinterpret_cast<cudaMipmappedArray_t>(++arrays->last);
  arrays->mipmaps[*mipmap] = made;
  return cudaSuccess;
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t* array, cudaMipmappedArray_const_t mipmap,
                                       unsigned int level) {
  const std::vector<cudaArray_t> levels = levels_of(mipmap);
  if (levels.empty()) return noted(cudaErrorInvalidResourceHandle);
  return noted(level < levels.size() ? give(array, levels[level]) : cudaErrorInvalidValue);
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
  const auto entry = Locked<Arrays>()->mipmaps.extract(mipmap);
  if (!entry) return noted(require(mipmap == nullptr, cudaErrorInvalidResourceHandle));
  for (cudaArray_t level : entry.mapped()) cudaFreeArray(level);
  return cudaSuccess;
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned int* flags,
                             cudaArray_t handle) {
  const std::optional<cudaArray> array = find_array(handle);
  if (!array) return noted(cudaErrorInvalidResourceHandle);
  give(format, array->format);
  give(extent, array->extent);
  give(flags, array->flags);
  return cudaSuccess;
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t handle) {
  const std::optional<cudaArray> array = find_array(handle);
  return noted(array ? give(format, array->format) : cudaErrorInvalidResourceHandle);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from,
                                     size_t pitch, size_t width, size_t height, cudaMemcpyKind kind,
                                     cudaStream_t stream) {
  return with_rectangle(to, x, y, width, height, [&](char* start, size_t own_pitch) {
    return cudaMemcpy2DAsync(start, own_pitch, from, pitch, width, height, kind, stream);
  });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch,
                                size_t width, size_t height, cudaMemcpyKind kind) {
  return with_rectangle(to, x, y, width, height, [&](char* start, size_t own_pitch) {
    return cudaMemcpy2D(start, own_pitch, from, pitch, width, height, kind);
  });
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, cudaArray_const_t from, size_t x,
                                       size_t y, size_t width, size_t height, cudaMemcpyKind kind,
                                       cudaStream_t stream) {
  return with_rectangle(from, x, y, width, height, [&](char* start, size_t own_pitch) {
    return cudaMemcpy2DAsync(to, pitch, start, own_pitch, width, height, kind, stream);
  });
}

cudaError_t cudaMemcpy2DFromArray(void* to, size_t pitch, cudaArray_const_t from, size_t x,
                                  size_t y, size_t width, size_t height, cudaMemcpyKind kind) {
  return with_rectangle(from, x, y, width, height, [&](char* start, size_t own_pitch) {
    return cudaMemcpy2D(to, pitch, start, own_pitch, width, height, kind);
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t to, size_t x, size_t y, const void* from, size_t size,
                              cudaMemcpyKind kind) {
  return with_rectangle(to, x, y, 0, 1,
                        [&](char* start, size_t) { return cudaMemcpy(start, from, size, kind); });
}

cudaError_t cudaMemcpyFromArray(void* to, cudaArray_const_t from, size_t x, size_t y, size_t size,
                                cudaMemcpyKind kind) {
  return with_rectangle(from, x, y, 0, 1,
                        [&](char* start, size_t) { return cudaMemcpy(to, start, size, kind); });
}

cudaError_t cudaMemcpyToArrayAsync(cudaArray_t to, size_t x, size_t y, const void* from,
                                   size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  return with_rectangle(to, x, y, 0, 1, [&](char* start, size_t) {
    return cudaMemcpyAsync(start, from, size, kind, stream);
  });
}

cudaError_t cudaMemcpyFromArrayAsync(void* to, cudaArray_const_t from, size_t x, size_t y,
                                     size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
  return with_rectangle(from, x, y, 0, 1, [&](char* start, size_t) {
    return cudaMemcpyAsync(to, start, size, kind, stream);
  });
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y,
                                     cudaArray_const_t from, size_t from_x, size_t from_y,
                                     size_t width, size_t height, cudaMemcpyKind kind) {
  return with_rectangle(from, from_x, from_y, width, height, [&](char* start, size_t pitch) {
    return cudaMemcpy2DToArray(to, to_x, to_y, start, pitch, width, height, kind);
  });
}
