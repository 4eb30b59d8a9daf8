#pragma once

#include <cstdint>

namespace sonde {

using ProcessId = int;
using ThreadId = int;  // the kernel's id of a host thread
using BreakpointId = int;

// An address in the debugged program. It is never a pointer in Sonde.
using Address = std::uint64_t;

}  // namespace sonde
