#pragma once

#include <chrono>
#include <set>
#include <vector>

#include "base/event_loop.h"
#include "base/ids.h"

namespace sonde::cli {

// Holds back the prompt until several processes have stopped, so that they are shown as one.
class StopBarrier {
 public:
  explicit StopBarrier(EventLoop& loop) : loop_(loop) {}

  // With `needs_others`, those that have stopped may be what the rest are waiting for.
  void begin(const std::vector<ProcessId>& processes, ProcessId preferred, bool needs_others,
             std::chrono::milliseconds timeout) {
    missing_ = {processes.begin(), processes.end()};
    preferred_ = preferred;
    needs_others_ = needs_others;
    timeout_ = timeout;
    to_show_ = 0;
    active_ = true;
  }

  void note_stop(ProcessId process, bool is_trouble) {
    const bool was_awaited = missing_.erase(process) > 0;
    if (to_show_ == 0 || process == preferred_ || is_trouble) to_show_ = process;
    if (is_trouble) {
      preferred_ = 0;
      missing_.clear();
    } else if (needs_others_ || !was_awaited) {
      timer_ = loop_.after(timeout_, [this] { missing_.clear(); });
    }
  }
  void note_end(ProcessId process) {
    missing_.erase(process);
    if (to_show_ == process) to_show_ = 0;
  }

  [[nodiscard]] bool is_active() const { return active_; }
  [[nodiscard]] bool is_complete() const { return active_ && missing_.empty(); }
  [[nodiscard]] const std::set<ProcessId>& missing() const { return missing_; }

  // Gives the process whose stop should be shown, or 0 if none has stopped.
  ProcessId end() {
    active_ = false;
    timer_.reset();
    return to_show_;
  }

 private:
  EventLoop& loop_;
  bool active_ = false;
  std::set<ProcessId> missing_;
  ProcessId preferred_ = 0;
  ProcessId to_show_ = 0;
  bool needs_others_ = false;
  std::chrono::milliseconds timeout_{};
  EventLoop::Subscription timer_;
};

}  // namespace sonde::cli
