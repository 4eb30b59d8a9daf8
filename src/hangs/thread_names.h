// What Python's `threading` calls a process's threads, read from outside.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "inferior/inferior.h"

namespace sonde {

// Those of `threads` that have such a name. The process may be running.
std::map<ThreadId, std::string> python_thread_names(Inferior& inferior,
                                                    const std::vector<ThreadId>& threads);

}  // namespace sonde
