#pragma once

#include "control/plans/plan_stack.h"
#include "control/plans/thread_plan.h"

namespace sonde {

// A device's part in the step of a kernel thread. It lies on the stack above the host's part, if
// there is one. A step that the device ends comes back from `Device::examine_halt`.
class KernelStepPlan final : public ThreadPlan {
 public:
  // Throws if the device can't make the step.
  KernelStepPlan(PlanStack& plans, Device& device, const StepRequest& request)
      : plans_(plans), device_(device) {
    device.begin_step(request);
  }

  void arm(Resumption& resumption) override { resumption.device = &device_; }
  std::optional<StopInfo> examine_halt(const Halt& halt) override {
    has_thread_ended_ = halt.kind == Halt::Kind::ended;
    is_at_trap_ = halt.kind == Halt::Kind::breakpoint || halt.kind == Halt::Kind::stepped;
    return std::nullopt;
  }
  // The host's part is over once it has arrived, and its traps would only be in the lanes' way.
  void review(std::optional<StopInfo>& stop) override {
    if (!stop || !is_at_trap_ || !device_.gather_warp(*stop)) return;
    stop.reset();
    plans_.pop_if([this](const ThreadPlan& plan) { return plan.is_step() && &plan != this; });
  }
  [[nodiscard]] bool is_done() const override { return has_thread_ended_; }
  [[nodiscard]] bool is_step() const override { return true; }
  void disarm() override { device_.end_step(); }

 private:
  PlanStack& plans_;
  Device& device_;
  bool is_at_trap_ = false;
  bool has_thread_ended_ = false;
};

}  // namespace sonde
