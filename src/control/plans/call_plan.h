#pragma once

#include <functional>
#include <optional>

#include "control/plans/thread_plan.h"
#include "control/program_image.h"

namespace sonde {

// Code that Sonde runs in the program. While it is on top of the stack, no other plan is asked and
// no breakpoint stops. One thread runs, until it blocks or the call is cancelled; then all do.
class CallPlan final : public ThreadPlan {
 public:
  struct Goal {
    std::optional<ThreadId> thread;  // nothing: every thread runs
    std::optional<Address> trap;     // nothing: the back end makes the call, and sees its end
    std::optional<agent::Job> job;
    // Picks the request whose thread is sent to the agent's marker.
    std::function<bool(const agent::Request&)> is_awaited;
    bool is_at_stop = false;  // the user takes the other threads for stopped
  };

  CallPlan(ProgramImage& image, Goal goal);

  // Answers a request of a thread that is running, with no use of the back end.
  void answer(AgentCall& call);
  std::optional<agent::Evaluation> take_evaluation() { return std::move(evaluation_); }

  void arm(Resumption& resumption) override;
  bool wants_halt() override;
  std::optional<StopInfo> examine_halt(const Halt& halt) override;
  [[nodiscard]] bool is_done() const override { return is_done_; }

 private:
  void cancel_if_due();
  void resume_awaited_processes(bool is_blocked);

  ProgramImage& image_;
  Goal goal_;
  std::optional<agent::Evaluation> evaluation_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point deadline_;
  std::optional<Clock::time_point> cancelled_at_;
  int ticks_on_futex_ = 0;
  int ticks_blocked_ = 0;
  bool is_alone_;
  bool wants_others_ = false;
  bool is_done_ = false;
};

}  // namespace sonde
