#include "check/user_sites.h"

#include "check/modules.h"
#include "engine/limits.h"

namespace sonde_cpu {

Place guilty_line(const module_abi::Point& point, const CallRegisters& registers) {
  if (point.line != 0) return {point.file.as<const char>(), point.line};
  return modules::place_of(UserSites().find(point, registers));
}

std::uint64_t UserSites::find(const module_abi::Point& point, const CallRegisters& registers) {
  std::uint64_t frame = registers.rbp;
  for (int depth = 0; point.line == 0 && depth < deepest_call; ++depth) {
    const auto site = load<std::uint64_t>(frame + sizeof frame);
    const auto caller = load<std::uint64_t>(frame);
    Owner owner = Owner::user;
    if (modules::place_of(site).file == nullptr) {
      const bool has_frame = caller > frame && caller - frame <= limits::local_bytes;
      owner = has_frame && modules::holds_code(site) ? Owner::header : Owner::unchecked;
    }
    known_[site % known_.size()] = entry(site, owner);
    if (owner == Owner::user) return site;
    if (owner == Owner::unchecked) break;
    frame = caller;
  }
  return registers.return_address;
}

}  // namespace sonde_cpu
