#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace sonde {

// The object with "configurations" in a launch.json, a workspace file or a settings.json.
nlohmann::json load_launch_file(const std::string& path);

// With no name, the only entry that Sonde can debug, or the only pythoncpp one.
const nlohmann::json& find_configuration(const nlohmann::json& file, const std::string& name);

}  // namespace sonde
