// What the user asked to debug, whether by flags or by a launch.json.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/redirections.h"

namespace sonde {

struct EnvironmentChange {
  std::string name;
  std::optional<std::string> value;  // with none, the variable is removed
};

// As the user wrote them. Each is empty if it was not given.
struct CheckChoices {
  std::string kinds;
  std::string kernels;
  std::string launches;
  std::string blocks;
  std::string suppressions;  // a path
};

struct Request {
  // What to start: exactly one of these three.
  std::string program;              // a script, an interpreter or any command
  std::string module;               // as for `python -m`
  std::optional<std::string> code;  // as for `python -c`
  std::vector<std::string> arguments;
  std::vector<Redirection> redirections;

  // For a script, a module or code. Empty: the active environment's interpreter, else python3.
  std::string python;
  std::vector<std::string> python_arguments;  // the interpreter's own, such as -u

  std::string folder;  // empty: Sonde's own. Relative paths above start here.
  std::vector<EnvironmentChange> environment;

  std::vector<std::string> breakpoints;  // each "LOCATION [if CONDITION]"
  std::string device = "auto";
  bool check = false;
  CheckChoices check_choices;
  bool track_writes = false;
  int history_mebibytes = 512;  // for going back in a launch; 0 records nothing
  bool serialize = false;
  std::string gpu_core;  // where a GPU that faults should write its core
  bool stop_on_entry = false;
  bool just_my_code = true;
  bool follow_children = true;
};

// Fills in what to start from words as typed: PROGRAM [ARG...], -m MODULE [ARG...] or
// -c CODE [ARG...]. Throws ErrorCode::usage.
void set_command(Request& request, const std::vector<std::string>& words);

// Throws unless `device` names one.
void check_device(const std::string& device);

}  // namespace sonde
