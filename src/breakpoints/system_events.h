#pragma once

#include <optional>

#include "breakpoints/breakpoint_policy.h"
#include "inferior/inferior.h"
#include "inferior/stop_info.h"

namespace sonde {

// The user's catchpoints on signals and system calls, in one process.
class SystemEvents {
 public:
  SystemEvents(Inferior& inferior, BreakpointTable& table, BreakpointPolicy& policy,
               Notifier& notifier)
      : inferior_(inferior), table_(table), policy_(policy), notifier_(notifier) {}

  [[nodiscard]] bool empty() const { return wanted() == SystemCatches{}; }
  // Whether the process must halt for `plant`.
  [[nodiscard]] bool is_behind() const;
  void plant();
  // Whether a signal has halted the process only because the user asked for that.
  [[nodiscard]] bool explains(const Halt& halt) const;
  std::optional<StopInfo> examine(const Halt& halt);

 private:
  [[nodiscard]] SystemCatches wanted() const;

  Inferior& inferior_;
  BreakpointTable& table_;
  BreakpointPolicy& policy_;
  Notifier& notifier_;
};

// Whether the thread is doing the agent's work, which is none of the program's.
bool is_in_agent(Inferior& inferior, ThreadId thread);

}  // namespace sonde
