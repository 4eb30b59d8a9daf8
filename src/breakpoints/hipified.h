// PyTorch for ROCm compiles a translated copy of each CUDA source, and not the source itself.
#pragma once

#include <vector>

#include "model/model.h"
#include "target/modules.h"

namespace sonde {

// The same line in each such copy that the module was built from.
std::vector<Location> hipified_copies(const Location& location, Module& module);

}  // namespace sonde
