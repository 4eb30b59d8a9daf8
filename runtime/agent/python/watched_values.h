// Watchpoints on Python values, which have no fixed place in memory. parts/watching.py keeps them.
#pragma once

#include <vector>

#include "runtime/agent/protocol.h"

namespace sonde::agent::python {

// Whether any is enabled.
bool watches_values();
// Since the last call. For the frame that is about to run a line.
std::vector<Change> changed_values();
// After a change to the configuration.
void follow_watches();

}  // namespace sonde::agent::python
