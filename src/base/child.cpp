#include "base/child.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/descriptor.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

struct SignalState {
  sigset_t ignored;
  sigset_t blocked;
};

SignalState read_signal_state() noexcept {
  SignalState state{};
  sigprocmask(SIG_BLOCK, nullptr, &state.blocked);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
      sigaddset(&state.ignored, number);
    }
  }
  return state;
}

const SignalState signals_at_start = read_signal_state();

rlimit read_descriptor_limit() noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

const rlimit descriptors_at_start = read_descriptor_limit();

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Runs between fork and exec, so it must not allocate.
bool prepare_child(const ChildOptions& options, ProcessId parent) {
  for (int number = 1; number < NSIG; ++number) {
    signal(number, sigismember(&signals_at_start.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
  }
  sigprocmask(SIG_SETMASK, &signals_at_start.blocked, nullptr);
  if (options.own_session) setsid();
  if (options.ends_with_parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return false;
  }
  if (options.private_files) umask(S_IRWXG | S_IRWXO);
  if (options.traceable) {
    prctl(PR_SET_PTRACER, parent);
    setrlimit(RLIMIT_NOFILE, &descriptors_at_start);  // by a restart, Sonde has raised its own
  }
  for (int stream = 0; stream < 3; ++stream) {
    const int source = options.streams[stream];
    if (source >= 0 && dup2(source, stream) < 0) return false;
  }
  if (!options.folder.empty() && chdir(options.folder.c_str()) != 0) return false;
  return !options.stop_after_exec || ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0;
}

std::optional<ExitStatus> reap(ProcessId child, int flags) {
  int status = 0;
  ProcessId ended = 0;
  do {
    ended = waitpid(child, &status, flags);
  } while (ended < 0 && errno == EINTR);
  if (ended < 0) throw system_error("cannot wait for a child process");
  if (ended == 0) return std::nullopt;
  if (WIFSIGNALED(status)) return ExitStatus{128 + WTERMSIG(status), WTERMSIG(status)};
  return ExitStatus{WEXITSTATUS(status), 0};
}

}  // namespace

ProcessId start_child(const ChildOptions& options) {
  const std::vector<std::string> environment = options.environment.value_or(current_environment());
  const std::vector<char*> argv = pointers_to(options.arguments);
  const std::vector<char*> envp = pointers_to(environment);
  Pipe report = make_pipe();
  const ProcessId parent = getpid();
  const ProcessId child = fork();
  if (child < 0) throw system_error("cannot start a process");
  if (child == 0) {
    // execvpe runs a script with no #! line through the shell, as a shell would.
    if (prepare_child(options, parent)) execvpe(options.program.c_str(), argv.data(), envp.data());
    const int failure = errno;
    _exit(write(report.writer.get(), &failure, sizeof failure) < 0 ? 126 : 127);
  }
  report.writer.close();
  int failure = 0;
  wait_readable(report.reader.get(), -1);
  if (read(report.reader.get(), &failure, sizeof failure) == sizeof failure) {
    wait_for_child(child);
    errno = failure;
    throw system_error("cannot run " + options.program);
  }
  if (options.stop_after_exec) {
    reap(child, 0);
    kill(child, SIGSTOP);
    ptrace(PTRACE_DETACH, child, nullptr, nullptr);
    reap(child, WUNTRACED);
  }
  return child;
}

ExitStatus wait_for_child(ProcessId child) {
  return reap(child, 0).value_or(ExitStatus{});
}

std::optional<ExitStatus> poll_child(ProcessId child) {
  return reap(child, WNOHANG);
}

std::string signal_name(int signal) {
  // sigabbrev_np would need glibc 2.32.
  static constexpr std::array names = {
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  if (signal < SIGHUP || signal > SIGSYS) return fmt::format("SIG{}", signal);
  return fmt::format("SIG{}", names.at(signal - SIGHUP));
}

std::optional<int> signal_number(const std::string& name) {
  std::string upper = name;
  std::ranges::transform(upper, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  for (int number = 1; number < NSIG; ++number) {
    const std::string known = signal_name(number);
    if (known == upper || known == "SIG" + upper || parse_integer(name) == number) return number;
  }
  return std::nullopt;
}

}  // namespace sonde
