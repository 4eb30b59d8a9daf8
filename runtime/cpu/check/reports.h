#pragma once

#include <cstdint>
#include <string>

#include "check/arena.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

// A copy or a fill that goes beyond a NumPy array is a fault.
void check_copy_of_array(const arena::Region& array, std::uint64_t start, std::uint64_t size,
                         bool writes);

// Tells the debugger, or else the user, and ends the program.
[[noreturn]] void report_host_fault(const std::string& description, Place place);

}  // namespace sonde_cpu
