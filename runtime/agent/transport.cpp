// These are raw system calls so that a breakpoint on libc's functions isn't hit by the agent, and
// so that none is a cancellation point.
#include "runtime/agent/transport.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "runtime/agent/mailbox.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

enum class Outcome { done, gone, unusable };

template <class Call>
long retry(Call call) {
  long result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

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

  [[nodiscard]] bool is_open() const { return open_; }
  [[nodiscard]] bool refused() const { return refused_; }

  void exchange(std::string_view request, ReplySink& reply) const {
    while (!request.empty()) {
      const long sent = retry([&] {
        return syscall(SYS_sendto, fd_, request.data(), request.size(), MSG_NOSIGNAL, nullptr, 0);
      });
      if (sent < 0) return;
      request.remove_prefix(sent);
    }
    syscall(SYS_shutdown, fd_, SHUT_WR);
    std::array<char, 1024> part{};
    const auto receive = [&] { return syscall(SYS_read, fd_, part.data(), part.size()); };
    for (long count = 0; (count = retry(receive)) > 0;)
      reply.take({part.data(), static_cast<std::size_t>(count)});
  }

 private:
  long fd_;
  bool open_ = false;
  bool refused_ = false;
};

// "/proc/PID/" and the two parts.
std::array<char, 64> path_in_sonde(std::string_view entry, std::string_view rest = {}) {
  std::array<char, 64> path = {"/proc/"};
  char* end = std::to_chars(&path[std::strlen(path.data())], &path[32], settings().sonde).ptr;
  *end++ = '/';
  rest.copy(end + entry.copy(end, 8), 16);
  return path;
}

// The lines of a status file that describe seccomp, as one number. -1 if it can't be read.
long seccomp_state(const char* path) {
  const long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return -1;
  std::array<char, 4096> text{};
  syscall(SYS_read, file, text.data(), text.size() - 1);
  syscall(SYS_close, file);
  long state = 0;
  for (const char* at = text.data(); (at = std::strstr(at + 1, "\nSeccomp")) != nullptr;)
    state += std::strtol(at + std::strcspn(at, "\t"), nullptr, 10);
  return state;
}

// Such a filter may kill a thread that makes a socket. A container's own filter is Sonde's too.
bool has_own_seccomp_filter() {
  if (syscall(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0) <= 0) return false;
  const long own = seccomp_state("/proc/thread-self/status");
  return own < 0 || own != seccomp_state(path_in_sonde("status").data());
}

// Whether the link is missing, or doesn't lead to `expected`. False if /proc doesn't tell.
bool is_missing_link(const char* path, const char* expected = "") {
  std::array<char, 64> target{};
  const auto read = [&](const char* link) {
    return syscall(SYS_readlinkat, AT_FDCWD, link, target.data(), target.size() - 1);
  };
  if (read(path) >= 0) return std::strstr(target.data(), expected) == nullptr;
  return errno == ENOENT && read("/proc/self/exe") >= 0;
}

bool sonde_has_ended() {
  // A zombie has no executable.
  return (syscall(SYS_kill, settings().sonde, 0) != 0 && errno == ESRCH) ||
         is_missing_link(path_in_sonde("exe").data());
}

// The socket's name ends in "-DESCRIPTOR-INODE".
bool sonde_has_closed_socket() {
  std::string_view name = settings().socket;
  const std::string_view inode(name.data() + name.rfind('-') + 1);
  name.remove_suffix(inode.size() + 1);
  name.remove_prefix(name.rfind('-') + 1);
  return sonde_has_ended() || is_missing_link(path_in_sonde("fd/", name).data(), inode.data());
}

bool ring(const Mailbox& mailbox) {
  siginfo_t info{};
  info.si_signo = doorbell_signal;
  info.si_code = SI_QUEUE;
  info.si_pid = static_cast<pid_t>(syscall(SYS_getpid));
  info.si_value.sival_ptr = const_cast<Mailbox*>(&mailbox);
  return syscall(SYS_rt_sigqueueinfo, settings().sonde, doorbell_signal, &info) == 0;
}

Outcome await_answer(Mailbox& mailbox) {
  constexpr long longest_nap = 10'000'000;
  // Sonde may not be allowed to read this process, or its id may be another's by now.
  constexpr int most_rings = 6000;
  timespec nap = {0, 50'000};
  for (int rings = 0;; nap.tv_nsec = std::min(nap.tv_nsec + nap.tv_nsec / 4, longest_nap)) {
    const std::uint64_t state = __atomic_load_n(&mailbox.state, __ATOMIC_ACQUIRE);
    if (state == Mailbox::answered) return Outcome::done;
    if (state == Mailbox::taken ? sonde_has_ended() : sonde_has_closed_socket())
      return Outcome::gone;
    if (state == Mailbox::posted && !ring(mailbox)) return Outcome::unusable;
    if (state == Mailbox::posted && ++rings == most_rings) return Outcome::gone;
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, nullptr);
  }
}

Outcome exchange_by_mailbox(std::string_view request, ReplySink& reply) {
  constexpr std::size_t room = std::size_t{4} << 20U;
  static constinit std::atomic<std::uint64_t> last_serial = 0;
  const bool is_readable = syscall(SYS_prctl, PR_GET_DUMPABLE, 0, 0, 0, 0) == 1 || geteuid() == 0;
  if (settings().sonde <= 0 || !is_readable) return Outcome::unusable;
  const long address = syscall(SYS_mmap, nullptr, room, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == -1) return Outcome::done;
  auto& mailbox = *reinterpret_cast<Mailbox*>(address);  // NOLINT(performance-no-int-to-ptr)
  const auto* bytes = reinterpret_cast<const char*>(&mailbox + 1);
  mailbox = {.serial = ++last_serial,
             .request = reinterpret_cast<std::uint64_t>(request.data()),
             .request_size = request.size(),
             .reply = reinterpret_cast<std::uint64_t>(bytes),
             .reply_room = room - sizeof mailbox};
  settings().socket.copy(mailbox.socket.data(), mailbox.socket.size() - 1);
  const Outcome outcome = await_answer(mailbox);
  if (outcome == Outcome::done) reply.take({bytes, mailbox.reply_size});
  syscall(SYS_munmap, address, room);
  return outcome;
}

}  // namespace

bool exchange(std::string_view request, ReplySink& reply) {
  if (has_own_seccomp_filter()) {
    const Outcome outcome = exchange_by_mailbox(request, reply);
    if (outcome != Outcome::unusable) return outcome == Outcome::done;
  }
  const Connection connection;
  if (connection.is_open()) {
    connection.exchange(request, reply);
    return true;
  }
  const Outcome outcome = exchange_by_mailbox(request, reply);
  return outcome == Outcome::unusable ? !connection.refused() : outcome == Outcome::done;
}

bool sonde_is_listening() {
  const KeptErrno kept;
  return !sonde_has_closed_socket();
}

}  // namespace sonde::agent
