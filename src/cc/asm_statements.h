#pragma once

#include <cstddef>

#include <set>
#include <string>

#include "cc/edits.h"
#include "cc/ptx_registers.h"
#include "cc/tokens.h"

namespace sonde::cc {

// Turns the asm statement at this token, which the user wrote in PTX, into C++ on its first line.
// One that the CPU device can't run becomes an error that the compiler gives only if the function
// is used, so a header may hold what nobody calls. `outer` has the registers that the function's
// earlier statements declared. Edits to the operands must have been made already.
void rewrite_asm_statement(const Tokens& tokens, std::size_t at,
                           const std::set<std::string>& variables, ptx::Declared& outer,
                           Edits& edits);

}  // namespace sonde::cc
