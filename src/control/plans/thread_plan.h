// A plan is one intent, such as a step or a pause. A process keeps its plans on a stack, and goes
// through them in this order:
//
// 1. Before each resume, `arm` says where the plan needs traps and which threads may run.
// 2. While the process runs, `wants_halt` is asked at the interval that `poll_interval` gives.
//    `examine_request` sees each of the agent's requests, and can end a Python step.
// 3. At a halt, `examine_halt` is asked of every plan from the top down, and returns a stop if the
//    plan has reached its goal. Unless a plan `claims` the halt, the user's breakpoints and
//    watchpoints are then tried, and a stop of theirs comes first.
// 4. `review` is given the outcome, from the bottom up. It can put a stop off, or supply one.
// 5. A plan is popped when it `is_done`, or when a stop is shown. `disarm` is called then, and also
//    before the back end is detached.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "device/device.h"

namespace sonde {

// How the process is to run next.
struct Resumption {
  std::vector<Address> traps;
  std::vector<ThreadId> on_traps;          // these stand on a trap, and must first step over it
  std::optional<ThreadId> only;            // every other thread stays frozen
  std::optional<ThreadId> by_instruction;  // this thread alone runs, for one instruction
  Device* device = nullptr;                // which is asked to resume the process
  bool stepping = false;                   // as for `Device::arm`
  bool entering = false;
};

class ThreadPlan {
 public:
  using Clock = std::chrono::steady_clock;
  struct PythonPart {
    agent::PythonStep step;
    ThreadId thread = 0;
  };

  ThreadPlan() = default;
  ThreadPlan(const ThreadPlan&) = delete;
  ThreadPlan& operator=(const ThreadPlan&) = delete;
  virtual ~ThreadPlan() = default;

  virtual void arm(Resumption& /*resumption*/) {}
  // Whether it must be armed again when a library is loaded.
  [[nodiscard]] virtual bool may_enter() const { return false; }
  // What the agent must watch for.
  [[nodiscard]] virtual std::optional<PythonPart> python_part() const { return std::nullopt; }

  [[nodiscard]] virtual std::optional<std::chrono::milliseconds> poll_interval() const {
    return std::nullopt;
  }
  virtual bool wants_halt() { return false; }
  virtual std::optional<StopInfo> examine_request(const agent::Request& /*request*/) {
    return std::nullopt;
  }

  [[nodiscard]] virtual bool claims(const Halt& /*halt*/) const { return false; }
  virtual std::optional<StopInfo> examine_halt(const Halt& /*halt*/) { return std::nullopt; }
  virtual void review(std::optional<StopInfo>& /*stop*/) {}
  // Whether other threads' breakpoints are to wait in `PendingStops`.
  [[nodiscard]] virtual bool holds_other_stops() const { return false; }

  [[nodiscard]] virtual bool is_done() const { return false; }
  [[nodiscard]] virtual bool outlasts_stops() const { return false; }
  // Whether the user is waiting for it to end in a stop.
  [[nodiscard]] virtual bool is_step() const { return false; }
  virtual void disarm() {}
};

}  // namespace sonde
