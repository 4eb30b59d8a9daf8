#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "model/listener.h"

namespace sonde {

// Passes news to a listener from the event loop, and so never from inside a request.
class Notifier {
 public:
  Notifier(EventLoop& loop, Listener& listener) : loop_(loop), listener_(listener) {}

  void tell(std::function<void(Listener&)> news);
  void notice(const std::string& message);
  void error(const std::string& message);
  // Says that the session can't go on. All later news is dropped.
  void fail(const std::string& message, int code);

  // Called by `fail` at once, and then again just before the listener hears of it.
  std::function<void()> on_failure = [] {};
  std::function<void()> before_failure_is_told = [] {};

 private:
  EventLoop& loop_;
  Listener& listener_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  bool has_failed_ = false;
};

}  // namespace sonde
