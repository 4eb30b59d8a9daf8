#pragma once

#include <string>
#include <vector>

namespace sonde::cli {

// Becomes the script that teaches the lesson, or throws `Error`.
int tutorial(const std::vector<std::string>& arguments);

}  // namespace sonde::cli
