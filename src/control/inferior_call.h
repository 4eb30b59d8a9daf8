#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "control/session_state.h"
#include "inferior/inferior.h"

namespace sonde {

// Runs code in a process that the user sees as stopped. Breakpoints are ignored meanwhile.
class Excursions {
 public:
  Excursions(SessionState& context, Inferior& inferior) : context_(context), inferior_(inferior) {}

  // While one lasts, the agent's requests must be answered at once, and with no use of gdb.
  [[nodiscard]] bool under_way() const { return depth_ > 0; }
  [[nodiscard]] const std::optional<agent::Job>& job() const { return job_; }
  void take_evaluation(const agent::Evaluation& evaluation) { evaluation_ = evaluation; }
  // Called when other threads are let go, since one of them may be waiting for an answer.
  std::function<void()> on_release;

  // The job is never abandoned halfway: restoring the registers then would corrupt the interpreter.
  std::optional<agent::Evaluation> run_job(ThreadId thread, const agent::Job& job);
  // Runs code that keeps every register and ends in the int3 at `trap`, with its stack below `sp`.
  void run_code(ThreadId thread, Address start, Address trap, Address sp);
  // Runs every thread until one reaches the agent's marker.
  void run_to_marker();
  // For gdb commands that may call functions of the program.
  void with_calls(const std::function<void()>& commands);

 private:
  class Scope;
  using Clock = std::chrono::steady_clock;

  void run(std::optional<ThreadId> alone, const std::function<bool(ThreadId, Address trap)>& done);
  bool is_blocked(ThreadId thread);
  void watch_for_cancel(ThreadId thread);

  SessionState& context_;
  Inferior& inferior_;
  int depth_ = 0;
  std::optional<agent::Job> job_;
  std::optional<agent::Evaluation> evaluation_;
  Clock::time_point deadline_;
  std::optional<Clock::time_point> cancelled_at_;
  int blocked_ticks_ = 0;
};

}  // namespace sonde
