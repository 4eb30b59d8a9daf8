// What Sonde told the agent through the environment.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sonde::agent {

struct Settings {
  int sonde = 0;  // its process id; 0 if the agent was loaded without it
  std::string socket;
  std::string agent_path;  // a sanitizer's runtime may follow, after a space
  std::string entry;       // "NAME=VALUE", as it is passed on to other programs
  std::vector<std::pair<std::string, std::string>> options;

  // Null if it isn't set.
  [[nodiscard]] const char* option(std::string_view name) const;
};

const Settings& settings();

// Whether the CPU device has asked for its options.
bool has_cpu_device();

// Reads the settings, and leaves the environment as it would be without Sonde.
void take_settings_from_environment();

}  // namespace sonde::agent
