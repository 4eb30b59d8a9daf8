// Dumps as JSON, one line for each process. merge_dumps.cpp reads them back.
#pragma once

#include <string>
#include <vector>

#include "hangs/dump.h"

namespace sonde::commands {

std::string dump_json(const Dump& dump, const DumpOptions& options);
// The first line speaks for the whole job too.
std::string job_json(std::vector<Dump> dumps, const DumpOptions& options);

}  // namespace sonde::commands
