#pragma once

#include <string>

#include "cc/ptx_registers.h"
#include "cc/ptx_syntax.h"

namespace sonde::cc::ptx {

// One instruction as C++ statements on one line, in the terms of sonde_cpu/ptx.h. Throws
// `Unsupported` unless every part of its name is understood.
std::string lower(const Statement& instruction, const Registers& registers);

}  // namespace sonde::cc::ptx
