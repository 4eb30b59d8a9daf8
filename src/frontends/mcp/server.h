#pragma once

#include <string>
#include <vector>

namespace sonde::mcp {

// `sonde mcp`, given the words that follow. Returns the exit status, or throws `Error`.
int run(const std::vector<std::string>& arguments);

}  // namespace sonde::mcp
