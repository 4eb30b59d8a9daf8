#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/descriptor.h"
#include "base/ids.h"

namespace sonde {

// The memory of a process or of a core. The throwing forms raise ErrorCode::memory_fault.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  // Each returns how many leading bytes it could move.
  virtual std::size_t read_some(Address address, void* buffer, std::size_t size) const = 0;
  virtual std::size_t write_some(Address address, const void* buffer, std::size_t size) = 0;

  template <class T>
  [[nodiscard]] std::optional<T> try_read(Address address) const {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    if (read_some(address, &value, sizeof value) != sizeof value) return std::nullopt;
    return value;
  }

  template <class T>
  [[nodiscard]] T read(Address address) const {
    const std::optional<T> value = try_read<T>(address);
    if (!value) fail("read", address);
    return *value;
  }

  template <class T>
  void write(Address address, const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (write_some(address, &value, sizeof value) != sizeof value) fail("write", address);
  }

  [[nodiscard]] std::string read_bytes(Address address, std::size_t size) const;
  [[nodiscard]] std::string read_c_string(Address address, std::size_t limit = 4096) const;
  void write_bytes(Address address, std::string_view bytes);

 private:
  [[noreturn]] static void fail(std::string_view action, Address address);
};

// A live process, running or stopped. Writes reach read-only code too. It ends at an exec.
class ProcessMemory final : public Memory {
 public:
  explicit ProcessMemory(ProcessId process);

  std::size_t read_some(Address address, void* buffer, std::size_t size) const override;
  std::size_t write_some(Address address, const void* buffer, std::size_t size) override;

 private:
  Descriptor file_;
};

}  // namespace sonde
