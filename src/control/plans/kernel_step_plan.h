#pragma once

#include "control/plans/thread_plan.h"

namespace sonde {

// A device's part in the step of a kernel thread. It lies on the stack above the host's part, if
// there is one. A step that the device ends comes back from `Device::examine_halt`.
class KernelStepPlan final : public ThreadPlan {
 public:
  // Throws if the device can't make the step.
  KernelStepPlan(Device& device, const StepRequest& request) : device_(device) {
    device.begin_step(request);
  }

  void arm(Resumption& resumption) override { resumption.device = &device_; }
  std::optional<StopInfo> examine_halt(const Halt& halt) override {
    has_thread_ended_ = halt.kind == Halt::Kind::ended;
    return std::nullopt;
  }
  [[nodiscard]] bool is_done() const override { return has_thread_ended_; }
  [[nodiscard]] bool is_step() const override { return true; }
  void disarm() override { device_.end_step(); }

 private:
  Device& device_;
  bool has_thread_ended_ = false;
};

}  // namespace sonde
