// rocgdb reads an AMD GPU's state only from a core that holds the host's as well.
#pragma once

#include <string>

#include "base/descriptor.h"

namespace sonde {

// Whether a host's core has it, as one from rocgdb's `gcore` or from roccoremerge does.
bool has_amd_gpu_state(const Descriptor& core);

// Such a core, in a file that has no name, from the two that a fault leaves.
Descriptor merge_amd_cores(const std::string& host, const std::string& gpu);

}  // namespace sonde
