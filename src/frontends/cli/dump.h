#pragma once

#include <string>
#include <vector>

namespace sonde::cli {

// `sonde dump`. Returns the exit status.
int dump(const std::vector<std::string>& arguments);

}  // namespace sonde::cli
