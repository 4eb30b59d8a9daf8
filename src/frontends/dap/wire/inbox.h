#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/descriptor.h"
#include "base/event_loop.h"
#include "frontends/dap/wire/framing.h"
#include "frontends/dap/wire/outbox.h"

namespace sonde::dap {

// Reads the editor's messages, from each of its sessions, on a thread of its own, and hands them to
// the event loop in order. While a request holds the loop up, that thread shows progress, and cuts
// the request short if it is cancelled or stands in the way of one such as `pause` or `disconnect`.
class Inbox {
 public:
  struct Receiver {
    std::function<void(const Message&)> on_message;
    std::function<void()> on_end;  // the editor has gone
  };

  explicit Inbox(EventLoop& loop);
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  // The first is the root session. `fd` and `outbox` must last as long as `receiver` does.
  void add(int fd, Outbox& outbox, Receiver receiver);
  void enable_progress();
  // `interrupt` is called on the reading thread, again and again until the request returns.
  void set_interrupt(std::function<void()> interrupt);
  // `kill_program` is called if interrupting fails, and the editor wants the program ended anyway.
  void set_kill_hook(std::function<void()> kill_program);
  // Whether the request that is under way was cut short.
  [[nodiscard]] bool interrupted();
  // Whether the reading thread has answered that request already.
  [[nodiscard]] bool answered();

 private:
  using Clock = std::chrono::steady_clock;

  struct Source {
    int fd;
    Outbox& outbox;
    Receiver receiver;
    Deframer deframer;
  };
  using SourcePtr = std::shared_ptr<Source>;

  struct Job {
    SourcePtr source;
    Message message;
    bool urgent = false;
    bool cancelled = false;
    bool answered = false;  // by the reading thread
    bool shows_progress = false;
    std::optional<Clock::time_point> began;
    std::optional<Clock::time_point> interrupted;
  };

  void read_messages();
  void read_from(const SourcePtr& source);
  void enqueue(const SourcePtr& source, Message message);
  // False if no job is waiting or under way.
  bool supervise();
  void interrupt(Job& job);
  void run_next();

  EventLoop& loop_;
  Pipe wake_ = make_pipe();
  std::thread reader_;

  std::mutex mutex_;
  std::vector<SourcePtr> sources_;
  std::deque<Job> jobs_;  // the first may be under way
  std::function<void()> interrupt_;
  std::function<void()> kill_hook_;
  bool progress_ = false;
  bool ended_ = false;  // the root session's editor has gone
  bool closing_ = false;
};

}  // namespace sonde::dap
