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

// Notices from outside that every process of a session has stopped advancing. Until it suspects
// that, it only reads memory and /proc.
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

 private:
  class Watched;
  using Clock = std::chrono::steady_clock;

  void tick();
  bool has_advanced();
  std::optional<Stall> judge();

  EventLoop& loop_;
  ListProcesses processes_;
  std::chrono::milliseconds limit_;
  Report report_;
  std::map<ProcessId, std::unique_ptr<Watched>> watched_;
  std::chrono::nanoseconds others_time_{};
  Clock::time_point last_advance_ = Clock::now();
  bool stalled_ = false;
  EventLoop::Subscription timer_;
};

}  // namespace sonde
