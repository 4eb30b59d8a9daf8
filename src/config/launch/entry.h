// One entry of a launch.json, of type sonde, debugpy, python, pythoncpp, cppdbg or cuda-gdb.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "config/launch/path_mapping.h"
#include "config/request.h"

namespace sonde {

// For gdb, at the first stop.
struct SetupCommand {
  std::string text;
  bool may_fail = false;
};

struct CoreFiles {
  std::string path;
  std::string sysroot;
  std::string gpu_core;
};

struct LaunchEntry {
  enum class Console { unspecified, debug_console, integrated_terminal, external_terminal };

  Request request;
  ProcessId attach_to = 0;  // 0 for a launch or a core
  std::optional<CoreFiles> core;
  std::vector<SetupCommand> setup_commands;
  bool break_on_launch = false;
  // Names the attributes that have no effect, if there are any. Show it once.
  std::string notice;

  // For an editor only.
  std::string type;
  Console console = Console::unspecified;
  std::vector<PathMapping> path_mappings;    // between two machines
  std::vector<PathMapping> source_mappings;  // for sources that moved after the build
  bool show_return_value = true;
  bool no_debug = false;
};

// Both throw ErrorCode::usage.
// `reference` is FILE or FILE:NAME.
LaunchEntry read_launch_file(std::string_view reference);
// The arguments of an editor's launch or attach request.
LaunchEntry read_editor_entry(const nlohmann::json& arguments, bool attach);

}  // namespace sonde
