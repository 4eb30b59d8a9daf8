#pragma once

#include <string>
#include <vector>

namespace sonde::cli {

// `sonde run`. Returns the exit status.
int run(const std::vector<std::string>& arguments);

// `sonde attach`.
int attach(const std::vector<std::string>& arguments);

// `sonde core`.
int core(const std::vector<std::string>& arguments);

}  // namespace sonde::cli
