#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "agent_link/agent_server.h"
#include "breakpoints/breakpoint_policy.h"
#include "inferior/stop_info.h"

namespace sonde {

// Other threads' breakpoints that came during a step. Each thread waits where it is: a native one
// frozen, and a Python one for the answer to its request.
class PendingStops {
 public:
  PendingStops(BreakpointTable& table, BreakpointPolicy& policy) : table_(table), policy_(policy) {}

  void defer(StopInfo info) { stops_.push_back(std::move(info)); }
  void hold(AgentCall call) { calls_.push_back(std::move(call)); }

  [[nodiscard]] bool has_stops() const { return !stops_.empty(); }
  [[nodiscard]] bool has_calls() const { return !calls_.empty(); }
  [[nodiscard]] bool has_stop_of(ThreadId thread) const;

  // For a thread that the user steps, and so has seen where it is.
  void drop_stop_of(ThreadId thread);
  // The oldest whose breakpoint is still enabled.
  std::optional<StopInfo> take_stop();
  // The same of the Python threads, shown where it waits: if it had to take the GIL back first, the
  // thread that has the GIL could overtake it for ever. It waits until `answer_shown_calls`.
  std::optional<StopInfo> take_python_stop();
  // For a call whose thread must wait for as long as the stop lasts.
  void hold_for_stop(AgentCall call) { shown_calls_.push_back(std::move(call)); }
  void answer_shown_calls();
  std::deque<AgentCall> take_calls() { return std::exchange(calls_, {}); }

 private:
  BreakpointTable& table_;
  BreakpointPolicy& policy_;
  std::deque<StopInfo> stops_;
  std::deque<AgentCall> calls_;
  std::vector<AgentCall> shown_calls_;
};

}  // namespace sonde
