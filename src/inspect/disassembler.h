#pragma once

#include <string>
#include <vector>

#include "inferior/inferior.h"
#include "model/model.h"

namespace sonde {

// As many leading bytes as can be read, without the back end's breakpoints.
std::string read_program_bytes(Inferior& inferior, Address address, std::size_t size);

// As `Session::disassemble`.
std::vector<Instruction> disassemble(Inferior& inferior, Address address, int offset, int count);

}  // namespace sonde
