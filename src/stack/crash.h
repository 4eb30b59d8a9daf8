#pragma once

#include <string>

#include "runtime/agent/protocol.h"
#include "stack/stack.h"

namespace sonde {

// "SIGSEGV: invalid memory access at 0x0".
std::string describe_crash(const agent::Crash& crash, const Stack& stack);

}  // namespace sonde
