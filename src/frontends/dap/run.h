#pragma once

#include <string>
#include <vector>

namespace sonde::dap {

// `sonde dap`, given the words that follow. Returns the exit status, or throws `Error`.
int run(const std::vector<std::string>& arguments);

}  // namespace sonde::dap
