#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "model/model.h"
#include "stack/stack_tree.h"

namespace sonde {

class WatchedProcess;

// Processes of which none advances.
struct Stall {
  ProcessId process = 0;  // the one that `cause` is about
  std::string cause;
  bool is_grave = false;  // a deadlock or a busy loop, rather than a wait
  std::vector<ProcessStacks> stacks;
};

struct Hang {
  ProcessId process = 0;  // the one to pause and show
  std::string description;
};

Hang describe_stall(const Stall& stall, std::chrono::milliseconds limit);
// If the stop is the pause that `hang` awaits, it takes its description. Any stop ends that wait.
void mark_as_hang(Stop& stop, std::optional<Hang>& hang);

// Notices from outside that every process of a session has stopped advancing, or that some threads
// are deadlocked while others go on. Until it suspects either, it only reads memory and /proc.
class HangWatch {
 public:
  // Called each time the limit has passed, and with nothing when they advance after that.
  using Report = std::function<void(const std::optional<Stall>&)>;

  using ListProcesses = std::function<std::vector<ProcessInfo>()>;

  HangWatch(EventLoop& loop, ListProcesses processes, std::chrono::milliseconds limit,
            Report report);
  HangWatch(const HangWatch&) = delete;
  HangWatch& operator=(const HangWatch&) = delete;
  ~HangWatch();

  // Gives the `native_digest` of a running thread that gdb traces, and that Sonde therefore can't.
  std::function<std::optional<std::size_t>(ProcessId, ThreadId)> sample_traced;

 private:
  using Clock = std::chrono::steady_clock;

  void tick();
  bool has_advanced();
  std::optional<Stall> judge();
  std::optional<Stall> find_hidden_deadlock();
  Clock::time_point end_of_timed_waits();
  std::optional<std::size_t> sample(ProcessId process, ThreadId thread);

  EventLoop& loop_;
  ListProcesses processes_;
  std::chrono::milliseconds limit_;
  Report report_;
  std::map<ProcessId, std::unique_ptr<WatchedProcess>> watched_;
  std::chrono::nanoseconds others_time_{};
  Clock::time_point last_advance_ = Clock::now();
  Clock::time_point last_tick_ = last_advance_;
  Clock::time_point searched_at_ = last_advance_;   // for a hidden deadlock
  std::optional<Clock::time_point> excused_until_;  // by a timed wait, once after each advance
  bool stalled_ = false;
  EventLoop::Subscription timer_;
};

}  // namespace sonde
