#pragma once

#include <string>
#include <vector>

#include "session/debuggee.h"
#include "session/model.h"

namespace sonde {

// As many leading bytes as can be read, without gdb's breakpoints.
std::string read_program_bytes(Debuggee& debuggee, Address address, std::size_t size);

// As `Session::disassemble`.
std::vector<Instruction> disassemble(Debuggee& debuggee, Address address, int offset, int count);

}  // namespace sonde
