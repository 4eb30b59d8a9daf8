// Where tensors' data lives. It is all the host's memory, whichever device it is said to be on.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>
#include <cuda_runtime_api.h>
#include <sonde_cpu/memory_names.h>

#include <cstdio>
#include <cstring>
#include <mutex>
#include <string>
#include <unordered_map>

namespace sonde_torch {

inline const c10::Device the_device(c10::kCUDA, 0);

// What a fault's report says of a tensor. Kept only under --check.
class Labels {
 public:
  static Labels& all() {
    static auto* labels = new Labels;  // tensors outlive static destructors
    return *labels;
  }

  void enable() {
    enabled_ = true;
    sonde_cpu_name_memory(describe);
  }

  void set(const at::Tensor& tensor) {
    if (!enabled_ || tensor.storage().data() == nullptr) return;
    const std::string text =
        c10::str(c10::getDtypeNames(tensor.scalar_type()).first, ", shape ", tensor.sizes());
    const std::lock_guard lock(mutex_);
    labels_[tensor.storage().data()] = {text, tensor.itemsize()};
  }

  void erase(const void* data) {
    const std::lock_guard lock(mutex_);
    labels_.erase(data);
  }

 private:
  struct Label {
    std::string text;
    std::size_t element_size;
  };

  static std::size_t describe(const void* data, char* text, std::size_t capacity) {
    const std::lock_guard lock(all().mutex_);
    const auto found = all().labels_.find(data);
    if (found == all().labels_.end()) return 0;
    std::snprintf(text, capacity, "%s", found->second.text.c_str());
    return found->second.element_size;
  }

  bool enabled_ = false;
  std::mutex mutex_;
  std::unordered_map<const void*, Label> labels_;
};

// Gives each tensor an allocation of its own, whose bounds the CPU device knows.
struct CheckedAllocator final : c10::Allocator {
  static void release(void* data) {
    Labels::all().erase(data);
    cudaFree(data);
  }

  c10::DataPtr allocate(std::size_t size) override {
    void* data = nullptr;
    const cudaError_t status = size == 0 ? cudaSuccess : cudaMallocManaged(&data, size);
    TORCH_CHECK(status == cudaSuccess, "Sonde's CPU device can't allocate ", size,
                " bytes: ", cudaGetErrorString(status));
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
    data.unsafe_set_device(the_device);
    return data;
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
