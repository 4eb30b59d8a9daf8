#pragma once

#include <optional>
#include <vector>

#include "breakpoints/breakpoint_policy.h"
#include "breakpoints/sites.h"
#include "inferior/code_runner.h"
#include "inferior/stop_info.h"

namespace sonde {

// Applies the policy to host threads, and to kernel threads of the CPU device, by evaluating in
// their innermost frames.
class NativeHits {
 public:
  NativeHits(Inferior& inferior, CodeRunner& runner, BreakpointTable& table,
             BreakpointPolicy& policy)
      : inferior_(inferior), runner_(runner), table_(table), policy_(policy) {}

  // `threads` is one host thread, or the lanes of a warp. Going backwards, nothing `counts`.
  std::optional<StopInfo> at_sites(const std::vector<Sites::Bound>& sites,
                                   const std::vector<ThreadRef>& threads, bool counts = true);
  // As `stops`, with no hit counted and no message logged.
  bool holds(BreakpointId id, const ThreadRef& thread) {
    return policy_.first_to_stop(id, {hit_by(thread)}, false).has_value();
  }
  bool stops(BreakpointId id, const ThreadRef& thread) { return policy_.stops(id, hit_by(thread)); }

 private:
  BreakpointHit hit_by(const ThreadRef& thread);

  Inferior& inferior_;
  CodeRunner& runner_;
  BreakpointTable& table_;
  BreakpointPolicy& policy_;
};

}  // namespace sonde
