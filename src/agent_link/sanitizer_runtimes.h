// Gets the runtime of AddressSanitizer or ThreadSanitizer into an interpreter that was not built
// with it.
#pragma once

#include <string>

#include "model/program.h"
#include "target/modules.h"

namespace sonde {

struct SanitizerPreload {
  std::string libraries;  // with spaces between; empty if none is needed
  std::string notice;
};

// If the program's project, or its Python environment, has a library that needs such a runtime,
// this sets the runtime's variables and says what to preload.
SanitizerPreload prepare_for_sanitizer(Program& program);

// For a library that has just been loaded. If the runtime has come only with it, too late to see
// allocations, this records the library for the next launch in `project` and returns a warning.
std::string note_late_sanitizer(Module& library, const Modules& modules, ProcessId process,
                                const std::string& project);

}  // namespace sonde
