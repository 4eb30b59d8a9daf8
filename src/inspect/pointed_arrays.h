// A kernel that was compiled at run time gets bare pointers, whose shapes only Python knows.
#pragma once

#include <span>

#include "inferior/inferior.h"
#include "values/shown.h"

namespace sonde {

// In the frame of such a kernel, adds to each pointer the Python variable's array that starts
// there.
void add_pointed_arrays(Inferior& inferior, const values::Scene& scene, const FrameRef& frame,
                        std::span<values::Shown> all);

}  // namespace sonde
