// Reads textures and surfaces, with the addressing and filtering of the CUDA programming guide.
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "api/textures.h"
#include "engine/block.h"
#include "engine/text.h"
#include "ptx/types.h"
#include "sonde_cpu/textures.h"

namespace sonde_cpu {
namespace {

constexpr int weight_steps = 256;  // a GPU keeps 8 bits of a filter's fraction
constexpr double farthest = 1 << 30;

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

// `at` is in texels. A seamless cube map's texels may be beyond the edge.
Span span_of(const Texture& texture, const Lookup& lookup, double at, size_t side, int axis) {
  const cudaTextureDesc& sampling = texture.sampling;
  cudaTextureAddressMode mode = sampling.addressMode[axis];
  if (sampling.normalizedCoords == 0 && mode != cudaAddressModeBorder) mode = cudaAddressModeClamp;
  at = std::isnan(at) ? 0 : std::clamp(at, -farthest, farthest);
  const bool blends = sampling.filterMode == cudaFilterModeLinear || lookup.kind == Lookup::gather;
  at = blends ? std::round((at - 0.5) * weight_steps) / weight_steps : std::floor(at);
  const auto first = static_cast<long>(std::floor(at));
  const auto size = static_cast<long>(side);
  const auto fraction = static_cast<float>(at - std::floor(at));
  if (lookup.kind == Lookup::cube && !blends) return {{std::min(first, size - 1), 0}, 0};
  if (lookup.kind == Lookup::cube && sampling.seamlessCubemap != 0)
    return {{first, first + 1}, fraction};
  return {{addressed(first, size, mode), addressed(first + 1, size, mode)}, fraction};
}

using Vector = std::array<float, 3>;
using Texel = std::array<long, 3>;

// For each face of a cube, the directions of its two coordinates.
constexpr std::array<std::array<Vector, 2>, cube_faces> face_axes = {{{{{0, 0, -1}, {0, -1, 0}}},
                                                                      {{{0, 0, 1}, {0, -1, 0}}},
                                                                      {{{1, 0, 0}, {0, 0, 1}}},
                                                                      {{{1, 0, 0}, {0, 0, -1}}},
                                                                      {{{1, 0, 0}, {0, -1, 0}}},
                                                                      {{{-1, 0, 0}, {0, -1, 0}}}}};

// Where a direction meets the cube: two coordinates from 0 to 1, and the face.
Vector on_cube(const Vector& direction) {
  const auto [x, y, z] =
      Vector{std::abs(direction[0]), std::abs(direction[1]), std::abs(direction[2])};
  const int major = x > y && x > z ? 0 : y > z ? 1 : 2;
  const int face = 2 * major + (direction[major] < 0 ? 1 : 0);
  const auto along = [&](const Vector& axis) {
    const float length = std::inner_product(axis.begin(), axis.end(), direction.begin(), 0.0F);
    return direction[major] != 0 ? (length / std::abs(direction[major]) + 1) / 2 : 0.5F;
  };
  return {along(face_axes[face][0]), along(face_axes[face][1]), static_cast<float>(face)};
}

// A texel beyond its face's edge is one of the next face.
Texel around_edge(const Texel& texel, long side) {
  if (std::min(texel[0], texel[1]) >= 0 && std::max(texel[0], texel[1]) < side) return texel;
  const long face = texel[2] % static_cast<long>(cube_faces);
  const auto size = static_cast<float>(side);
  Vector direction{};
  direction[face / 2] = face % 2 == 0 ? size : -size;
  for (int axis = 0; axis < 3; ++axis) {
    for (int which = 0; which < 2; ++which)
      direction[axis] +=
          face_axes[face][which][axis] * static_cast<float>(2 * texel[which] + 1 - side);
  }
  const Vector at = on_cube(direction);
  const auto index = [&](float part) { return std::min(static_cast<long>(part * size), side - 1); };
  return {index(at[0]), index(at[1]), texel[2] - face + static_cast<long>(at[2])};
}

Vector sides_of(const cudaArray& level) {
  return {static_cast<float>(level.extent.width), static_cast<float>(level.rows()),
          static_cast<float>(level.slices())};
}

// The level at which a step along the steeper gradient is one texel long.
float level_for_gradients(const Texture& texture, const Lookup& lookup) {
  const Vector sides = sides_of(texture.levels[0]);
  const Vector at = {lookup.at[0], lookup.at[1], lookup.at[2]};
  float longest = 0;
  for (const float* gradient : lookup.gradients) {
    Vector step = {gradient[0], gradient[1], gradient[2]};
    if (lookup.kind == Lookup::cube) {
      const Vector here = on_cube(at);
      const Vector ahead = on_cube({at[0] + step[0], at[1] + step[1], at[2] + step[2]});
      const Vector behind = on_cube({at[0] - step[0], at[1] - step[1], at[2] - step[2]});
      const Vector& there = ahead[2] == here[2] ? ahead : behind;
      step = {there[0] - here[0], there[1] - here[1], 0};
    }
    longest =
        std::max(longest, std::hypot(step[0] * sides[0], step[1] * sides[1], step[2] * sides[2]));
  }
  return std::log2(longest);
}

float level_of(const Texture& texture, const Lookup& lookup) {
  if (texture.levels.size() == 1) return 0;
  const cudaTextureDesc& sampling = texture.sampling;
  const float asked = lookup.has_gradients ? level_for_gradients(texture, lookup) : lookup.level;
  const float allowed =
      std::fmin(std::fmax(asked + sampling.mipmapLevelBias, sampling.minMipmapLevelClamp),
                sampling.maxMipmapLevelClamp);
  const float level =
      std::fmin(std::fmax(allowed, 0.0F), static_cast<float>(texture.levels.size() - 1));
  const float steps = sampling.mipmapFilterMode == cudaFilterModeLinear ? weight_steps : 1;
  return std::round(level * steps) / steps;
}

void add_texel(Texels& texels, const cudaArray& level, const Texel& at, float weight) {
  const bool is_border = std::ranges::min(at) < 0;
  texels.addresses[texels.count] =
      is_border ? nullptr : level.at(at[0] * texels.size, at[1], at[2]);
  texels.weights[texels.count++] = weight;
}

void sample_level(const Texture& texture, const Lookup& lookup, const cudaArray& level, float share,
                  Texels& texels) {
  const bool is_cube = lookup.kind == Lookup::cube;
  Vector at = {lookup.at[0], lookup.at[1], lookup.at[2]};
  if (is_cube) at = on_cube(at);
  const Vector sides = sides_of(level);
  std::array<Span, 3> spans{};
  for (int axis = 0; axis < lookup.dimensions; ++axis) {
    const float scale = is_cube || texture.sampling.normalizedCoords != 0 ? sides[axis] : 1;
    spans[axis] =
        span_of(texture, lookup, at[axis] * scale, static_cast<size_t>(sides[axis]), axis);
  }
  const auto layer = static_cast<size_t>(lookup.index);
  if (lookup.kind == Lookup::layered)
    spans[2].texels[0] = static_cast<long>(std::min(layer, level.slices() - 1));
  if (is_cube) {
    const size_t first = std::min(layer, level.slices() / cube_faces - 1) * cube_faces;
    spans[2].texels[0] = static_cast<long>(first) + static_cast<long>(at[2]);
  }
  if (lookup.kind == Lookup::gather) {
    for (const auto& [x, y] : {std::pair(0, 1), {1, 1}, {1, 0}, {0, 0}})
      add_texel(texels, level, {spans[0].texels[x], spans[1].texels[y], 0}, 1);
    return;
  }
  for (int corner = 0; corner < 1 << lookup.dimensions; ++corner) {
    float weight = share;
    Texel texel{};
    for (int axis = 0; axis < 3; ++axis) {
      const int side = corner >> axis & 1;
      weight *= side != 0 ? spans[axis].fraction : 1 - spans[axis].fraction;
      texel[axis] = spans[axis].texels[side];
    }
    if (is_cube && texture.sampling.seamlessCubemap != 0)
      texel = around_edge(texel, static_cast<long>(level.rows()));
    if (weight != 0) add_texel(texels, level, texel, weight);
  }
}

float from_srgb(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

// A float's bits, or an integer extended to 32 bits.
std::uint32_t channel_of(const Texture& texture, const Texels& texels, int texel, int channel) {
  const cudaChannelFormatDesc& format = texture.levels[0].format;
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
  const cudaArray& first = texture.levels[0];
  texels->size = first.element_size();
  texels->count = 0;
  if (lookup->kind == Lookup::fetch) {
    if (static_cast<size_t>(lookup->index) < first.extent.width)
      add_texel(*texels, first, {lookup->index, 0, 0}, 1);
    return;
  }
  if (lookup->kind == Lookup::cube && (first.flags & cudaArrayCubemap) == 0)
    fail("a texture is read as a cube map, but its array was made without cudaArrayCubemap", place);
  const float level = lookup->kind == Lookup::gather ? 0 : level_of(texture, *lookup);
  const auto finer = static_cast<size_t>(level);
  const float share = level - std::floor(level);
  sample_level(texture, *lookup, texture.levels[finer], 1 - share, *texels);
  if (share != 0) sample_level(texture, *lookup, texture.levels[finer + 1], share, *texels);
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
  const cudaArray& storage = texture_in_kernel(handle, place).levels[0];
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
