#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "base/error.h"
#include "cpython/build.h"

namespace sonde::cpython {

inline constexpr std::int64_t word_size = sizeof(Address);

// Reads an interpreter's memory for the length of one request, and remembers what it has read.
// Whatever can't be read, or makes no sense, throws ErrorCode::memory_fault.
class Reader {
 public:
  Reader(const Memory& memory, const Build& build) : memory_(memory), build_(build) {}

  [[nodiscard]] const Build& build() const { return build_; }
  [[nodiscard]] const Layout& layout() const { return build_.layout; }

  template <class T>
  T get(Address base, std::int64_t offset = 0) {
    T value;
    copy(base + offset, &value, sizeof value);
    return value;
  }
  Address pointer(Address base, std::int64_t offset = 0) { return get<Address>(base, offset); }
  std::size_t count(Address base, std::int64_t offset);
  std::string bytes(Address address, std::size_t size);
  std::string c_string(Address address);

  [[noreturn]] static void corrupt(Address address);

 private:
  static constexpr std::size_t block_size = 512;

  void copy(Address address, void* buffer, std::size_t size);

  const Memory& memory_;
  const Build& build_;
  std::unordered_map<Address, std::array<char, block_size>> blocks_;
};

// Runs `read`, and says whether it got to its end. What it gathered before a fault stays.
template <class Read>
bool attempt(const Read& read) {
  try {
    read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sonde::cpython
