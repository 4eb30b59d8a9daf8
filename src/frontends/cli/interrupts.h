#pragma once

#include <functional>

#include "base/descriptor.h"
#include "base/event_loop.h"
#include "session/session.h"

namespace sonde::cli {

// Ctrl-C. While a command keeps the event loop from running, it cancels that command's
// evaluation; at any other time it becomes a task. There is one at a time.
class Interrupts {
 public:
  using Task = std::function<void()>;

  Interrupts(EventLoop& loop, Task task);
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  class [[nodiscard]] Cancelling {
   public:
    explicit Cancelling(Session& session);
    Cancelling(const Cancelling&) = delete;
    Cancelling& operator=(const Cancelling&) = delete;
    ~Cancelling();

    // For a command that has resumed the program. A Ctrl-C that came meanwhile becomes a task.
    static void note_resumed();
  };

 private:
  Pipe pipe_ = make_pipe();
  EventLoop::Subscription readable_;
};

}  // namespace sonde::cli
