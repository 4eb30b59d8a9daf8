// Dumps as text.
#pragma once

#include <string>
#include <vector>

#include "hangs/dump.h"

namespace sonde::cli {

// Threads that have the same stack are shown together.
std::string dump_text(const Dump& dump, const DumpOptions& options, bool colour);
// Many processes, as one tree.
std::string job_text(const std::vector<Dump>& dumps, const DumpOptions& options, bool colour);

}  // namespace sonde::cli
