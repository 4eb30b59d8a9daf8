// CUDA arrays: the storage of textures and surfaces. Here each is rows of device memory.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "cuda_runtime_api.h"

struct cudaArray {
  char* data;
  cudaChannelFormatDesc format;
  cudaExtent extent;  // in elements; 0 for a dimension that it lacks
  size_t pitch;
  unsigned int flags;

  [[nodiscard]] size_t element_size() const {
    return static_cast<size_t>(format.x + format.y + format.z + format.w) / 8;
  }
  [[nodiscard]] size_t rows() const { return std::max<size_t>(extent.height, 1); }
  [[nodiscard]] size_t slices() const { return std::max<size_t>(extent.depth, 1); }
  [[nodiscard]] char* at(size_t x_bytes, size_t y, size_t z) const {
    return data + (z * rows() + y) * pitch + x_bytes;
  }
};

namespace sonde_cpu {

inline constexpr size_t cube_faces = 6;

bool is_texel_format(const cudaChannelFormatDesc& format);
std::optional<cudaArray> find_array(cudaArray_const_t handle);
// Empty if there is no such mipmap.
std::vector<cudaArray_t> levels_of(cudaMipmappedArray_const_t handle);
// The same copy between pitched pointers. Nothing if it leaves an array.
std::optional<cudaMemcpy3DParms> without_arrays(cudaMemcpy3DParms copy);

}  // namespace sonde_cpu
