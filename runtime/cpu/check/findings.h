// The words for an access, and for the memory that it touches.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "check/arena.h"
#include "check/reports.h"
#include "engine/context.h"
#include "module_abi.h"

namespace sonde_cpu {

struct Access {
  std::uint64_t address;
  std::uint64_t size;
  bool reads;
  bool writes;
  unsigned int traits = 0;
  std::uint8_t alignment_mask = 0;

  [[nodiscard]] bool has(unsigned int any_of) const { return (traits & any_of) != 0; }
  [[nodiscard]] Extent extent() const { return {address, address + size}; }
  [[nodiscard]] bool fits(std::uint64_t start, std::uint64_t length) const {
    return address - start < length && size <= length - (address - start);
  }
};

// Calls `visit` with the point's accesses, of which a copy has two, until it returns false.
template <class Visit>
[[gnu::always_inline]] inline bool for_each_access(const module_abi::Point& point,
                                                   const CallRegisters& registers, Visit visit) {
  using Kind = module_abi::Access;
  if (point.access <= Kind::atomic) {
    return visit(Access{registers.r11, point.size, point.access != Kind::write,
                        point.access != Kind::read, point.traits, point.alignment_mask});
  }
  const std::uint64_t size =
      point.access <= Kind::string_copy ? registers.rcx * point.size : registers.rdx;
  const bool copies = point.access == Kind::string_copy || point.access == Kind::call_copy;
  return size == 0 || ((!copies || visit(Access{registers.rsi, size, true, false})) &&
                       visit(Access{registers.rdi, size, false, true}));
}

// An allocation or a variable.
struct Memory {
  enum class Kind : std::uint8_t { allocation, variable, shared, local };

  Kind kind = Kind::allocation;
  std::uint64_t start = 0, size = 0;
  const char* name = "";  // empty for dynamic shared memory

  static Memory of(const arena::Region* region) {
    return region != nullptr ? Memory{Kind::allocation, region->start, region->size} : Memory{};
  }
};

std::string describe_bytes(std::uint64_t count);
// "write of 4 bytes at offset 64 of shared `tile` (64 bytes)"
std::string describe(const Access& access, const Memory& memory);

// These three have no place yet.
Report out_of_bounds(const Access& access, const Memory& memory);
Report used_after_free(const Access& access, const Memory& memory);
// `present` says who makes the access.
Report stream_hazard(const Access& access, const Memory& memory, const std::string& present,
                     const Hazard& hazard);

}  // namespace sonde_cpu
