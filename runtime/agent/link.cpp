#include "runtime/agent/link.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "runtime/agent/arch/arch.h"
#include "runtime/agent/orphans.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/support.h"
#include "runtime/agent/wire.h"

namespace sonde::agent {
namespace {

std::atomic<pid_t> followed_process = 0;

// A crash's request and reply are made ahead, since the heap may be what is broken.
struct CrashMessages {
  std::string request;
  std::size_t thread_offset = 0;
  std::size_t crash_offset = 0;
  std::string stop_reply;
};

// These are raw system calls so that a breakpoint on libc's functions isn't hit by the agent, and
// so that none is a cancellation point.
class Connection {
 public:
  Connection() : fd_(syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length =
        settings().socket.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    const std::size_t size = offsetof(sockaddr_un, sun_path) + 1 + length;
    open_ = fd_ >= 0 && retry([&] { return syscall(SYS_connect, fd_, &address, size); }) == 0;
    refused_ = fd_ >= 0 && !open_ && errno == ECONNREFUSED;
    // Once Sonde has ended, another user could take the socket's name.
    ucred peer{};
    socklen_t peer_size = sizeof peer;
    if (open_ && syscall(SYS_getsockopt, fd_, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0) {
      refused_ = peer.pid != std::max(settings().sonde, 0);
      open_ = !refused_;
    }
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    if (fd_ >= 0) syscall(SYS_close, fd_);
  }

  [[nodiscard]] bool refused() const { return refused_; }

  [[nodiscard]] bool send_all(std::string_view bytes) const {
    while (open_ && !bytes.empty()) {
      const long sent = retry([&] {
        return syscall(SYS_sendto, fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL, nullptr, 0);
      });
      if (sent < 0) return false;
      bytes.remove_prefix(sent);
    }
    return open_ && syscall(SYS_shutdown, fd_, SHUT_WR) == 0;
  }

  [[nodiscard]] std::size_t receive(char* buffer, std::size_t size) const {
    const long count = retry([&] { return syscall(SYS_read, fd_, buffer, size); });
    return count < 0 ? 0 : count;
  }

 private:
  template <class Call>
  static long retry(Call call) {
    long result = call();
    while (result < 0 && errno == EINTR) result = call();
    return result;
  }

  long fd_;
  bool open_ = false;
  bool refused_ = false;
};

int this_thread() {
  return static_cast<int>(syscall(SYS_gettid));
}

void prepare_crash_messages() {
  constexpr int thread_mark = 0x54485244;
  constexpr int crash_mark = 0x43525348;
  auto& messages = the<CrashMessages>();
  Request request{.event = Event::crashed, .thread = thread_mark, .crash = {.signal = crash_mark}};
  messages.request = encode(request);
  messages.thread_offset = messages.request.find("DRHT");
  messages.crash_offset = messages.request.find("HSRC");
  Reply reply{.stop = true};
  messages.stop_reply = encode(reply);
}

template <class Function>
std::uint64_t address_of(Function* function) {
  return reinterpret_cast<std::uint64_t>(function);
}

}  // namespace

Landmarks link_quietly() {
  followed_process = getpid();
  return {.marker_trap = address_of(sonde_marker),
          .trampoline = address_of(sonde_trampoline),
          .trampoline_trap = address_of(sonde_trampoline_trap)};
}

void introduce(Event event, bool python_running) {
  const KeptErrno kept;
  if (event == Event::started) prepare_crash_messages();
  // Under Yama, this lets Sonde and its gdb attach, and nobody else.
  if (settings().sonde > 0) prctl(PR_SET_PTRACER, settings().sonde);
  report({.event = event, .python_running = python_running, .landmarks = link_quietly()});
}

bool is_linked() {
  return followed_process.load(std::memory_order_relaxed) != 0;
}

bool is_followed() {
  return is_linked() && followed_process == getpid();
}

Reply ask(Request request) {
  if (!is_followed()) return {.dismissed = true};
  const KeptErrno kept;
  request.thread = this_thread();
  const Connection connection;
  std::string bytes;
  if (connection.send_all(encode(request))) {
    std::array<char, 1024> part{};
    while (const std::size_t count = connection.receive(part.data(), part.size())) {
      bytes.append(part.data(), count);
    }
  }
  // A program that is out of descriptors loses this one request.
  Reply reply = decode<Reply>(bytes).value_or(Reply{.dismissed = connection.refused()});
  if (reply.dismissed) followed_process = 0;
  return reply;
}

bool report(Request request) {
  const bool stop = ask(std::move(request)).stop;
  if (stop) stop_in_debugger();
  return stop;
}

bool sonde_is_listening() {
  const KeptErrno kept;
  return !Connection().refused();
}

bool report_crash(const Crash& crash) {
  if (!is_followed()) return false;
  const KeptErrno kept;
  const auto& messages = the<CrashMessages>();
  std::array<char, 512> bytes{};
  const std::size_t size = messages.request.copy(bytes.data(), bytes.size());
  const auto thread = static_cast<std::uint64_t>(this_thread());
  const std::array<std::uint64_t, 5> words = {static_cast<std::uint64_t>(crash.signal),
                                              static_cast<std::uint64_t>(crash.code), crash.address,
                                              crash.context, crash.only_in_kernel ? 1U : 0U};
  std::memcpy(&bytes.at(messages.thread_offset), &thread, sizeof thread);
  std::memcpy(&bytes.at(messages.crash_offset), words.data(), sizeof words);
  bool stop = false;
  if (const Connection connection; connection.send_all({bytes.data(), size})) {
    stop = messages.stop_reply ==
           std::string_view(bytes.data(), connection.receive(bytes.data(), bytes.size()));
  }
  if (stop) stop_in_debugger();
  return stop;
}

void stop_in_debugger() {
  // gdb may leave before this thread gets to the trap, which a handler must then take.
  mend_trap_handler();
  sigset_t trap;
  sigset_t before;
  sigemptyset(&trap);
  sigaddset(&trap, SIGTRAP);
  pthread_sigmask(SIG_UNBLOCK, &trap, &before);
  sonde_marker();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool is_marker_trap(std::uint64_t address) {
  return address == address_of(sonde_marker);
}

SONDE_EXPORT int sonde_agent_device_event(const void* event) {
  const Reply reply =
      ask({.event = Event::device, .address = reinterpret_cast<std::uint64_t>(event)});
  if (reply.stop) stop_in_debugger();
  return reply.dismissed ? 0 : 1;
}

}  // namespace sonde::agent
