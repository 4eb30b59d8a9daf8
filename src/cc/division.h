#pragma once

#include <string>
#include <string_view>

namespace sonde::cc {

// A GPU's integer division never traps. In a kernel thread, this makes a division by zero give all
// ones and the least value divided by -1 wrap; host code still traps. Code that has been annotated
// for checks also tells the runtime of each division by zero.
std::string guard_divisions(std::string_view assembly, bool has_checks);

// Without it, the optimiser turns a path that divides by zero into a trap.
inline constexpr const char* division_flag = "-fno-isolate-erroneous-paths-dereference";

}  // namespace sonde::cc
