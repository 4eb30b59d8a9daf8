#pragma once

#include <string>
#include <vector>

namespace sonde::cli {

// `sonde join`. Returns the exit status.
int run_join(const std::vector<std::string>& arguments);

}  // namespace sonde::cli
