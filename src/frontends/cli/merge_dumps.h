// `sonde dump --merge`: the dumps that several hosts have written as JSON, as one job.
#pragma once

#include <string>
#include <vector>

namespace sonde::cli {

// With no files, it reads standard input. Returns what to print. Throws ErrorCode::usage.
std::string merge_dumps(const std::vector<std::string>& files, bool json, bool colour);

}  // namespace sonde::cli
