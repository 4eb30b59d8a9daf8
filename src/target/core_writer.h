// Adds to a core that gdb has written what gdb leaves out.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "target/modules.h"

namespace sonde {

// The owner of Sonde's own ELF notes.
inline constexpr std::string_view sondes_note_owner = "Sonde";

struct CoreAdditions {
  // Their code and unwind tables go into the core, so that it can be read without their files.
  std::vector<ModulePtr> modules;
  std::uint32_t note_type = 0;
  std::string note;
};

// gdb gives up on a mapping at its first unreadable page, such as a stack's guard, and leaves zeros
// for the rest. This fills those in too. The process must still be halted. Throws
// ErrorCode::system.
void complete_core(const std::string& path, const Memory& memory, const CoreAdditions& additions);

}  // namespace sonde
