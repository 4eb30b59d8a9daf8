// Texture and surface objects. sampling.cpp reads them for kernels.
#pragma once

#include <vector>

#include "api/arrays.h"

namespace sonde_cpu {

struct Texture {
  cudaResourceDesc resource;
  cudaTextureDesc sampling;
  std::vector<cudaArray> levels;  // one, unless it is a mipmap
};

// Takes no lock. Null if there is no such object.
const Texture* find_texture(cudaTextureObject_t handle);

}  // namespace sonde_cpu
