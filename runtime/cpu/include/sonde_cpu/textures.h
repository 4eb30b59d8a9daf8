// Reading textures and surfaces in kernels. The runtime finds and blends the texels, and the code
// here reads them, so that a check sees each access.
#pragma once

#include "entry_points.h"
#include "texture_api.h"

namespace sonde_cpu {

struct Lookup {
  enum Kind { fetch, sample, layered, gather } kind;
  int dimensions;
  float at[3];
  int index;  // the element to fetch, the layer, or the channel to gather
};

struct Texels {
  int count;
  size_t size;
  const void* addresses[8];  // null for the border
  float weights[8];
  unsigned char bytes[8][16];
};

struct TexelWords {
  unsigned int channels[4];
};

}  // namespace sonde_cpu

extern "C" {
void sonde_cpu_find_texels(cudaTextureObject_t texture, const sonde_cpu::Lookup* lookup,
                           sonde_cpu::Texels* texels, sonde_cpu::Place place) noexcept;
sonde_cpu::TexelWords sonde_cpu_blend_texels(cudaTextureObject_t texture,
                                             const sonde_cpu::Lookup* lookup,
                                             const sonde_cpu::Texels* texels) noexcept;
// `x` is in bytes. Null if the access is outside and is to do nothing.
void* sonde_cpu_surface_address(cudaSurfaceObject_t surface, int x, int y, int z, size_t size,
                                cudaSurfaceBoundaryMode mode, sonde_cpu::Place place) noexcept;
}

namespace sonde_cpu {

template <class T>
T look_up(cudaTextureObject_t texture, const Lookup& lookup, Place place) {
  using Element = typename Channel<T>::Type;
  static_assert(sizeof(Element) <= 4 && sizeof(T) <= 4 * sizeof(Element),
                "a texture has up to four channels of up to 32 bits");
  Texels texels;
  sonde_cpu_find_texels(texture, &lookup, &texels, place);
  for (int i = 0; i < texels.count; ++i) {
    if (texels.addresses[i] != nullptr)
      __builtin_memcpy(texels.bytes[i], texels.addresses[i], texels.size);
  }
  const TexelWords words = sonde_cpu_blend_texels(texture, &lookup, &texels);
  T result;
  for (size_t i = 0; i < sizeof(T) / sizeof(Element); ++i) {
    __builtin_memcpy(reinterpret_cast<char*>(&result) + i * sizeof(Element), &words.channels[i],
                     sizeof(Element));
  }
  return result;
}

}  // namespace sonde_cpu

#define SONDE_CPU_LIST(...) __VA_ARGS__
#define SONDE_CPU_TEXTURE(name, parameters, ...)                                              \
  template <class T>                                                                          \
  T name(cudaTextureObject_t texture, SONDE_CPU_LIST parameters, SONDE_CPU_HERE) {            \
    return sonde_cpu::look_up<T>(texture, {sonde_cpu::Lookup::__VA_ARGS__}, sonde_cpu_place); \
  }                                                                                           \
  template <class T>                                                                          \
  void name(T* to, cudaTextureObject_t texture, SONDE_CPU_LIST parameters, SONDE_CPU_HERE) {  \
    *to = sonde_cpu::look_up<T>(texture, {sonde_cpu::Lookup::__VA_ARGS__}, sonde_cpu_place);  \
  }
SONDE_CPU_TEXTURE(tex1Dfetch, (int x), fetch, 1, {}, x)
SONDE_CPU_TEXTURE(tex1D, (float x), sample, 1, {x}, 0)
SONDE_CPU_TEXTURE(tex2D, (float x, float y), sample, 2, {x, y}, 0)
SONDE_CPU_TEXTURE(tex3D, (float x, float y, float z), sample, 3, {x, y, z}, 0)
SONDE_CPU_TEXTURE(tex1DLayered, (float x, int layer), layered, 1, {x}, layer)
SONDE_CPU_TEXTURE(tex2DLayered, (float x, float y, int layer), layered, 2, {x, y}, layer)
SONDE_CPU_TEXTURE(tex2Dgather, (float x, float y, int channel = 0), gather, 2, {x, y}, channel)
#undef SONDE_CPU_TEXTURE

#define SONDE_CPU_SURFACE(name, parameters, ...)                                                  \
  template <class T>                                                                              \
  T name##read(cudaSurfaceObject_t surface, SONDE_CPU_LIST parameters,                            \
               cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap, SONDE_CPU_HERE) {             \
    void* at = sonde_cpu_surface_address(surface, __VA_ARGS__, sizeof(T), mode, sonde_cpu_place); \
    return at != nullptr ? *static_cast<T*>(at) : T();                                            \
  }                                                                                               \
  template <class T>                                                                              \
  void name##read(T* to, cudaSurfaceObject_t surface, SONDE_CPU_LIST parameters,                  \
                  cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap, SONDE_CPU_HERE) {          \
    void* at = sonde_cpu_surface_address(surface, __VA_ARGS__, sizeof(T), mode, sonde_cpu_place); \
    *to = at != nullptr ? *static_cast<T*>(at) : T();                                             \
  }                                                                                               \
  template <class T>                                                                              \
  void name##write(T value, cudaSurfaceObject_t surface, SONDE_CPU_LIST parameters,               \
                   cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap, SONDE_CPU_HERE) {         \
    void* at = sonde_cpu_surface_address(surface, __VA_ARGS__, sizeof(T), mode, sonde_cpu_place); \
    if (at != nullptr) *static_cast<T*>(at) = value;                                              \
  }
SONDE_CPU_SURFACE(surf1D, (int x), x, 0, 0)
SONDE_CPU_SURFACE(surf2D, (int x, int y), x, y, 0)
SONDE_CPU_SURFACE(surf3D, (int x, int y, int z), x, y, z)
SONDE_CPU_SURFACE(surf1DLayered, (int x, int layer), x, 0, layer)
SONDE_CPU_SURFACE(surf2DLayered, (int x, int y, int layer), x, y, layer)
#undef SONDE_CPU_SURFACE
#undef SONDE_CPU_LIST
