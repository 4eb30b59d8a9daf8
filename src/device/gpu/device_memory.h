#pragma once

#include <functional>
#include <string>
#include <utility>

#include "values/arrays/gpu_memory.h"

namespace sonde {

// Memory that only a vendor's gdb can read. It is never written.
class DeviceMemory final : public values::GpuMemory {
 public:
  // Where the memory is not there, it gives too few bytes or throws ErrorCode::evaluation.
  using Reader = std::function<std::string(Address address, std::size_t size)>;

  explicit DeviceMemory(Reader reader, std::function<bool()> is_busy = {})
      : reader_(std::move(reader)), is_busy_(std::move(is_busy)) {}

  [[nodiscard]] bool has_unfinished_kernels() const override { return is_busy_ && is_busy_(); }
  std::size_t read_some(Address address, void* buffer, std::size_t size) const override;
  std::size_t write_some(Address /*address*/, const void* /*buffer*/,
                         std::size_t /*size*/) override {
    return 0;
  }

 private:
  Reader reader_;
  std::function<bool()> is_busy_;
};

}  // namespace sonde
