#pragma once

#include <string>

#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

// Tells the debugger, or else the user, and ends the program.
[[noreturn]] void report_host_fault(const std::string& description, Place place);

}  // namespace sonde_cpu
