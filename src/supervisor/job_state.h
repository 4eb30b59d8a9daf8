// What the processes of a supervised job share.
#pragma once

#include <atomic>
#include <chrono>
#include <csignal>
#include <initializer_list>
#include <string>

#include "base/ids.h"

namespace sonde::supervisor {

// How often a process looks whether another has been stopped. No event tells it.
inline constexpr std::chrono::milliseconds tick{100};

// In shared memory.
struct JobState {
  ProcessId supervisor = 0;
  bool has_prompt = false;
  bool has_own_terminal = false;  // the debugger then leads the program's process group
  std::atomic<ProcessId> relay = 0;
  std::atomic<ProcessId> debugger = 0;  // 0 once it has ended
  std::atomic<ProcessId> group = 0;     // on the pseudo-terminal
  std::atomic<ProcessId> program = 0;
  std::atomic<bool> is_detached = false;
  std::atomic<int> exit_code = -1;  // the program's
  std::atomic<int> exit_signal = 0;

  [[nodiscard]] bool pauses_on_interrupt() const {
    return has_prompt && !is_detached && debugger != 0;
  }
};

// A signal that the supervisor or the debugger has received. Number 0 says that the job is over.
struct SignalReport {
  int number = 0;
  int code = 0;
  sigval value{};
};

// All but those that a crash raises, which must still end Sonde's own processes.
sigset_t relayed_signals();
bool is_job_control_stop(int signal);
bool is_stopped(ProcessId process);
// Whether the process neither catches nor ignores the signal.
bool takes_default_action(ProcessId process, int signal);
// Does nothing for 0, which `kill` would take for the whole group.
void send_to(ProcessId process, int signal);

// Stops the job when a SIGSTOP stops the supervisor, which can't pass that signal on.
class StopFollower {
 public:
  // Once a tick.
  void look(const JobState& job);

 private:
  int ticks_stopped_ = 0;
  bool has_stopped_job_ = false;
};

// For a helper process: `pkill sonde` must not match it, and it must keep no pipe from ending.
void become_helper(const char* name, std::initializer_list<int> kept_descriptors);

}  // namespace sonde::supervisor
