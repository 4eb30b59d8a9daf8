#include "base/event_loop.h"

#include <fcntl.h>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

#include "base/descriptor.h"

namespace sonde {

struct EventLoop::State {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> guard{context.get_executor()};
};

class EventLoop::Source : public std::enable_shared_from_this<Source> {
 public:
  explicit Source(Task task) : task_(std::move(task)) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

 protected:
  // A completion handler that calls `react` only if the subscription still stands.
  template <class React>
  auto while_subscribed(React react) {
    return [weak = weak_from_this(), react](const auto&...) {
      if (const auto self = weak.lock()) react();
    };
  }
  void run_task() const { task_(); }

 private:
  Task task_;
};

namespace {

class Readable : public EventLoop::Source {
 public:
  Readable(asio::io_context& context, int fd, EventLoop::Task task)
      : Source(std::move(task)), fd_(fd), stream_(context) {
    stream_.assign(fd);
  }
  ~Readable() override { stream_.release(); }

  void arm() {
    const auto handler = while_subscribed([this] {
      // An earlier task may have taken the input.
      const bool ready = wait_readable(fd_, 0);
      arm();
      if (ready) run_task();
    });
    if (wait_readable(fd_, 0)) {
      asio::post(stream_.get_executor(), handler);
      return;
    }
    // Asio turns on O_NONBLOCK, which a program that shares the descriptor would see.
    const int flags = fcntl(fd_, F_GETFL);
    stream_.async_wait(asio::posix::descriptor_base::wait_read, handler);
    fcntl(fd_, F_SETFL, flags);
  }

 private:
  int fd_;
  asio::posix::stream_descriptor stream_;
};

class Signalled : public EventLoop::Source {
 public:
  Signalled(asio::io_context& context, int signal, EventLoop::Task task)
      : Source(std::move(task)), signals_(context, signal) {}

  void arm() {
    signals_.async_wait(while_subscribed([this] {
      arm();
      run_task();
    }));
  }

 private:
  asio::signal_set signals_;
};

class Delayed : public EventLoop::Source {
 public:
  Delayed(asio::io_context& context, std::chrono::milliseconds delay, EventLoop::Task task)
      : Source(std::move(task)), timer_(context, delay) {}

  void arm() {
    timer_.async_wait(while_subscribed([this] { run_task(); }));
  }

 private:
  asio::steady_timer timer_;
};

template <class Kind, class What>
EventLoop::Subscription subscribe(asio::io_context& context, What what, EventLoop::Task task) {
  auto source = std::make_shared<Kind>(context, what, std::move(task));
  source->arm();
  return source;
}

}  // namespace

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

EventLoop::Subscription EventLoop::on_readable(int fd, Task task) {
  return subscribe<Readable>(state_->context, fd, std::move(task));
}

EventLoop::Subscription EventLoop::on_signal(int signal, Task task) {
  return subscribe<Signalled>(state_->context, signal, std::move(task));
}

EventLoop::Subscription EventLoop::after(std::chrono::milliseconds delay, Task task) {
  return subscribe<Delayed>(state_->context, delay, std::move(task));
}

void EventLoop::post(Task task) {
  asio::post(state_->context, std::move(task));
}

void EventLoop::run_until(const std::function<bool()>& done) {
  while (!done()) state_->context.run_one();
}

}  // namespace sonde
