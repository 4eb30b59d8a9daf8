// Usage: simulated_ranks ADDRESS COUNT
// Joins a front end as COUNT members, each over a real link of its own, but with no program behind
// it. Each is stopped in a collective, but the last; it ends when it is resumed.
#include <sys/epoll.h>

#include <csignal>
#include <cstdio>
#include <deque>

#include "base/limits.h"
#include "base/tcp.h"
#include "join/link.h"
#include "join/protocol.h"
#include "join/secret.h"

using namespace sonde;
using namespace sonde::join;

namespace {

constexpr ProcessId process = 1000;

std::string next_message(Link& link) {
  for (;;) {
    if (auto message = link.receive()) return *message;
    if (link.is_over()) throw Error(ErrorCode::system, "the front end has gone");
    wait_readable(link.socket().get(), -1);
  }
}

void join_as(Link& link, int rank) {
  while (!link.receive() && link.state() == Link::State::handshake)
    wait_readable(link.socket().get(), -1);
  link.send(encode(Kind::hello, version(), "node" + std::to_string(rank / 8)));
  next_message(link);
  const ProcessInfo info{
      .id = process, .command = "train.py", .stopped = true, .rank = rank, .is_rank = true};
  link.send(encode(Kind::processes, std::vector{info}));
}

std::vector<Frame> stack_of(bool is_odd) {
  std::vector<Frame> frames(20, {FrameKind::python, "train", "/job/train.py", 40});
  frames.front() = is_odd ? Frame{FrameKind::python, "load_batch", "/job/data.py", 12}
                          : Frame{FrameKind::native, "MPI_Allreduce"};
  return frames;
}

void answer(Link& link, Reader call, bool is_odd) {
  if (call.read<Kind>() != Kind::call) return;
  const auto serial = call.read<Serial>();
  const auto function = call.read<std::string>();
  if (function == RemoteCall<&Session::stack>::name) {
    link.send(encode(Kind::answer, serial, stack_of(is_odd)));
  } else if (function == RemoteCall<&Session::evaluate>::name) {
    link.send(encode(Kind::answer, serial, Value{is_odd ? "1" : "0", "int"}));
  } else if (serial != 0) {
    link.send(encode(Kind::failure, serial, ErrorCode::unsupported, std::string("simulated"),
                     std::string()));
  } else {
    link.send(encode(Kind::ended, Exit{process}));
    link.close();
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): the check overlooks a function-try-block
int main(int count, char** words) try {
  if (count != 3) return 2;
  signal(SIGPIPE, SIG_IGN);
  allow_many_descriptors();
  const int ranks = std::stoi(words[2]);
  const Credentials credentials(read_secret(), Credentials::Side::member);
  const Descriptor poller(epoll_create1(0));
  std::deque<Link> links;
  for (int rank = 0; rank < ranks; ++rank) {
    Link& link = links.emplace_back(
        tcp::with_keepalive(tcp::connect(words[1], std::chrono::seconds(5))), credentials);
    join_as(link, rank);
    epoll_event event{.events = EPOLLIN, .data = {.ptr = &link}};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, link.socket().get(), &event);
  }
  for (Link& link : links)
    link.send(encode(Kind::stop, Stop{StopReason::pause, {{process, process}}}));
  std::puts("joined");
  std::fflush(stdout);
  for (int left = ranks; left > 0;) {
    epoll_event event{};
    if (epoll_wait(poller.get(), &event, 1, -1) != 1) continue;
    Link& link = *static_cast<Link*>(event.data.ptr);
    while (const auto call = link.receive()) answer(link, Reader(*call), &link == &links.back());
    if (!link.is_over()) continue;
    epoll_ctl(poller.get(), EPOLL_CTL_DEL, link.socket().get(), nullptr);
    --left;
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
