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
  bool fixed_addresses = false;  // where the system allows that
  bool traceable = false;        // under Yama, Sonde and its gdb may attach
  bool stop_after_exec = false;  // left stopped before its first instruction, with no tracer
  // With `own_session`: a terminal that is its standard input becomes its controlling terminal.
  bool takes_terminal = false;
  // A scheduler signals every process of a job, which must not end one of Sonde's helpers.
  bool blocks_signals = false;
  bool hears_sigterm = false;         // even so
  std::vector<int> kept_descriptors;  // stay open under their numbers
  bool private_files = false;         // no other user can read the files that it makes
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

// Makes this process the parent of its descendants' orphans, so that they can still be found.
void adopt_orphans();
// Waits for those that have ended.
void reap_orphans();
// By `start_child`, and not yet waited for.
bool was_started_here(ProcessId child);

// Under Yama, a program lets this process and its descendants attach. By default it is Sonde
// itself.
ProcessId tracing_ancestor();
void set_tracing_ancestor(ProcessId process);

// SIGSEGV, SIGABRT and the others by which a program crashes.
bool is_crash_signal(int signal);

// "SIGSEGV", and the reverse, which also takes "segv" and "11".
std::string signal_name(int signal);
std::optional<int> signal_number(const std::string& name);

}  // namespace sonde
