#include "frontends/dap/wire/inbox.h"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace sonde::dap {
namespace {

using namespace std::chrono_literals;

// An ordinary request that merely came just before an urgent one gets to finish.
constexpr auto grace = 300ms;
constexpr auto time_to_give_up = 1s;
constexpr auto progress_delay = 500ms;
constexpr int supervision_milliseconds = 20;

bool is_urgent(const std::string& command) {
  return command == "pause" || command == "disconnect" || command == "terminate" ||
         command == "restart";
}

bool ends_program(const Message& request) {
  return request.header.command != "pause" &&
         request.content.value("terminateDebuggee", Json()) != false;
}

std::string progress_id(const Message& request) {
  return fmt::format("request-{}", request.header.seq);
}

bool cancels(const Message& cancel, const Message& request) {
  const Json& arguments = cancel.content;
  return request.kind == Message::Kind::request &&
         (arguments.value("requestId", Json()) == request.header.seq ||
          arguments.value("progressId", Json()) == progress_id(request));
}

}  // namespace

Inbox::Inbox(EventLoop& loop) : loop_(loop) {}

Inbox::~Inbox() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  write_all(wake_.writer.get(), "x");
  if (reader_.joinable()) reader_.join();
}

void Inbox::add(int fd, Outbox& outbox, Receiver receiver) {
  {
    const std::scoped_lock lock(mutex_);
    sources_.push_back(std::make_shared<Source>(Source{fd, outbox, std::move(receiver)}));
  }
  if (!reader_.joinable()) reader_ = std::thread([this] { read_messages(); });
  write_all(wake_.writer.get(), "x");
}

void Inbox::enable_progress() {
  const std::scoped_lock lock(mutex_);
  progress_ = true;
}

void Inbox::set_interrupt(std::function<void()> interrupt) {
  const std::scoped_lock lock(mutex_);
  interrupt_ = std::move(interrupt);
}

void Inbox::set_kill_hook(std::function<void()> kill_program) {
  const std::scoped_lock lock(mutex_);
  kill_hook_ = std::move(kill_program);
}

bool Inbox::interrupted() {
  const std::scoped_lock lock(mutex_);
  return !jobs_.empty() && jobs_.front().interrupted;
}

bool Inbox::answered() {
  const std::scoped_lock lock(mutex_);
  return !jobs_.empty() && jobs_.front().answered;
}

void Inbox::read_messages() {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (closing_) return;
    const std::vector<SourcePtr> sources = sources_;
    const int timeout = supervise() ? supervision_milliseconds : -1;
    lock.unlock();
    std::vector<pollfd> watched = {{wake_.reader.get(), POLLIN, 0}};
    for (const SourcePtr& source : sources) watched.push_back({source->fd, POLLIN, 0});
    if (poll(watched.data(), watched.size(), timeout) <= 0) continue;
    if (char byte = 0; watched[0].revents != 0 && read(watched[0].fd, &byte, 1) != 1) return;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (watched[i + 1].revents != 0) read_from(sources[i]);
    }
  }
}

void Inbox::read_from(const SourcePtr& source) {
  std::array<char, 1U << 16U> buffer;  // NOLINT(*-member-init)
  const ssize_t count = read(source->fd, buffer.data(), buffer.size());
  if (count > 0) {
    source->deframer.feed({buffer.data(), static_cast<std::size_t>(count)});
    while (const auto packet = source->deframer.next()) {
      enqueue(source, packet->fault.empty() ? parse_message(packet->body)
                                            : Message{.fault = packet->fault});
    }
  } else if (count == 0 || (errno != EINTR && errno != EAGAIN)) {
    const std::scoped_lock lock(mutex_);
    ended_ = ended_ || source == sources_.front();
    std::erase(sources_, source);
    loop_.post([source] { source->receiver.on_end(); });
  }
}

void Inbox::enqueue(const SourcePtr& source, Message message) {
  const std::scoped_lock lock(mutex_);
  const bool is_request = message.kind == Message::Kind::request;
  if (is_request && message.header.command == "cancel") {
    for (Job& job : jobs_) job.cancelled |= job.source == source && cancels(message, job.message);
  }
  const bool urgent = is_request && is_urgent(message.header.command);
  jobs_.push_back({source, std::move(message), urgent});
  loop_.post([this] { run_next(); });
}

bool Inbox::supervise() {
  if (jobs_.empty()) return false;
  Job& job = jobs_.front();
  if (!job.began || job.urgent) return true;
  const auto age = Clock::now() - *job.began;
  const bool in_the_way = age > grace && (ended_ || std::ranges::any_of(jobs_, &Job::urgent));
  if ((job.cancelled || in_the_way) && interrupt_) {
    interrupt(job);
  } else if (progress_ && !job.shows_progress && age > progress_delay) {
    job.shows_progress = true;
    const bool evaluates = job.message.header.command == "evaluate";
    job.source->outbox.event("progressStart",
                             {{"progressId", progress_id(job.message)},
                              {"requestId", job.message.header.seq},
                              {"title", evaluates ? "Evaluating" : "Reading the program"},
                              {"cancellable", true}});
  }
  return true;
}

void Inbox::interrupt(Job& job) {
  if (!job.interrupted) job.interrupted = Clock::now();
  const bool is_stuck = Clock::now() - *job.interrupted > time_to_give_up;
  const bool is_leaving = ended_ || std::ranges::any_of(jobs_, [](const Job& other) {
                            return other.urgent && other.message.header.command != "pause";
                          });
  // A session that is interrupted for long gives the program up, which a pause must not lead to.
  if (!is_stuck || is_leaving) interrupt_();
  if (!is_stuck) return;
  for (Job& other : jobs_) {
    if (other.message.header.command != "pause" || std::exchange(other.answered, true)) continue;
    other.source->outbox.respond(other.message.header);
    other.source->outbox.say(
        "The evaluation is in code that can't be interrupted. Wait for it, or press Stop.");
  }
  const bool must_end = ended_ || std::ranges::any_of(jobs_, [](const Job& other) {
                          return other.urgent && ends_program(other.message);
                        });
  if (must_end && kill_hook_) std::exchange(kill_hook_, {})();
}

void Inbox::run_next() {
  std::unique_lock lock(mutex_);
  Job& job = jobs_.front();  // a deque's items stay put while others are added
  job.began = Clock::now();
  const bool cancelled = job.cancelled && !job.answered;
  lock.unlock();
  Outbox& outbox = job.source->outbox;
  if (cancelled) {
    outbox.refuse(job.message.header, "cancelled");
  } else {
    job.source->receiver.on_message(job.message);
  }
  lock.lock();
  if (job.shows_progress) outbox.event("progressEnd", {{"progressId", progress_id(job.message)}});
  jobs_.pop_front();
}

}  // namespace sonde::dap
