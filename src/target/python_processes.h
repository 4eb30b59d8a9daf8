#pragma once

#include <vector>

#include "base/ids.h"

namespace sonde {

// By its executable's name, or because it has loaded libpython.
bool runs_python(ProcessId process);

// Parents come before their children. Sonde, what started it and what it started are left out.
std::vector<ProcessId> python_descendants_of(ProcessId root);

}  // namespace sonde
