#pragma once

#include "control/plans/thread_plan.h"
#include "control/program_image.h"

namespace sonde {

// One machine instruction of a thread's innermost frame. To pass over a call, it hands on to a
// `LineStepPlan` that ends where the caller resumes.
class InstructionStepPlan final : public ThreadPlan {
 public:
  InstructionStepPlan(ProgramImage& image, ThreadId thread, bool over_calls);

  // Whether the request is for one instruction of a thread's innermost native frame.
  static bool can_make(Inferior& inferior, const StepRequest& request);

  void arm(Resumption& resumption) override { resumption.by_instruction = thread_; }
  [[nodiscard]] bool claims(const Halt& halt) const override;
  std::optional<StopInfo> examine_halt(const Halt& halt) override;
  [[nodiscard]] bool holds_other_stops() const override { return true; }
  [[nodiscard]] bool is_done() const override { return is_done_; }
  [[nodiscard]] bool is_step() const override { return true; }

 private:
  ProgramImage& image_;
  ThreadId thread_;
  bool over_calls_;
  Registers before_;
  bool is_done_ = false;
};

}  // namespace sonde
