#pragma once

#include <optional>
#include <string>
#include <vector>

#include "session/agent/excursion.h"
#include "session/breakpoints/sites.h"
#include "session/context.h"

namespace sonde {

// A reason to stop that has been found, and not yet shown.
struct Finding {
  Stop stop;
  std::optional<Standpoint> standpoint;
  bool reveals_innermost = false;
  bool signalled_itself = false;
  bool in_python = false;           // the thread stands in the agent, with the GIL
  std::vector<StackFrame> unwound;  // by an exception; shown in front of the live ones
};

// Decides what reaching breakpoints comes to: conditions, hit counts and log messages.
class Hits {
 public:
  Hits(Context& context, Debuggee& debuggee, Excursions& excursions)
      : context_(context), debuggee_(debuggee), excursions_(excursions) {}

  // The agent has tested the conditions. Returns the breakpoints that stop.
  std::vector<BreakpointId> in_python(const std::vector<agent::Hit>& hits);
  // Whether `in_python` might return any.
  [[nodiscard]] bool may_stop(const std::vector<agent::Hit>& hits) const;
  // `threads` is one host thread, or the lanes of a warp. Each breakpoint counts once for them all.
  std::optional<Finding> at_sites(const std::vector<Sites::Bound>& sites,
                                  const std::vector<ThreadRef>& threads);
  // Whether the breakpoint stops the thread, which is in its innermost frame.
  bool stops(BreakpointId id, const ThreadRef& thread);

 private:
  bool passes(const BreakpointRequest& request, const ThreadRef& thread);
  std::string message_for(const std::string& pattern, const ThreadRef& thread);
  void log(BreakpointId id, const std::string& message);
  void report_failure(BreakpointId id, const std::string& error);
  std::optional<ThreadRef> first_to_stop(BreakpointId id, const std::vector<ThreadRef>& threads);

  Context& context_;
  Debuggee& debuggee_;
  Excursions& excursions_;
};

}  // namespace sonde
