#pragma once

#include <optional>

#include "control/plans/thread_plan.h"
#include "control/program_image.h"
#include "control/stepping/stepper.h"

namespace sonde {

// A step by lines or out of a frame, through every layer at once. `Stepper` knows where it ends.
// This keeps other threads out of its way: their breakpoints wait while the stepped thread runs
// alone, until that thread is blocked by them or has taken a second.
class LineStepPlan : public ThreadPlan {
 public:
  LineStepPlan(ProgramImage& image, const StepRequest& request,
               StopReason reason = StopReason::step);

  // The stop, if the next line or an inlined call starts where the thread already stands.
  std::optional<StopInfo> arrive_in_place();

  void arm(Resumption& resumption) override;
  [[nodiscard]] bool may_enter() const override { return stepper_.enters(); }
  [[nodiscard]] std::optional<PythonPart> python_part() const override;
  [[nodiscard]] std::optional<std::chrono::milliseconds> poll_interval() const override;
  bool wants_halt() override;
  std::optional<StopInfo> examine_request(const agent::Request& request) override;
  std::optional<StopInfo> examine_halt(const Halt& halt) override;
  void review(std::optional<StopInfo>& stop) override;
  [[nodiscard]] bool holds_other_stops() const override { return !is_overdue_; }
  [[nodiscard]] bool is_done() const override { return has_thread_ended_; }
  [[nodiscard]] bool is_step() const override { return true; }
  void disarm() override;

 protected:
  ProgramImage& image() { return image_; }

 private:
  std::optional<StopInfo> examine_trap(ThreadId thread, Address pc);
  void run_alone();

  ProgramImage& image_;
  ThreadRef thread_;
  StopReason reason_;
  Stepper stepper_;
  std::optional<Value> returned_;
  std::optional<ThreadId> on_own_trap_;
  std::optional<ThreadId> in_vfork_;
  std::optional<Clock::time_point> alone_since_;
  std::optional<Clock::time_point> holding_calls_since_;
  bool is_overdue_ = false;
  bool has_thread_ended_ = false;
};

}  // namespace sonde
