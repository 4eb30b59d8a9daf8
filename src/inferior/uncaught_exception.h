#pragma once

#include <string>

#include "stack/stack.h"
#include "target/memory.h"

namespace sonde {

// For the stack of an abort: ", for an uncaught TYPE: TEXT" if the C++ runtime has given up on an
// exception there, and else nothing. It runs no code, so it serves a core too.
std::string describe_uncaught_exception(const Memory& memory, const Stack& stack);

}  // namespace sonde
