#pragma once

#include <string>
#include <vector>

#include "base/ids.h"

namespace sonde::cli {

// `words` is an id, a part of a command line, or nothing. Where that leaves a choice, the user is
// asked if `may_ask` and there is a terminal; otherwise the error lists the candidates.
ProcessId choose_process(const std::vector<std::string>& words, bool may_ask);
// The same, but a name gives every process that has it.
std::vector<ProcessId> choose_processes(const std::vector<std::string>& words, bool may_ask);
// The same, but a name that matches one process and some of its descendants gives that process.
ProcessId choose_root_process(const std::vector<std::string>& words, bool may_ask);

}  // namespace sonde::cli
