#pragma once

#include <functional>
#include <string>
#include <utility>

#include "target/memory.h"

namespace sonde {

// Memory that only a vendor's gdb can read. It is never written.
class DeviceMemory final : public Memory {
 public:
  // Where the memory is not there, it gives too few bytes or throws ErrorCode::evaluation.
  using Reader = std::function<std::string(Address address, std::size_t size)>;

  explicit DeviceMemory(Reader reader) : reader_(std::move(reader)) {}

  std::size_t read_some(Address address, void* buffer, std::size_t size) const override;
  std::size_t write_some(Address /*address*/, const void* /*buffer*/,
                         std::size_t /*size*/) override {
    return 0;
  }

 private:
  Reader reader_;
};

}  // namespace sonde
