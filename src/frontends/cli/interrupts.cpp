#include "frontends/cli/interrupts.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "supervisor/supervisor.h"

namespace sonde::cli {
namespace {

std::atomic<Session*> session_to_cancel = nullptr;
std::atomic<int> wake_fd = -1;
std::atomic<bool> has_cancelled = false;

void queue_task() {
  // A full pipe has enough interrupts in it.
  [[maybe_unused]] const ssize_t written = write(wake_fd, "", 1);
}

void on_interrupt(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  supervisor::report(*info);
  if (Session* session = session_to_cancel) {
    has_cancelled = true;
    session->cancel();
  } else {
    queue_task();
  }
  errno = saved;
}

}  // namespace

Interrupts::Interrupts(EventLoop& loop, Task task) {
  fcntl(pipe_.writer.get(), F_SETFL, O_NONBLOCK);
  wake_fd = pipe_.writer.get();
  readable_ = loop.on_readable(pipe_.reader.get(), [this, task = std::move(task)] {
    char interrupt = 0;
    if (read(pipe_.reader.get(), &interrupt, 1) == 1) task();
  });
  struct sigaction action {};
  action.sa_sigaction = on_interrupt;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

Interrupts::~Interrupts() {
  signal(SIGINT, SIG_IGN);
}

Interrupts::Cancelling::Cancelling(Session& session) {
  has_cancelled = false;
  session_to_cancel = &session;
}

void Interrupts::Cancelling::note_resumed() {
  session_to_cancel = nullptr;
  if (has_cancelled.exchange(false)) queue_task();
}

Interrupts::Cancelling::~Cancelling() {
  session_to_cancel = nullptr;
}

}  // namespace sonde::cli
