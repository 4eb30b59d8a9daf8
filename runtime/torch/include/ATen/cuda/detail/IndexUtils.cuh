// PyTorch's own header, with the one function that it expects of libtorch_cuda.
#pragma once
#pragma GCC system_header

#include_next <ATen/cuda/detail/IndexUtils.cuh>
#include <algorithm>
#include <utility>
#include <vector>

namespace at::cuda::detail {

// False if each dimension's stride steps past all that the narrower ones reach.
__attribute__((weak)) bool maybeOverlappingIndices(const TensorBase& tensor) {
  std::vector<std::pair<int64_t, int64_t>> strides_and_sizes;
  for (int64_t i = 0; i < tensor.dim(); ++i) {
    if (tensor.size(i) > 1) strides_and_sizes.emplace_back(tensor.stride(i), tensor.size(i));
  }
  std::sort(strides_and_sizes.begin(), strides_and_sizes.end());
  int64_t reach = 0;
  for (const auto& [stride, size] : strides_and_sizes) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

}  // namespace at::cuda::detail
