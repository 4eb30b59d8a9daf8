// The variables of a Cython frame, under the names that its source gives them.
#pragma once

#include <string>
#include <vector>

#include "inferior/inferior.h"
#include "values/shown.h"

namespace sonde {

bool is_cythons(Inferior& inferior, const FrameRef& frame);
// The C function's locals less Cython's temporaries, and the variables that a generator or a
// closure keeps on the heap.
std::vector<NativeValue> cython_locals(NativeFrame& view);
// Under their names in the source.
std::vector<values::Shown> as_in_cython(std::vector<values::Shown> locals);
// In a Cython frame, `expression` with C's words for its locals, `and`, `or`, `True` and `False`.
// In any other, `expression` itself.
std::string as_in_c(Inferior& inferior, const FrameRef& frame, NativeFrame& view,
                    const std::string& expression);

}  // namespace sonde
