// Ninja judges some products, such as Fortran's objects, by the dates in its log, and not by their
// own. So the log must follow runtime/build/dates.h too.
#pragma once

#include <optional>
#include <string>

#include "build/flags.h"

namespace sonde::build {

inline constexpr const char* ninja_log_name = ".ninja_log";

// Before a debug build. Only the debug products of these settings count as up to date.
void open_ninja_folder(const std::string& folder, const Settings& settings);
// After it. No debug product counts as up to date, and the settings are stored in the folder.
void close_ninja_folder(const std::string& folder, const Settings& settings);
// Those stored, if the folder still has products of that build.
std::optional<Settings> settings_of_ninja_folder(const std::string& folder);

}  // namespace sonde::build
