// Reading textures and surfaces in kernels. The runtime finds and blends the texels, and the code
// here reads them, so that a check sees each access.
#pragma once

#include "entry_points.h"
#include "texture_api.h"

namespace sonde_cpu {

struct Lookup {
  enum Kind { fetch, sample, layered, gather, cube } kind;
  int dimensions;
  float at[3];
  int index;        // the element to fetch, the layer, or the channel to gather
  float level = 0;  // of a mipmap, unless it follows from the gradients
  bool has_gradients = false;
  float gradients[2][3] = {};
};

struct Texels {
  int count;
  size_t size;
  const void* addresses[16];  // null for the border
  float weights[16];
  unsigned char bytes[16][16];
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

inline TexelWords read_texture(cudaTextureObject_t texture, const Lookup& lookup, SONDE_CPU_HERE) {
  Texels texels;
  sonde_cpu_find_texels(texture, &lookup, &texels, sonde_cpu_place);
  for (int i = 0; i < texels.count; ++i) {
    if (texels.addresses[i] != nullptr)
      __builtin_memcpy(texels.bytes[i], texels.addresses[i], texels.size);
  }
  return sonde_cpu_blend_texels(texture, &lookup, &texels);
}

template <class T>
T look_up(cudaTextureObject_t texture, const Lookup& lookup, Place place) {
  using Element = typename Channel<T>::Type;
  static_assert(sizeof(Element) <= 4 && sizeof(T) <= 4 * sizeof(Element),
                "a texture has up to four channels of up to 32 bits");
  const TexelWords words = read_texture(texture, lookup, place);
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
SONDE_CPU_TEXTURE(tex2Dgather, (float x, float y, int channel = 0), gather, 2, {x, y}, channel)
// `axes` gives the elements of a `Gradient`.
#define SONDE_CPU_SAMPLE(name, parameters, Gradient, axes, ...)                              \
  SONDE_CPU_TEXTURE(name, parameters, __VA_ARGS__)                                           \
  SONDE_CPU_TEXTURE(name##Lod, (SONDE_CPU_LIST parameters, float level), __VA_ARGS__, level) \
  SONDE_CPU_TEXTURE(name##Grad, (SONDE_CPU_LIST parameters, Gradient dx, Gradient dy),       \
                    __VA_ARGS__, 0, true, {{axes(dx)}, {axes(dy)}})
#define SONDE_CPU_X(v) v
#define SONDE_CPU_XY(v) (v).x, (v).y
#define SONDE_CPU_XYZ(v) (v).x, (v).y, (v).z
SONDE_CPU_SAMPLE(tex1D, (float x), float, SONDE_CPU_X, sample, 1, {x}, 0)
SONDE_CPU_SAMPLE(tex2D, (float x, float y), float2, SONDE_CPU_XY, sample, 2, {x, y}, 0)
SONDE_CPU_SAMPLE(tex3D, (float x, float y, float z), float4, SONDE_CPU_XYZ, sample, 3, {x, y, z}, 0)
SONDE_CPU_SAMPLE(tex1DLayered, (float x, int layer), float, SONDE_CPU_X, layered, 1, {x}, layer)
SONDE_CPU_SAMPLE(tex2DLayered, (float x, float y, int layer), float2, SONDE_CPU_XY, layered, 2,
                 {x, y}, layer)
SONDE_CPU_SAMPLE(texCubemap, (float x, float y, float z), float4, SONDE_CPU_XYZ, cube, 2, {x, y, z},
                 0)
SONDE_CPU_SAMPLE(texCubemapLayered, (float x, float y, float z, int layer), float4, SONDE_CPU_XYZ,
                 cube, 2, {x, y, z}, layer)
#undef SONDE_CPU_XYZ
#undef SONDE_CPU_XY
#undef SONDE_CPU_X
#undef SONDE_CPU_SAMPLE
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
SONDE_CPU_SURFACE(surfCubemap, (int x, int y, int face), x, y, face)
SONDE_CPU_SURFACE(surfCubemapLayered, (int x, int y, int layer_face), x, y, layer_face)
SONDE_CPU_SURFACE(surf1D, (int x), x, 0, 0)
SONDE_CPU_SURFACE(surf2D, (int x, int y), x, y, 0)
SONDE_CPU_SURFACE(surf3D, (int x, int y, int z), x, y, z)
SONDE_CPU_SURFACE(surf1DLayered, (int x, int layer), x, 0, layer)
SONDE_CPU_SURFACE(surf2DLayered, (int x, int y, int layer), x, y, layer)
#undef SONDE_CPU_SURFACE
#undef SONDE_CPU_LIST
