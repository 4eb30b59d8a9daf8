#include "control/plans/catch_launch_plan.h"

namespace sonde {

std::optional<StopInfo> CatchLaunchPlan::count_hit(std::optional<StopInfo> arrival) {
  if (!arrival || std::exchange(has_arrived_, true)) return std::nullopt;
  // A kernel with no line of the user's is over by the time that the step arrives, so there is no
  // frame to evaluate in.
  const BreakpointHit blind{[](const std::string& /*condition*/) { return true; },
                            [](const std::string& pattern) { return pattern; }};
  const ThreadRef& thread = arrival->stop.frame.thread;
  const bool stops = thread.kernel ? image().hits.stops(breakpoint_, thread)
                                   : image().session.policy.stops(breakpoint_, blind);
  if (!stops) return std::nullopt;
  arrival->stop.breakpoints.assign(1, breakpoint_);
  return arrival;
}

}  // namespace sonde
