// Texture and surface objects, with the addressing and filtering of the CUDA programming guide.
#include "sonde_cpu/textures.h"

#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>

#include "api/allocations.h"
#include "api/arrays.h"
#include "api/status.h"
#include "engine/block.h"
#include "engine/text.h"
#include "ptx/types.h"

namespace sonde_cpu {
namespace {

constexpr size_t texture_pitch_alignment = 32;
constexpr double weight_steps = 256;  // a GPU keeps 8 bits of a filter's fraction
constexpr double farthest = 1 << 30;

struct Texture {
  cudaResourceDesc resource;
  cudaTextureDesc sampling;
  cudaArray storage;
};

// Kernels read this without a lock. A handle is an index plus one.
std::array<std::atomic<const Texture*>, 1 << 20> textures;
std::atomic<size_t> next_slot = 0;

const Texture* find_texture(cudaTextureObject_t handle) {
  return handle - 1 < textures.size() ? textures[handle - 1].load() : nullptr;
}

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

cudaError_t find_storage(const cudaResourceDesc& resource, cudaArray& storage) {
  if (resource.resType == cudaResourceTypeArray) {
    const std::optional<cudaArray> array = find_array(resource.res.array.array);
    return array ? give(&storage, *array) : cudaErrorInvalidResourceHandle;
  }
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

[[noreturn]] void fail(const std::string& description, Place place) {
  if (sonde_cpu_running == nullptr) __builtin_trap();
  sonde_cpu_running->fault({cudaErrorIllegalAddress, description, place});
}

const Texture& texture_in_kernel(cudaTextureObject_t handle, Place place) {
  if (const Texture* texture = find_texture(handle)) return *texture;
  fail(format("%llu is no texture or surface object: it was destroyed, or never created", handle),
       place);
}

// The texel that an index stands for, or -1 for the border.
long addressed(long index, long size, cudaTextureAddressMode mode) {
  if (mode == cudaAddressModeBorder) return index >= 0 && index < size ? index : -1;
  if (mode == cudaAddressModeClamp) return std::clamp(index, 0L, size - 1);
  const long turn = (index % (2 * size) + 2 * size) % (2 * size);
  if (turn < size) return turn;
  return mode == cudaAddressModeWrap ? turn - size : 2 * size - 1 - turn;
}

// The two texels around a coordinate, and the second one's weight.
struct Span {
  std::array<long, 2> texels{};
  float fraction = 0;
};

Span span_of(const Texture& texture, const Lookup& lookup, int axis) {
  const cudaArray& storage = texture.storage;
  const cudaTextureDesc& sampling = texture.sampling;
  const auto size =
      static_cast<long>(std::array{storage.extent.width, storage.rows(), storage.slices()}[axis]);
  cudaTextureAddressMode mode = sampling.addressMode[axis];
  if (sampling.normalizedCoords == 0 && mode != cudaAddressModeBorder) mode = cudaAddressModeClamp;

  double at = lookup.at[axis] * static_cast<float>(sampling.normalizedCoords != 0 ? size : 1);
  at = std::isnan(at) ? 0 : std::clamp(at, -farthest, farthest);
  const bool blends = sampling.filterMode == cudaFilterModeLinear || lookup.kind == Lookup::gather;
  at = blends ? std::round((at - 0.5) * weight_steps) / weight_steps : std::floor(at);
  const auto first = static_cast<long>(std::floor(at));
  return {{addressed(first, size, mode), addressed(first + 1, size, mode)},
          static_cast<float>(at - std::floor(at))};
}

float from_srgb(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

// A float's bits, or an integer extended to 32 bits.
std::uint32_t channel_of(const Texture& texture, const Texels& texels, int texel, int channel) {
  const cudaChannelFormatDesc& format = texture.storage.format;
  const cudaTextureDesc& sampling = texture.sampling;
  const bool is_real = format.f == cudaChannelFormatKindFloat;
  const bool normalises = sampling.readMode == cudaReadModeNormalizedFloat;
  const size_t size = static_cast<size_t>(format.x) / 8;
  if (channel * size >= texels.size) return 0;
  if (texels.addresses[texel] == nullptr)
    return std::bit_cast<std::uint32_t>(sampling.borderColor[channel]);

  std::uint32_t bits = 0;
  std::memcpy(&bits, texels.bytes[texel] + channel * size, size);
  if (format.x == 32) return bits;
  if (is_real)
    return std::bit_cast<std::uint32_t>(static_cast<float>(ptx::real_of(bits, ptx::t_f16)));
  const bool is_signed = format.f == cudaChannelFormatKindSigned;
  auto number = static_cast<std::int32_t>(bits);
  if (is_signed) number = number << (32 - format.x) >> (32 - format.x);
  if (!normalises) return static_cast<std::uint32_t>(number);
  const int most = (1 << (format.x - (is_signed ? 1 : 0))) - 1;
  const float value = std::max(static_cast<float>(number) / static_cast<float>(most), -1.0F);
  const bool is_srgb = sampling.sRGB != 0 && most == 255 && channel < 3;
  return std::bit_cast<std::uint32_t>(is_srgb ? from_srgb(value) : value);
}

}  // namespace
}  // namespace sonde_cpu

using namespace sonde_cpu;

void sonde_cpu_find_texels(cudaTextureObject_t handle, const Lookup* lookup, Texels* texels,
                           Place place) noexcept {
  const Texture& texture = texture_in_kernel(handle, place);
  const cudaArray& storage = texture.storage;
  texels->size = storage.element_size();
  texels->count = 0;
  const auto add = [&](long x, long y, long z, float weight) {
    const bool is_border = std::min({x, y, z}) < 0;
    texels->addresses[texels->count] = is_border ? nullptr : storage.at(x * texels->size, y, z);
    texels->weights[texels->count++] = weight;
  };
  if (lookup->kind == Lookup::fetch) {
    if (static_cast<size_t>(lookup->index) < storage.extent.width) add(lookup->index, 0, 0, 1);
    return;
  }
  std::array<Span, 3> spans{};
  for (int axis = 0; axis < lookup->dimensions; ++axis)
    spans[axis] = span_of(texture, *lookup, axis);
  if (lookup->kind == Lookup::layered)
    spans[2].texels[0] = std::min(static_cast<size_t>(lookup->index), storage.slices() - 1);
  if (lookup->kind == Lookup::gather) {
    for (const auto& [x, y] : {std::pair(0, 1), {1, 1}, {1, 0}, {0, 0}})
      add(spans[0].texels[x], spans[1].texels[y], 0, 1);
    return;
  }
  for (int corner = 0; corner < 1 << lookup->dimensions; ++corner) {
    float weight = 1;
    std::array<long, 3> at{};
    for (int axis = 0; axis < 3; ++axis) {
      const int side = corner >> axis & 1;
      weight *= side != 0 ? spans[axis].fraction : 1 - spans[axis].fraction;
      at[axis] = spans[axis].texels[side];
    }
    if (weight != 0) add(at[0], at[1], at[2], weight);
  }
}

TexelWords sonde_cpu_blend_texels(cudaTextureObject_t handle, const Lookup* lookup,
                                  const Texels* texels) noexcept {
  const Texture& texture = texture_in_kernel(handle, {});
  TexelWords words{};
  for (int channel = 0; channel < 4 && texels->count > 0; ++channel) {
    if (lookup->kind == Lookup::gather) {
      words.channels[channel] = channel_of(texture, *texels, channel, lookup->index & 3);
    } else if (texels->count == 1) {
      words.channels[channel] = channel_of(texture, *texels, 0, channel);
    } else {
      double sum = 0;
      for (int texel = 0; texel < texels->count; ++texel) {
        sum += double{texels->weights[texel]} *
               std::bit_cast<float>(channel_of(texture, *texels, texel, channel));
      }
      words.channels[channel] = std::bit_cast<std::uint32_t>(static_cast<float>(sum));
    }
  }
  return words;
}

void* sonde_cpu_surface_address(cudaSurfaceObject_t handle, int x, int y, int z, size_t size,
                                cudaSurfaceBoundaryMode mode, Place place) noexcept {
  const cudaArray& storage = texture_in_kernel(handle, place).storage;
  const auto clamped = [](int at, size_t last) { return std::min<size_t>(std::max(at, 0), last); };
  const std::array at = {clamped(x, storage.pitch - size), clamped(y, storage.rows() - 1),
                         clamped(z, storage.slices() - 1)};
  const bool is_inside =
      at == std::array{static_cast<size_t>(x), static_cast<size_t>(y), static_cast<size_t>(z)};
  if (size <= storage.pitch && (is_inside || mode == cudaBoundaryModeClamp))
    return storage.at(at[0], at[1], at[2]);
  if (mode != cudaBoundaryModeTrap) return nullptr;
  fail(format("byte %d of row %d of slice %d is outside a surface of %zu bytes by %zu by %zu", x, y,
              z, storage.pitch, storage.rows(), storage.slices()),
       place);
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* sampling, const void* view) {
  return on_device([&] {
    if (resource == nullptr || sampling == nullptr) return cudaErrorInvalidValue;
    if (view != nullptr) return cudaErrorNotSupported;
    Texture texture = {*resource, *sampling, {}};
    if (const cudaError_t error = find_storage(*resource, texture.storage); error != cudaSuccess)
      return error;
    const bool is_real = texture.storage.format.f == cudaChannelFormatKindFloat;
    const bool normalises = sampling->readMode == cudaReadModeNormalizedFloat;
    if (normalises && texture.storage.format.x == 32) return cudaErrorInvalidNormSetting;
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

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t handle) {
  return cudaDestroyTextureObject(handle);
}
