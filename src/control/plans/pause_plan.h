#pragma once

#include <optional>

#include "control/plans/thread_plan.h"
#include "control/program_image.h"

namespace sonde {

// Turns the next halt into a stop, at a place where the user can look at the program. A thread in
// the middle of a bytecode first finishes it, since no Python can be evaluated there. The pause
// also waits for the GIL to change hands, for a thread to leave the agent's signal handler, and for
// the CPU device to be in a kernel's own code.
class PausePlan final : public ThreadPlan {
 public:
  explicit PausePlan(ProgramImage& image) : image_(image) {}

  // Stops at the next halt, wherever the threads are.
  void give_up_waiting() { phase_ = Phase::impatient; }

  [[nodiscard]] std::optional<std::chrono::milliseconds> poll_interval() const override;
  bool wants_halt() override;
  void review(std::optional<StopInfo>& stop) override;

 private:
  enum class Phase { looking, finishing_bytecode, impatient };

  bool is_any_thread_in_agents_handler();
  bool is_agents_thread(ThreadId thread);
  bool is_bad_moment();
  void finish_bytecode(ThreadId thread);

  ProgramImage& image_;
  Phase phase_ = Phase::looking;
  Clock::time_point started_ = Clock::now();
  ThreadId busy_thread_ = 0;
  std::chrono::nanoseconds its_cpu_time_{};
  std::chrono::nanoseconds cpu_used_at_last_poll_{};
};

}  // namespace sonde
