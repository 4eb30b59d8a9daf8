#pragma once

#include <cstdint>
#include <string_view>

#include "cpython/layout.h"

namespace sonde::cpython {

// The line of the instruction `offset` bytes into a code object. An instruction that the compiler
// gave no line gets that of the nearest one before it.
int line_at(LineTableFormat format, std::string_view table, int first_line, std::int64_t offset);

}  // namespace sonde::cpython
