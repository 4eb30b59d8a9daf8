// The stand-ins for compilers and `strip` that a debug build finds first on its PATH.
#pragma once

#include <optional>
#include <string>

#include "build/flags.h"

namespace sonde::build {

// Set for a debug build's processes. The second names a file to which each stand-in adds a line:
// the path of its output, or nothing.
inline constexpr const char* settings_variable = "SONDE_BUILD";
inline constexpr const char* log_variable = "SONDE_BUILD_LOG";

std::string tools_folder();
std::optional<std::string> real_tool(const std::string& name);

// Runs the real tool, unless there is nothing for it to do. Returns its status.
int run_tool(const std::string& name, const Words& arguments);

}  // namespace sonde::build
