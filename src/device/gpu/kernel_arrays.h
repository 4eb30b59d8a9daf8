#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/device_memory.h"
#include "device/gpu/vendor_gdb.h"
#include "values/arrays/array.h"
#include "values/object.h"

namespace sonde {

// An array of numbers in a kernel thread's frame. Its elements are read through an expression, and
// not by address, so they may be in shared, local, constant or global memory.
class KernelArray {
 public:
  // `select` moves gdb to the frame, and gives the options for a command.
  KernelArray(VendorGdb& device, std::string device_name, std::function<std::string()> select);
  KernelArray(const KernelArray&) = delete;
  KernelArray& operator=(const KernelArray&) = delete;
  ~KernelArray() = default;

  // A C array, a packed accessor, `pointer@(rows, columns)`, or a slice of one of those.
  std::optional<values::Array> find(std::string_view expression);
  // Where the array that was found last can be read.
  [[nodiscard]] const values::Scene& scene() const { return scene_; }

 private:
  std::optional<values::Array> shaped(const std::string& first, std::vector<std::int64_t> shape);
  std::optional<values::Array> whole(const std::string& object);
  std::optional<values::Array> accessor(const std::string& object);
  std::string text_of(const std::string& expression);
  std::string type_of(const std::string& expression);
  std::int64_t number_of(std::string_view expression);
  std::string read(Address offset, std::size_t size);

  VendorGdb& device_;
  std::string device_name_;
  std::function<std::string()> select_;
  // A pointer to the first element, or an array that starts with it. Empty for a global address.
  std::string first_;
  std::size_t element_size_ = 1;
  DeviceMemory memory_;
  values::Scene scene_;
};

bool is_packed_accessor(std::string_view type);

}  // namespace sonde
