// Where tensors' data lives. It is all the host's memory, whichever device it is said to be on.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>
#include <cuda_runtime_api.h>
#include <sonde_cpu/memory_names.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "streams.h"

namespace sonde_torch {

inline const c10::Device the_device(c10::kCUDA, 0);

inline bool is_checking = false;

// Which memory is pinned, and under --check, what a report says of each tensor.
class Labels {
 public:
  static Labels& all() {
    static auto* labels = new Labels;  // tensors outlive static destructors
    return *labels;
  }

  void set(const at::Tensor& tensor) {
    if (!is_checking || tensor.storage().data() == nullptr) return;
    const std::string text =
        c10::str(c10::getDtypeNames(tensor.scalar_type()).first, ", shape ", tensor.sizes());
    const std::lock_guard lock(mutex_);
    labels_[tensor.storage().data()] = {text, tensor.itemsize()};
  }

  void erase(const void* data) {
    const std::lock_guard lock(mutex_);
    labels_.erase(data);
    pinned_.erase(static_cast<const char*>(data));
  }

  static std::size_t describe(const void* data, char* text, std::size_t capacity) {
    const std::lock_guard lock(all().mutex_);
    const auto found = all().labels_.find(data);
    if (found == all().labels_.end()) return 0;
    std::snprintf(text, capacity, "%s", found->second.text.c_str());
    return found->second.element_size;
  }

  void pin(const void* data, std::size_t size) {
    const std::lock_guard lock(mutex_);
    pinned_[static_cast<const char*>(data)] = size;
  }

  bool is_pinned(const void* data) {
    const auto* byte = static_cast<const char*>(data);
    const std::lock_guard lock(mutex_);
    const auto after = pinned_.upper_bound(byte);
    return after != pinned_.begin() && byte < std::prev(after)->first + std::prev(after)->second;
  }

 private:
  struct Label {
    std::string text;
    std::size_t element_size;
  };

  std::mutex mutex_;
  std::unordered_map<const void*, Label> labels_;
  std::map<const char*, std::size_t> pinned_;
};

// Memory that the CPU's allocator gave is the device's from now on.
inline void move_to_device(c10::DataPtr& data) {
  data.unsafe_set_device(the_device);
  if (is_checking) sonde_cpu_place_tensor(data.get(), current_stream());
}

inline sonde_cpu::ElementType element_type(c10::ScalarType type) {
  using sonde_cpu::ElementType;
  switch (type) {
    case c10::kHalf:
      return ElementType::float16;
    case c10::kBFloat16:
      return ElementType::bfloat16;
    case c10::kFloat:
      return ElementType::float32;
    case c10::kDouble:
      return ElementType::float64;
    case c10::kInt:
      return ElementType::int32;
    case c10::kLong:
      return ElementType::int64;
    default:
      return ElementType::other;
  }
}

inline void pass_view(const c10::TensorImpl& tensor) {
  if (!tensor.has_storage() || tensor.is_nested() || !tensor.is_cuda() || tensor.numel() == 0 ||
      tensor.dim() > sonde_cpu::TensorView::most_dimensions)
    return;
  const c10::ScalarType type = tensor.dtype().toScalarType();
  sonde_cpu::TensorView view = {tensor.data(), tensor.itemsize(), element_type(type)};
  std::snprintf(view.type_name, sizeof view.type_name, "%s",
                std::string(c10::getDtypeNames(type).first).c_str());
  view.dimensions = static_cast<int>(tensor.dim());
  std::copy(tensor.sizes().begin(), tensor.sizes().end(), view.sizes);
  std::copy(tensor.strides().begin(), tensor.strides().end(), view.strides);
  sonde_cpu_pass_view(&view);
}

inline void pass_tensor(const void* tensor) {
  pass_view(*static_cast<const at::TensorBase*>(tensor)->unsafeGetTensorImpl());
}

// Gives each tensor an allocation of its own, whose bounds the CPU device knows.
struct CheckedAllocator final : c10::Allocator {
  static void release(void* data) {
    Labels::all().erase(data);
    sonde_cpu_free_tensor(data);
  }

  c10::DataPtr allocate(std::size_t size) override {
    void* data = size == 0 ? nullptr : sonde_cpu_allocate_tensor(size);
    TORCH_CHECK(size == 0 || data != nullptr, "Sonde's CPU device can't allocate ", size, " bytes");
    return {data, data, release, c10::Device(c10::kCPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, std::size_t size) const override {
    std::memcpy(to, from, size);
  }
};

struct DeviceAllocator final : c10::Allocator {
  c10::DataPtr allocate(std::size_t size) override {
    c10::DataPtr data = c10::GetCPUAllocator()->allocate(size);
    move_to_device(data);
    return data;
  }
  void copy_data(void* to, const void* from, std::size_t size) const override {
    std::memcpy(to, from, size);
  }
};

struct PinnedAllocator final : c10::Allocator {
  static void release(void* data) {
    Labels::all().erase(data);
    c10::GetCPUAllocator()->raw_deallocate(data);
  }

  c10::DataPtr allocate(std::size_t size) override {
    void* data = c10::GetCPUAllocator()->raw_allocate(size);
    Labels::all().pin(data, size);
    sonde_cpu_set_tensor_state(data, sonde_cpu::TensorState::pinned);
    return {data, data, release, c10::Device(c10::kCPU)};
  }
  void copy_data(void* to, const void* from, std::size_t size) const override {
    std::memcpy(to, from, size);
  }
};

inline c10::Allocator* device_allocator() {
  static auto* allocator = new DeviceAllocator;
  return allocator;
}

}  // namespace sonde_torch
