#include "dap/wire/inbox.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "dap/wire/framing.h"

namespace sonde::dap {
namespace {

using namespace std::chrono_literals;

// An ordinary request that merely came just before an urgent one gets to finish.
constexpr auto grace = 300ms;
constexpr auto patience_after_interrupt = 1s;
constexpr auto progress_delay = 500ms;
constexpr int supervision_milliseconds = 20;

bool is_urgent(const std::string& command) {
  return command == "pause" || command == "disconnect" || command == "terminate" ||
         command == "restart";
}

bool ends_program(const Message& request) {
  return request.ticket.command != "pause" &&
         request.content.value("terminateDebuggee", Json()) != false;
}

std::string progress_id(const Message& request) {
  return fmt::format("request-{}", request.ticket.seq);
}

bool cancels(const Message& cancel, const Message& request) {
  const Json& arguments = cancel.content;
  return request.kind == Message::Kind::request &&
         (arguments.value("requestId", Json()) == request.ticket.seq ||
          arguments.value("progressId", Json()) == progress_id(request));
}

}  // namespace

Inbox::Inbox(int fd, EventLoop& loop, Outbox& outbox) : fd_(fd), loop_(loop), outbox_(outbox) {}

Inbox::~Inbox() {
  write_all(closing_.writer.get(), "x");
  if (reader_.joinable()) reader_.join();
}

void Inbox::start(Receiver receiver) {
  receiver_ = std::move(receiver);
  reader_ = std::thread([this] { read_messages(); });
}

void Inbox::enable_progress() {
  const std::scoped_lock lock(mutex_);
  progress_ = true;
}

void Inbox::set_interrupt(std::function<void()> interrupt) {
  const std::scoped_lock lock(mutex_);
  interrupt_ = std::move(interrupt);
}

void Inbox::set_last_resort(std::function<void()> kill_program) {
  const std::scoped_lock lock(mutex_);
  last_resort_ = std::move(kill_program);
}

bool Inbox::interrupted() {
  const std::scoped_lock lock(mutex_);
  return !jobs_.empty() && jobs_.front().interrupted;
}

void Inbox::read_messages() {
  Deframer deframer;
  std::vector<char> buffer(1U << 16U);
  std::array<pollfd, 2> sources = {{{closing_.reader.get(), POLLIN, 0}, {fd_, POLLIN, 0}}};
  for (;;) {
    const int patience = supervise() ? supervision_milliseconds : -1;
    if (poll(sources.data(), sources.size(), patience) <= 0) continue;
    if (sources[0].revents != 0) return;
    const ssize_t count = read(fd_, buffer.data(), buffer.size());
    if (count > 0) {
      deframer.feed({buffer.data(), static_cast<std::size_t>(count)});
      while (const auto packet = deframer.next()) {
        enqueue(packet->fault.empty() ? parse_message(packet->body)
                                      : Message{.fault = packet->fault});
      }
    } else if (count == 0 || (errno != EINTR && errno != EAGAIN)) {
      sources[1].fd = -1;
      const std::scoped_lock lock(mutex_);
      ended_ = true;
      loop_.post(receiver_.on_end);
    }
  }
}

void Inbox::enqueue(Message message) {
  const std::scoped_lock lock(mutex_);
  const bool is_request = message.kind == Message::Kind::request;
  if (is_request && message.ticket.command == "cancel") {
    for (Job& job : jobs_) job.cancelled |= cancels(message, job.message);
  }
  const bool urgent = is_request && is_urgent(message.ticket.command);
  jobs_.push_back({std::move(message), urgent});
  loop_.post([this] { run_next(); });
}

bool Inbox::supervise() {
  const std::scoped_lock lock(mutex_);
  if (jobs_.empty()) return false;
  Job& job = jobs_.front();
  if (!job.began || job.urgent) return true;
  const auto age = Clock::now() - *job.began;
  const bool in_the_way = age > grace && (ended_ || std::ranges::any_of(jobs_, &Job::urgent));
  if ((job.cancelled || in_the_way) && interrupt_) {
    if (!job.interrupted) job.interrupted = Clock::now();
    interrupt_();
    const bool doomed = ended_ || std::ranges::any_of(jobs_, [](const Job& other) {
                          return other.urgent && ends_program(other.message);
                        });
    if (doomed && last_resort_ && Clock::now() - *job.interrupted > patience_after_interrupt) {
      std::exchange(last_resort_, {})();
    }
  } else if (progress_ && !job.shows_progress && age > progress_delay) {
    job.shows_progress = true;
    const bool evaluates = job.message.ticket.command == "evaluate";
    outbox_.event("progressStart", {{"progressId", progress_id(job.message)},
                                    {"requestId", job.message.ticket.seq},
                                    {"title", evaluates ? "Evaluating" : "Reading the program"},
                                    {"cancellable", true}});
  }
  return true;
}

void Inbox::run_next() {
  std::unique_lock lock(mutex_);
  Job& job = jobs_.front();  // a deque's items stay put while others are added
  job.began = Clock::now();
  const bool cancelled = job.cancelled;
  lock.unlock();
  if (cancelled) {
    outbox_.refuse(job.message.ticket, "cancelled");
  } else {
    receiver_.on_message(job.message);
  }
  lock.lock();
  if (job.shows_progress) outbox_.event("progressEnd", {{"progressId", progress_id(job.message)}});
  jobs_.pop_front();
}

}  // namespace sonde::dap
