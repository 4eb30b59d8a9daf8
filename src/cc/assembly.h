#pragma once

#include <set>
#include <string>
#include <string_view>

#include "cc/lockstep.h"

namespace sonde::cc {

struct AssemblyPlan {
  bool pads = false;         // see runtime/cpu/debug_abi.h
  bool checks = false;       // see runtime/cpu/module_abi.h; needs -O0 -ffixed-r11 -dP -dA
  bool lockstep = false;     // lets other threads run before each volatile access; needs -dP
  bool relocatable = false;  // other files may call its device functions
  std::set<std::string> user_files;
  std::set<std::string> variables;  // by their names in the source
  Lines lockstep_lines;             // whose shared accesses lanes make together; needs `checks`
};

// Adds to GCC's assembly what the debugger and the runtime need.
std::string annotate_assembly(std::string_view assembly, const AssemblyPlan& plan);

}  // namespace sonde::cc
