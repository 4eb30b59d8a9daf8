// Kernels that a Python program compiles from its own strings have lines of its .py files.
#pragma once

#include <string>

#include "model/model.h"
#include "target/modules.h"

namespace sonde {

bool is_python_line(const Location& location);

// Whether the CPU device's driver API loaded this module.
bool is_compiled_at_run_time(const Module& module);

// Whether a breakpoint on line `asked` of a Python file may bind to a kernel's code on the same or
// a later line. It moves down only inside one triple-quoted string.
bool may_move_in_string(const std::string& file, int asked, int found);

}  // namespace sonde
