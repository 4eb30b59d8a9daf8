#include "api/textures.h"

#include <array>
#include <atomic>

#include "api/allocations.h"
#include "api/status.h"

namespace sonde_cpu {
namespace {

constexpr size_t texture_pitch_alignment = 32;

// Kernels read this without a lock. A handle is an index plus one.
std::array<std::atomic<const Texture*>, 1 << 20> textures;
std::atomic<size_t> next_slot = 0;

cudaError_t add_texture(cudaTextureObject_t* handle, const Texture& texture) {
  if (handle == nullptr) return cudaErrorInvalidValue;
  const auto* kept = new Texture(texture);
  for (size_t tries = 0; tries < textures.size(); ++tries) {
    const size_t slot = next_slot++ % textures.size();
    const Texture* empty = nullptr;
    if (textures[slot].compare_exchange_strong(empty, kept)) return give(handle, slot + 1);
  }
  delete kept;
  return cudaErrorMemoryAllocation;
}

cudaError_t find_levels(const cudaResourceDesc& resource, std::vector<cudaArray>& levels) {
  if (resource.resType <= cudaResourceTypeMipmappedArray) {
    for (cudaArray_t handle : resource.resType == cudaResourceTypeArray
                                  ? std::vector{resource.res.array.array}
                                  : levels_of(resource.res.mipmap.mipmap)) {
      if (const std::optional<cudaArray> array = find_array(handle)) levels.push_back(*array);
    }
    return require(!levels.empty(), cudaErrorInvalidResourceHandle);
  }
  cudaArray& storage = levels.emplace_back();
  const auto& [data, format, width, height, pitch] = resource.res.pitch2D;
  storage = {static_cast<char*>(data), format, {width, height, 0}, pitch, 0};
  if (!is_texel_format(format)) return cudaErrorInvalidChannelDescriptor;
  if (resource.resType == cudaResourceTypeLinear) {
    storage.pitch = resource.res.linear.sizeInBytes;
    storage.extent = {storage.pitch / storage.element_size(), 0, 0};
  } else if (resource.resType != cudaResourceTypePitch2D || pitch % texture_pitch_alignment != 0 ||
             width > pitch / storage.element_size() || height == 0) {
    return cudaErrorInvalidValue;
  }
  return require(storage.extent.width > 0 && is_usable(data, 1));
}

cudaChannelFormatDesc channels_of(cudaResourceViewFormat format) {
  constexpr std::array<int, 8> widths = {8, 8, 16, 16, 32, 32, 16, 32};
  const int family = (format - 1) / 3;
  const int count = 1 << (format - 1) % 3;
  const int bits = widths.at(family);
  const auto integer =
      family % 2 == 0 ? cudaChannelFormatKindUnsigned : cudaChannelFormatKindSigned;
  return {bits, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 2 ? bits : 0,
          format >= cudaResViewFormatHalf1 ? cudaChannelFormatKindFloat : integer};
}

// A view has some of the levels and layers, perhaps in another format of the same size.
cudaError_t apply_view(const cudaResourceViewDesc& view, std::vector<cudaArray>& levels) {
  if (view.format > cudaResViewFormatFloat4) return cudaErrorNotSupported;
  if (view.firstMipmapLevel > view.lastMipmapLevel || view.lastMipmapLevel >= levels.size())
    return cudaErrorInvalidValue;
  levels = {levels.begin() + view.firstMipmapLevel, levels.begin() + view.lastMipmapLevel + 1};
  for (cudaArray& level : levels) {
    const size_t size = level.element_size();
    if (view.format != cudaResViewFormatNone) level.format = channels_of(view.format);
    if (level.element_size() != size) return cudaErrorInvalidValue;
    if ((level.flags & cudaArrayLayered) == 0) continue;
    const size_t slices = (level.flags & cudaArrayCubemap) != 0 ? cube_faces : 1;
    if (view.firstLayer > view.lastLayer || view.lastLayer >= level.slices() / slices)
      return cudaErrorInvalidValue;
    level.data = level.at(0, 0, view.firstLayer * slices);
    level.extent.depth = (view.lastLayer - view.firstLayer + 1) * slices;
  }
  return cudaSuccess;
}

}  // namespace

const Texture* find_texture(cudaTextureObject_t handle) {
  return handle - 1 < textures.size() ? textures[handle - 1].load() : nullptr;
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampling,
                                    const cudaResourceViewDesc* view) {
  return on_device([&] {
    if (resource == nullptr || sampling == nullptr) return cudaErrorInvalidValue;
    Texture texture = {*resource, *sampling, {}};
    if (const cudaError_t error = find_levels(*resource, texture.levels)) return error;
    if (const cudaError_t error = view != nullptr ? apply_view(*view, texture.levels) : cudaSuccess)
      return error;
    const bool is_real = texture.levels[0].format.f == cudaChannelFormatKindFloat;
    const bool normalises = sampling->readMode == cudaReadModeNormalizedFloat;
    if (normalises && texture.levels[0].format.x == 32) return cudaErrorInvalidNormSetting;
    if (sampling->filterMode == cudaFilterModeLinear && !is_real && !normalises &&
        resource->resType != cudaResourceTypeLinear)
      return cudaErrorInvalidFilterSetting;
    return add_texture(handle, texture);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t handle) {
  return on_device([&] {
    if (find_texture(handle) == nullptr) return require(handle == 0);
    delete textures[handle - 1].exchange(nullptr);
    return cudaSuccess;
  });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaTextureObject_t handle) {
  const Texture* texture = find_texture(handle);
  return noted(texture != nullptr ? give(resource, texture->resource) : cudaErrorInvalidValue);
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* sampling, cudaTextureObject_t handle) {
  const Texture* texture = find_texture(handle);
  return noted(texture != nullptr ? give(sampling, texture->sampling) : cudaErrorInvalidValue);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource) {
  if (resource == nullptr || resource->resType != cudaResourceTypeArray)
    return noted(cudaErrorInvalidValue);
  const cudaTextureDesc plain{};
  return cudaCreateTextureObject(handle, resource, &plain, nullptr);
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* resource,
                                             cudaSurfaceObject_t handle) {
  return cudaGetTextureObjectResourceDesc(resource, handle);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) {
  return cudaDestroyTextureObject(handle);
}
