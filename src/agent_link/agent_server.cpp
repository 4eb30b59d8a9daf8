#include "agent_link/agent_server.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "runtime/agent/wire.h"
#include "target/permission.h"
#include "target/procfs.h"

namespace sonde {
namespace {

void watch(int poller, int fd) {
  epoll_event event{.events = EPOLLIN};
  epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event);
}

// A program that Sonde started may have changed its user since.
bool is_admitted(const ucred& peer, ProcessId root) {
  if (peer.uid == geteuid()) return true;
  ProcessId ancestor = peer.pid;
  while (ancestor > 1 && ancestor != root) ancestor = procfs::parent(ancestor);
  return ancestor == root;
}

// A process in another pid namespace has ids of its own for its threads.
ThreadId outer_id(ProcessId process, ThreadId inner) {
  const std::string ending = fmt::format("\t{}\nNSpgid", inner);
  for (const ThreadId thread : procfs::threads(process)) {
    if (contains(read_file(fmt::format("/proc/{}/status", thread)).value_or(""), ending))
      return thread;
  }
  return inner;
}

}  // namespace

void AgentCall::answer(agent::Reply reply) {
  if (mailbox) return mailbox->answer(agent::encode(reply));
  write_all(connection.get(), agent::encode(reply));
  connection.close();
}

AgentServer::AgentServer()
    : listener_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
      poller_(epoll_create1(EPOLL_CLOEXEC)) {
  std::uint64_t random = 0;
  if (getrandom(&random, sizeof random, 0) < 0) throw system_error("cannot get a random number");
  // By the last two parts, an agent can see in /proc whether the socket is still open.
  struct stat status {};
  fstat(listener_.get(), &status);
  name_ = fmt::format("sonde-{:016x}-{}-{}", random, listener_.get(), status.st_ino);
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                           name_.copy(address.sun_path + 1, name_.size()));
  if (!poller_ || bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    throw system_error("cannot make the socket for the agent");
  }
  watch(poller_.get(), listener_.get());
  watch(poller_.get(), TakenMailbox::doorbell());
}

void AgentServer::accept_all() {
  while (Descriptor connection{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        !is_admitted(peer, attached_ != 0 ? attached_ : getpid())) {
      continue;
    }
    watch(poller_.get(), connection.get());
    incoming_.push_back({peer.pid, std::move(connection)});
  }
}

std::vector<AgentCall> AgentServer::take_calls() {
  accept_all();
  std::vector<AgentCall> calls;
  for (std::unique_ptr<TakenMailbox>& mailbox :
       TakenMailbox::take_all(listener_ ? name_ : "closed")) {
    if (auto request = agent::decode<agent::Request>(mailbox->request()))
      calls.push_back({mailbox->process(), std::move(*request), {}, std::move(mailbox)});
  }
  for (Incoming& each : incoming_) {
    std::array<char, 4096> part{};
    ssize_t count = 0;
    while (each.bytes.size() < agent::largest_message &&
           (count = recv(each.connection.get(), part.data(), part.size(), MSG_DONTWAIT)) > 0) {
      each.bytes.append(part.data(), static_cast<std::size_t>(count));
    }
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    epoll_ctl(poller_.get(), EPOLL_CTL_DEL, each.connection.get(), nullptr);
    if (auto request = agent::decode<agent::Request>(each.bytes)) {
      if (!shares_namespace(each.process, "pid"))
        request->thread = outer_id(each.process, request->thread);
      calls.push_back({each.process, std::move(*request), std::move(each.connection)});
    }
    each.connection.close();
  }
  std::erase_if(incoming_, [](const Incoming& each) { return !each.connection; });
  return calls;
}

void AgentServer::close() {
  listener_.close();
  incoming_.clear();
}

}  // namespace sonde
