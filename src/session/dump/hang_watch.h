#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "session/session.h"

namespace sonde {

// Notices from outside that every process of a session has stopped advancing. Until it suspects
// that, it only reads memory and /proc.
class HangWatch {
 public:
  using Report = std::function<void(ProcessId process, const std::string& description)>;

  HangWatch(EventLoop& loop, Session& session, std::chrono::milliseconds limit, Report report);
  HangWatch(const HangWatch&) = delete;
  HangWatch& operator=(const HangWatch&) = delete;
  ~HangWatch();

 private:
  class Watched;
  using Clock = std::chrono::steady_clock;

  void tick();
  bool has_advanced();
  void judge();

  EventLoop& loop_;
  Session& session_;
  std::chrono::milliseconds limit_;
  Report report_;
  std::map<ProcessId, std::unique_ptr<Watched>> watched_;
  std::chrono::nanoseconds others_time_{};
  Clock::time_point last_advance_ = Clock::now();
  EventLoop::Subscription timer_;
};

}  // namespace sonde
