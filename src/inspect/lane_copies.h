#pragma once

#include <vector>

#include "inferior/inferior.h"

namespace sonde {

// For a local variable of a kernel thread on the CPU device: where each lane of that thread's warp
// has its own. A lane that is not in the variable's function is left out.
std::vector<Address> lane_copies(Inferior& inferior, Address local);

}  // namespace sonde
