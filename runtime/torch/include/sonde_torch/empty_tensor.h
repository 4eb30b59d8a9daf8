// PyTorch's functions that allocate a cuda tensor.
#pragma once

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>

namespace at::detail {

inline TensorBase empty_cuda(IntArrayRef size, std::optional<ScalarType> type,
                             std::optional<Layout> layout, std::optional<Device> device,
                             std::optional<bool> pinned, std::optional<MemoryFormat> format) {
  return at::empty(size, type, layout, device.value_or(kCUDA), pinned, format);
}
inline TensorBase empty_cuda(IntArrayRef size, ScalarType type, std::optional<Device> device,
                             std::optional<MemoryFormat> format) {
  return empty_cuda(size, type, std::nullopt, device, std::nullopt, format);
}
inline TensorBase empty_cuda(IntArrayRef size, const TensorOptions& options) {
  return at::empty(size, options.device(options.device_opt().value_or(kCUDA)));
}

inline TensorBase empty_strided_cuda(IntArrayRef size, IntArrayRef stride,
                                     std::optional<ScalarType> type, std::optional<Layout> layout,
                                     std::optional<Device> device, std::optional<bool> pinned) {
  return at::empty_strided(size, stride, type, layout, device.value_or(kCUDA), pinned);
}
inline TensorBase empty_strided_cuda(IntArrayRef size, IntArrayRef stride, ScalarType type,
                                     std::optional<Device> device) {
  return empty_strided_cuda(size, stride, type, std::nullopt, device, std::nullopt);
}
inline TensorBase empty_strided_cuda(IntArrayRef size, IntArrayRef stride,
                                     const TensorOptions& options) {
  return at::empty_strided(size, stride, options.device(options.device_opt().value_or(kCUDA)));
}

}  // namespace at::detail
