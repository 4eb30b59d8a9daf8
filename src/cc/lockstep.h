#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "cc/instruction.h"

namespace sonde::cc {

// Line numbers by file name.
using Lines = std::map<std::string, std::set<std::int64_t>>;

// Calls the runtime before each access of unoptimised device code that may reach shared memory, so
// that a warp's lanes can make the access together. runtime/cpu/engine/lockstep.cpp has the rules.
class LockstepCalls {
 public:
  explicit LockstepCalls(const Lines& device_lines) : device_lines_(device_lines) {}

  // Picks the quickest hook that keeps every vector register which the assembly uses.
  void choose_hook(std::string_view assembly);
  void name_file(std::int64_t number, const std::string& name);
  // The assembly that goes before an instruction. It overwrites r11.
  std::string before(const Instruction& instruction, std::int64_t file, std::string_view line);

 private:
  const Lines& device_lines_;
  std::map<std::int64_t, const std::set<std::int64_t>*> files_;
  std::string_view hook_;
  std::uint32_t writes_ = 0;
};

}  // namespace sonde::cc
