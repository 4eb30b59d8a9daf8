#pragma once

#include <cstdint>
#include <string>

#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

// The innermost line of this host thread's stack that is in the user's checked code.
Place users_line();
// The return address on that line, or 0.
std::uint64_t users_site();

// That line and the user's Python line, as far as they are known: "ops.cu:12 and train.py:40".
std::string find_origin();

}  // namespace sonde_cpu
