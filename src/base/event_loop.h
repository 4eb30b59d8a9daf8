#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace sonde {

// The one loop on which a session and its front end run. Only `post` is for other threads.
class EventLoop {
 public:
  using Task = std::function<void()>;

  // Dropping a subscription ends it, also from inside its own task.
  class Source;
  using Subscription = std::shared_ptr<Source>;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Runs for as long as `fd` has input or is at its end. The descriptor's flags are left alone.
  [[nodiscard]] Subscription on_readable(int fd, Task task);
  [[nodiscard]] Subscription on_signal(int signal, Task task);
  [[nodiscard]] Subscription after(std::chrono::milliseconds delay, Task task);
  void post(Task task);

  // Runs tasks until `done` holds. An exception from a task passes through.
  void run_until(const std::function<bool()>& done);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sonde
