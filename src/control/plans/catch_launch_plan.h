#pragma once

#include "control/plans/line_step_plan.h"

namespace sonde {

// For `catch launch` on a device that reports a launch from the host: steps into the kernel, and
// treats its first line as a hit of the breakpoint. A step of the user's beneath it goes on if the
// hit comes to nothing.
class CatchLaunchPlan final : public LineStepPlan {
 public:
  CatchLaunchPlan(ProgramImage& image, ThreadId launcher, BreakpointId breakpoint)
      : LineStepPlan(image, {{{image.inferior.id, launcher}}, StepKind::into},
                     StopReason::breakpoint),
        breakpoint_(breakpoint) {}

  std::optional<StopInfo> examine_request(const agent::Request& request) override {
    return count_hit(LineStepPlan::examine_request(request));
  }
  std::optional<StopInfo> examine_halt(const Halt& halt) override {
    return count_hit(LineStepPlan::examine_halt(halt));
  }
  void review(std::optional<StopInfo>& /*stop*/) override {}
  [[nodiscard]] bool holds_other_stops() const override { return false; }
  [[nodiscard]] bool is_done() const override { return has_arrived_ || LineStepPlan::is_done(); }
  [[nodiscard]] bool is_step() const override { return false; }

 private:
  std::optional<StopInfo> count_hit(std::optional<StopInfo> arrival);

  BreakpointId breakpoint_;
  bool has_arrived_ = false;
};

}  // namespace sonde
