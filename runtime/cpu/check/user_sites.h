// Finds the innermost line of the user's for an access that a library's header makes, by the frame
// pointers that checked code has. A site is the return address of a hook or of a call.
#pragma once

#include <array>
#include <cstdint>

#include "engine/context.h"
#include "module_abi.h"

namespace sonde_cpu {

template <class T>
T load(std::uint64_t address) {
  T value;
  __builtin_memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

// Empty if no frame is the user's.
Place guilty_line(const module_abi::Point& point, const CallRegisters& registers);

// Remembers whose each site is, for hooks that may call nothing. Where no frame is the user's, the
// answer is the access's own site.
class UserSites {
 public:
  std::uint64_t find(const module_abi::Point& point, const CallRegisters& registers);

  // 0 if `find` has not yet come the same way.
  [[nodiscard]] std::uint64_t recall(const module_abi::Point& point,
                                     const CallRegisters& registers) const {
    std::uint64_t frame = registers.rbp;
    for (int depth = 0; point.line == 0 && depth < deepest_call; ++depth) {
      const auto site = load<std::uint64_t>(frame + sizeof frame);
      const std::uint64_t known = known_[site % known_.size()];
      if (known == entry(site, Owner::user)) return site;
      if (known == entry(site, Owner::unchecked)) break;
      if (known != entry(site, Owner::header)) return 0;
      frame = load<std::uint64_t>(frame);
    }
    return registers.return_address;
  }

 private:
  static constexpr int deepest_call = 16;
  enum class Owner : std::uint64_t { user = 1, header, unchecked };

  static std::uint64_t entry(std::uint64_t site, Owner owner) {
    return site << 2 | static_cast<std::uint64_t>(owner);
  }

  std::array<std::uint64_t, 512> known_{};
};

}  // namespace sonde_cpu
