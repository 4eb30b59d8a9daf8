// A Fortran expression as a tree. Names are in lower case, and operators in their modern spelling.
#pragma once

#include <string_view>

#include "expr/syntax.h"

namespace sonde::expr::fortran {

// It uses these kinds of node: number, string, name, prefix, binary, assignment, member, range,
// omitted, braces for an array constructor, and call for whatever is followed by parentheses.
// Throws ErrorCode::evaluation, with a cause that starts with "syntax error".
Node parse(std::string_view source);

}  // namespace sonde::expr::fortran
