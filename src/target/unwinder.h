#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "target/memory.h"
#include "target/modules.h"
#include "target/registers.h"

namespace sonde {

// A real frame on a stack. Inlined calls have none of their own.
struct MachineFrame {
  Registers registers;
  // The canonical frame address: the caller's stack pointer before its call. 0 if unknown.
  Address cfa = 0;
  ModulePtr module;
  bool delivers_signal = false;  // the kernel's frame under a signal handler
  std::string caveat;            // why the way to the next frame is doubtful or lost
};

// The linker's name for its function, with no debug information read. Empty if it has none.
std::string_view symbol_of(const MachineFrame& frame);

// Innermost first. Never empty.
std::vector<MachineFrame> unwind(const Memory& memory, const Modules& modules, Registers registers,
                                 std::size_t limit = std::numeric_limits<std::size_t>::max());

}  // namespace sonde
