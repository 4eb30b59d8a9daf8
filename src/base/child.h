#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"

namespace sonde {

struct ChildOptions {
  std::string program;                                  // a path; it is not searched for
  std::vector<std::string> arguments;                   // with argv[0]
  std::optional<std::vector<std::string>> environment;  // NAME=VALUE; by default, Sonde's own
  std::string folder;                                   // by default, Sonde's own
  std::array<int, 3> streams = {-1, -1, -1};            // -1 inherits
  bool own_session = false;                             // out of reach of the terminal's signals
  bool ends_with_parent = false;
  bool traceable = false;        // under Yama, Sonde and its gdb may attach
  bool stop_after_exec = false;  // left stopped before its first instruction, with no tracer
  bool private_files = false;    // no other user can read the files that it makes
};

struct ExitStatus {
  int code = 0;  // as a shell reports it: 128 + the signal, if one ended the process
  int signal = 0;
};

// The child starts with the signal dispositions that Sonde itself started with.
ProcessId start_child(const ChildOptions& options);
ExitStatus wait_for_child(ProcessId child);
// Reaps the child if it has ended.
std::optional<ExitStatus> poll_child(ProcessId child);

// "SIGSEGV", and the reverse, which also takes "segv" and "11".
std::string signal_name(int signal);
std::optional<int> signal_number(const std::string& name);

}  // namespace sonde
