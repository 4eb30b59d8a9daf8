// Sonde's own environment.
#pragma once

#include <string>
#include <vector>

namespace sonde {

// As NAME=VALUE.
std::vector<std::string> current_environment();
// Empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace sonde
