#include "frontends/dap/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/child.h"

namespace sonde::dap {
namespace {

// How many bytes at the end begin a character without finishing it.
std::size_t unfinished_tail(std::string_view text) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(3, text.size()); ++size) {
    const auto length = static_cast<std::size_t>(
        std::countl_one(static_cast<unsigned char>(text[text.size() - size])));
    if (length != 1) return length > size && length <= 4 ? size : 0;
  }
  return 0;
}

}  // namespace

OutputRelay::OutputRelay(Outbox& outbox)
    : outbox_(outbox),
      no_input_(open("/dev/null", O_RDONLY | O_CLOEXEC)),
      thread_([this] { relay(); }) {}

OutputRelay::~OutputRelay() {
  write_all(closing_.writer.get(), "x");
  thread_.join();
}

std::array<int, 3> OutputRelay::streams() const {
  return {no_input_.get(), streams_[0].pipe.writer.get(), streams_[1].pipe.writer.get()};
}

void OutputRelay::outlive_adapter() {
  if (lifeline_) return;
  Pipe lifeline = make_pipe();
  start_child({.program = "/bin/sh",
               .arguments = {"sh", "-c", "read _; cat <&1 >/dev/null & exec cat <&2 >/dev/null"},
               .folder = "/",
               .streams = {lifeline.reader.get(), streams_[0].pipe.reader.get(),
                           streams_[1].pipe.reader.get()},
               .own_session = true});
  lifeline_ = std::move(lifeline.writer);
}

void OutputRelay::relay() {
  std::array<pollfd, 3> sources = {{{closing_.reader.get(), POLLIN, 0},
                                    {streams_[0].pipe.reader.get(), POLLIN, 0},
                                    {streams_[1].pipe.reader.get(), POLLIN, 0}}};
  while (sources[0].revents == 0) {
    poll(sources.data(), sources.size(), -1);
    flush();
    // Gathers small writes into one event, and lets another thread's `flush` have the lock.
    wait_readable(closing_.reader.get(), 2);
  }
}

void OutputRelay::flush() {
  const std::scoped_lock lock(mutex_);
  for (Stream& stream : streams_) {
    int waiting = 0;
    if (ioctl(stream.pipe.reader.get(), FIONREAD, &waiting) != 0 || waiting <= 0) continue;
    std::string text(static_cast<std::size_t>(waiting), '\0');
    const ssize_t count = read(stream.pipe.reader.get(), text.data(), text.size());
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    text.insert(0, stream.partial);
    stream.partial = text.substr(text.size() - unfinished_tail(text));
    text.resize(text.size() - stream.partial.size());
    if (!text.empty()) outbox_.event("output", {{"category", stream.category}, {"output", text}});
  }
}

}  // namespace sonde::dap
