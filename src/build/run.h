#pragma once

#include <string>
#include <vector>

namespace sonde::build {

// `sonde build`. Returns the build command's exit status; a malformed call throws `Error`.
int run(const std::vector<std::string>& arguments);

}  // namespace sonde::build
