#pragma once

#include <optional>
#include <vector>

#include "control/reverse/line_goal.h"
#include "control/reverse/traveller.h"

namespace sonde {

// Goes through a recording to the nearest breakpoint, watchpoint or line of a goal.
class Seeker {
 public:
  using Errand = sonde_cpu::abi::Errand;
  using Finding = sonde_cpu::abi::Finding;

  // `thread` has the focus, and `goal` is null for a `continue`.
  Seeker(ProgramImage& image, Traveller& traveller, Errand direction,
         sonde_cpu::abi::ThreadIndex thread, LineGoal* goal);

  // Leaves out the user's breakpoints and watchpoints.
  void ignore_breakpoints();
  // Returns nothing if there is none, and the traveller must then still arrive somewhere.
  std::optional<StopInfo> seek(Traveller::Position from);

 private:
  std::optional<StopInfo> try_line(const Finding& finding);
  std::optional<StopInfo> try_site(const Finding& finding);
  std::optional<StopInfo> try_watch(const Finding& finding);
  [[nodiscard]] bool is_backwards() const { return request_.errand == Errand::back; }

  ProgramImage& image_;
  Traveller& traveller_;
  LineGoal* goal_;
  sonde_cpu::abi::TravelRequest request_;
  std::vector<BreakpointId> watched_;  // by their index in the request
};

// The stop for a replay that has come out differently. Nothing if the latest move went well.
std::optional<StopInfo> stop_if_diverged(const Traveller& traveller);

}  // namespace sonde
