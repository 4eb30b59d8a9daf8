#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "breakpoints/breakpoint_table.h"
#include "inferior/code_runner.h"
#include "inferior/inferior.h"

namespace sonde {

// A new number for a tracing configuration or a step. A forked child inherits its parent's, so no
// two processes are given the same.
std::uint64_t next_serial();

// Keeps the agent's tracing configuration up to date in one process.
//
// The agent has no thread of its own, and can change what the interpreter watches only with the
// GIL. It fetches the configuration whenever it reports or leaves a stop. At other times a thread
// is sent to fetch it: at once if one is in a safe place, or else at a safepoint, which is a trap
// where a thread next enters or returns to the interpreter. That thread has the GIL, and the others
// stay frozen while it applies the configuration, so none of them runs past a new breakpoint.
class PythonLink {
 public:
  PythonLink(Inferior& inferior, CodeRunner& runner, BreakpointTable& table)
      : inferior_(inferior), runner_(runner), table_(table) {}

  // For an agent that has come late, or has served another Sonde.
  void send_whole_config() { breakpoints_behind_ = gained_breakpoints_ = true; }
  void set_stop_on_entry(bool wanted);
  void set_step(const std::optional<agent::PythonStep>& step, ThreadId thread);
  // True when a thread is about to leave a Python stop, and so to fetch the configuration itself.
  void expect_fetch(bool expected) { expects_fetch_ = expected; }

  // Whether the agent lacks something that it must have before any more Python runs.
  bool is_behind();
  // Whether a short-lived thread is fetching a new breakpoint, which will soon be in force.
  [[nodiscard]] bool has_pending_sync() const;
  // Nothing if the agent has the newest.
  std::optional<agent::TracingConfig> config_for(const agent::Request& request);
  void take_bindings(const std::vector<agent::Binding>& bindings);

  // The rest need a halted process.

  // Delivers new breakpoints now, if that is safe, so that they bind at once.
  void deliver_breakpoints(ThreadId preferred);
  // Before the process is resumed.
  void choose_safepoints();
  [[nodiscard]] const std::vector<Address>& safepoints() const { return safepoints_; }
  // Has the thread fetch the configuration, if it stands at a safepoint.
  void pass_safepoint(ThreadId thread, Address pc);

 private:
  void refresh_config();
  bool fetch_on(ThreadId thread, agent::Job::Kind how);
  void add_safepoint_of(ThreadId thread);
  void add_interpreter_entries();
  void sync_in_background(ThreadId busy);

  Inferior& inferior_;
  CodeRunner& runner_;
  BreakpointTable& table_;
  agent::TracingConfig config_{.generation = next_serial()};
  std::optional<std::uint64_t> table_version_;
  bool breakpoints_behind_ = false;
  bool gained_breakpoints_ = false;
  bool step_behind_ = false;
  bool expects_fetch_ = false;
  ThreadId step_thread_ = 0;
  std::uint64_t safepoints_generation_ = 0;
  std::vector<Address> safepoints_;
  std::optional<std::chrono::steady_clock::time_point> sync_deadline_;
};

}  // namespace sonde
