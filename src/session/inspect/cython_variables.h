// The variables of a Cython frame, under the names that its source gives them.
#pragma once

#include <string>
#include <vector>

#include "values/shown.h"

namespace sonde {

// Drops Cython's temporaries from the locals of the C function.
std::vector<values::Shown> as_in_cython(std::vector<values::Shown> locals);
// `expression`, with each of `locals` under its name in C.
std::string as_in_c(const std::string& expression, const std::vector<values::Shown>& locals);

}  // namespace sonde
