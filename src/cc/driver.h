#pragma once

#include <string>
#include <vector>

namespace sonde::cc {

// `sonde cc ARG...`: stands in for nvcc and hipcc. Returns the exit status; a malformed call
// throws `Error`.
int run(const std::vector<std::string>& arguments);

}  // namespace sonde::cc
