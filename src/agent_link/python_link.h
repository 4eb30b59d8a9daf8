#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "control/inferior_call.h"
#include "control/session_state.h"
#include "inferior/inferior.h"

namespace sonde {

// Keeps the agent's configuration up to date in one process.
//
// The agent has no thread of its own, and can change what the interpreter watches only with the
// GIL. It fetches the configuration whenever it reports or leaves a stop. At other times a thread
// is sent to fetch it: at once if one is in a safe place, or else at a gate, which is a trap where
// a thread next enters or returns to the interpreter.
class PythonLink {
 public:
  PythonLink(SessionState& context, Inferior& inferior, Excursions& excursions)
      : context_(context), inferior_(inferior), excursions_(excursions) {}

  bool running = false;  // the agent is at work in an interpreter
  // Called when Python is to be run and there is no agent yet.
  std::function<void()> before_running;
  // For an agent that has come late, or has served another Sonde.
  void send_whole_config() { breakpoints_behind_ = gained_breakpoints_ = true; }

  void set_step(const std::optional<agent::PythonStep>& step, ThreadId thread);
  // Whether the agent lacks something that it must have before any more Python runs.
  bool is_behind();
  // Whether a new breakpoint has no gate to bring it, and will soon be in force.
  [[nodiscard]] bool is_on_errand() const;
  // Null if the agent has the newest.
  std::optional<agent::TracingConfig> config_for(const agent::Request& request);
  void take_bindings(const std::vector<agent::Binding>& bindings);

  // The rest need a halted process.

  // Delivers new breakpoints now, if that is safe, so that they bind at once.
  void deliver_breakpoints(ThreadId preferred);
  // Before the process is resumed, when no thread is leaving a Python stop.
  void open_gates();
  [[nodiscard]] const std::vector<Address>& gates() const { return gates_; }
  // False if there is no gate at the address.
  bool pass_gate(ThreadId thread, Address pc);

  // A thread that can run Python for `wanted`, preferably itself.
  std::optional<ThreadId> runner_for(ThreadId wanted);
  // The thread that holds the GIL, if one does.
  std::optional<ThreadId> gil_holder();
  // Whether the thread is somewhere inside the interpreter, where no Python can be run.
  bool is_busy_in_interpreter(ThreadId thread);

 private:
  void refresh_config();
  bool is_safe(ThreadId thread);
  bool is_blocked(ThreadId thread);
  void add_gate_of(ThreadId thread);

  SessionState& context_;
  Inferior& inferior_;
  Excursions& excursions_;
  agent::TracingConfig config_;
  std::optional<std::uint64_t> table_version_;
  bool breakpoints_behind_ = false;
  bool gained_breakpoints_ = false;
  bool step_behind_ = false;
  ThreadId step_thread_ = 0;
  std::uint64_t gates_generation_ = 0;
  std::vector<Address> gates_;
  std::optional<std::chrono::steady_clock::time_point> errand_ends_;
};

}  // namespace sonde
