#include "build/static_tools.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/files.h"
#include "base/ids.h"
#include "base/text.h"
#include "runtime/build/dates.h"

namespace sonde::build {
namespace {

// The kernel's `ptrace_syscall_info`, which older C libraries lack.
struct SystemCall {
  static constexpr unsigned request = 0x420e;
  static constexpr std::uint8_t entry = 1;

  std::uint8_t stage;
  std::uint32_t abi;
  std::uint64_t pc, sp;
  std::int64_t number;  // or, at the return, its result
  std::array<std::uint64_t, 6> arguments;
};

struct StatCall {
  int folder;
  Address path;
  Address result;
  bool is_statx;
};

long trace(unsigned request, ThreadId thread, std::uint64_t address, std::uint64_t data) {
  return syscall(SYS_ptrace, request, thread, address, data);
}

bool read_system_call(ThreadId thread, SystemCall& call) {
  return trace(SystemCall::request, thread, sizeof call, reinterpret_cast<Address>(&call)) > 0;
}

std::optional<StatCall> as_stat_call(const SystemCall& call) {
  const auto& given = call.arguments;
  const auto folder = static_cast<int>(given[0]);
  if (call.number == SYS_newfstatat) return StatCall{folder, given[1], given[2], false};
  if (call.number == SYS_statx) return StatCall{folder, given[1], given[4], true};
#ifdef SYS_stat
  if (call.number == SYS_stat || call.number == SYS_lstat)
    return StatCall{AT_FDCWD, given[0], given[1], false};
#endif
  return std::nullopt;
}

// `transfer` is process_vm_readv or process_vm_writev.
template <class Transfer, class T>
bool copy(Transfer transfer, ThreadId thread, Address address, T& value, std::size_t size) {
  const iovec here{&value, size};
  const iovec there{reinterpret_cast<void*>(address), size};  // NOLINT(*to-ptr)
  return transfer(thread, &here, 1, &there, 1, 0) > 0;
}

// This process has loaded the view, so its own `stat` gives the date.
void change_date(ThreadId thread, const StatCall& call) {
  std::array<char, PATH_MAX> path{};
  if (!copy(process_vm_readv, thread, call.path, path, path.size() - 1) || path[0] == '\0') return;
  const std::string link = call.folder == AT_FDCWD
                               ? fmt::format("/proc/{}/cwd", thread)
                               : fmt::format("/proc/{}/fd/{}", thread, call.folder);
  const Descriptor folder(open(link.c_str(), O_PATH | O_CLOEXEC));
  struct stat seen {};
  if (fstatat(folder.get(), path.data(), &seen, 0) != 0 || !S_ISREG(seen.st_mode)) return;
  // The inode differs for a link that the tool has not followed.
  if (call.is_statx) {
    struct statx status {};
    if (!copy(process_vm_readv, thread, call.result, status, sizeof status) ||
        status.stx_ino != seen.st_ino)
      return;
    status.stx_mtime.tv_sec = seen.st_mtim.tv_sec;
    status.stx_mtime.tv_nsec = static_cast<std::uint32_t>(seen.st_mtim.tv_nsec);
    copy(process_vm_writev, thread, call.result, status, sizeof status);
  } else {
    struct stat status {};
    if (!copy(process_vm_readv, thread, call.result, status, sizeof status) ||
        status.st_ino != seen.st_ino)
      return;
    status.st_mtim = seen.st_mtim;
    copy(process_vm_writev, thread, call.result, status, sizeof status);
  }
}

// Follows the tool's threads and children, each until it ends or becomes a program that can load
// the view.
void serve_tracees() {
  constexpr int at_system_call = SIGTRAP | 0x80;
  constexpr unsigned event_shift = 16;
  std::map<ThreadId, std::optional<StatCall>> calls;
  int status = 0;
  for (ThreadId thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) {
      calls.erase(thread);
      continue;
    }
    const int signal = WSTOPSIG(status);
    const unsigned event = static_cast<unsigned>(status) >> event_shift;
    SystemCall call{};
    if (signal == at_system_call && read_system_call(thread, call)) {
      std::optional<StatCall>& current = calls[thread];
      if (call.stage != SystemCall::entry && current && call.number == 0)
        change_date(thread, *current);
      current = call.stage == SystemCall::entry ? as_stat_call(call) : std::nullopt;
    }
    if (event == PTRACE_EVENT_EXEC &&
        !is_static_program(fmt::format("/proc/{}/exe", thread).c_str())) {
      calls.erase(thread);
      trace(PTRACE_DETACH, thread, 0, 0);
    } else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      trace(PTRACE_LISTEN, thread, 0, 0);  // job control has stopped it
    } else {
      trace(PTRACE_SYSCALL, thread, 0, event == 0 && signal != at_system_call ? signal : 0);
    }
  }
}

// It tells the tool its id, waits for leave to attach, and answers with an error number.
[[noreturn]] void run_tracer(ProcessId tool, int socket) {
  setsid();
  // Whoever reads the tool's pipes waits for every copy of them to be closed.
  std::vector<int> descriptors;
  std::error_code failure;
  for (const auto& each : std::filesystem::directory_iterator("/proc/self/fd", failure))
    descriptors.push_back(
        static_cast<int>(parse_integer(base_name(each.path().native())).value_or(-1)));
  for (const int each : descriptors) {
    if (each != socket) close(each);
  }
  int message = getpid();
  if (write(socket, &message, sizeof message) < 0 || read(socket, &message, sizeof message) <= 0)
    _exit(1);
  constexpr unsigned options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                               PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_EXITKILL;
  message = trace(PTRACE_SEIZE, tool, 0, options) == 0 ? 0 : errno;
  if (write(socket, &message, sizeof message) > 0) serve_tracees();
  _exit(0);
}

// The tracer is no child of the tool's, which may wait for all of those. Sets errno.
bool start_tracer() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
  const Descriptor own(ends[0]);
  const ProcessId tool = getpid();
  const ProcessId between = fork();
  if (between == 0) {
    if (fork() == 0) run_tracer(tool, ends[1]);
    _exit(0);
  }
  close(ends[1]);
  if (between < 0) return false;
  waitpid(between, nullptr, 0);
  int message = 0;
  errno = EAGAIN;
  if (read(own.get(), &message, sizeof message) <= 0) return false;
  prctl(PR_SET_PTRACER, message);
  if (write(own.get(), &message, sizeof message) < 0 ||
      read(own.get(), &message, sizeof message) <= 0)
    return false;
  errno = message;
  return message == 0;
}

}  // namespace

void become_static_tool(const std::string& path, Words words) {
  if (!start_tracer()) {
    const Error error = system_error(fmt::format("cannot trace {}", path));
    write_all(STDERR_FILENO,
              printable(fmt::format("sonde: {}. It is statically linked, so it may reuse objects "
                                    "that are not for debugging. Clean the build first.\n",
                                    error.cause())));
  }
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  // Not through the C library, where the view would send it here again.
  syscall(SYS_execve, path.c_str(), argv.data(), environ);
  throw system_error("cannot run " + path);
}

}  // namespace sonde::build
