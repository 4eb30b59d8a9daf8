#pragma once

#include <chrono>
#include <set>
#include <vector>

#include "base/event_loop.h"
#include "base/ids.h"

namespace sonde::cli {

// Holds back the prompt until several processes have stopped, so that they are shown as one.
class Gathering {
 public:
  explicit Gathering(EventLoop& loop) : loop_(loop) {}

  // With `needs_others`, those that have stopped may be what the rest are waiting for.
  void begin(const std::vector<ProcessId>& processes, ProcessId preferred, bool needs_others,
             std::chrono::milliseconds patience) {
    missing_ = {processes.begin(), processes.end()};
    preferred_ = preferred;
    needs_others_ = needs_others;
    patience_ = patience;
    to_show_ = 0;
    under_way_ = true;
  }

  void note_stop(ProcessId process, bool is_trouble) {
    const bool was_awaited = missing_.erase(process) > 0;
    if (to_show_ == 0 || process == preferred_ || is_trouble) to_show_ = process;
    if (is_trouble) {
      preferred_ = 0;
      missing_.clear();
    } else if (needs_others_ || !was_awaited) {
      timer_ = loop_.after(patience_, [this] { missing_.clear(); });
    }
  }
  void note_end(ProcessId process) {
    missing_.erase(process);
    if (to_show_ == process) to_show_ = 0;
  }

  [[nodiscard]] bool is_under_way() const { return under_way_; }
  [[nodiscard]] bool is_complete() const { return under_way_ && missing_.empty(); }
  [[nodiscard]] const std::set<ProcessId>& missing() const { return missing_; }

  // Gives the process whose stop should be shown, or 0 if none has stopped.
  ProcessId end() {
    under_way_ = false;
    timer_.reset();
    return to_show_;
  }

 private:
  EventLoop& loop_;
  bool under_way_ = false;
  std::set<ProcessId> missing_;
  ProcessId preferred_ = 0;
  ProcessId to_show_ = 0;
  bool needs_others_ = false;
  std::chrono::milliseconds patience_{};
  EventLoop::Subscription timer_;
};

}  // namespace sonde::cli
