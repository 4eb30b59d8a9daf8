#pragma once

#include <optional>
#include <string>
#include <vector>

#include "breakpoints/sites.h"
#include "control/inferior_call.h"
#include "control/session_state.h"

namespace sonde {

// A reason to stop that has been found, and not yet shown.
struct StopInfo {
  Stop stop;
  std::optional<InlinePosition> inline_position;
  bool reveals_innermost = false;
  bool signalled_itself = false;
  bool in_python = false;           // the thread stands in the agent, with the GIL
  std::vector<StackFrame> unwound;  // by an exception; shown in front of the live ones
};

// Decides what reaching breakpoints comes to: conditions, hit counts and log messages.
class Hits {
 public:
  Hits(SessionState& context, Inferior& inferior, Excursions& excursions)
      : context_(context), inferior_(inferior), excursions_(excursions) {}

  // The agent has tested the conditions. Returns the breakpoints that stop.
  std::vector<BreakpointId> in_python(const std::vector<agent::Hit>& hits);
  // Whether `in_python` might return any.
  [[nodiscard]] bool may_stop(const std::vector<agent::Hit>& hits) const;
  // `threads` is one host thread, or the lanes of a warp. Each breakpoint counts once for them all.
  std::optional<StopInfo> at_sites(const std::vector<Sites::Bound>& sites,
                                   const std::vector<ThreadRef>& threads);
  // Whether the breakpoint stops the thread, which is in its innermost frame.
  bool stops(BreakpointId id, const ThreadRef& thread);

 private:
  bool passes(const BreakpointRequest& request, const ThreadRef& thread);
  std::string message_for(const std::string& pattern, const ThreadRef& thread);
  void log(BreakpointId id, const std::string& message);
  void report_failure(BreakpointId id, const std::string& error);
  std::optional<ThreadRef> first_to_stop(BreakpointId id, const std::vector<ThreadRef>& threads);

  SessionState& context_;
  Inferior& inferior_;
  Excursions& excursions_;
};

}  // namespace sonde
