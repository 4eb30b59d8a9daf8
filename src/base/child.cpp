#include "base/child.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <set>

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

ProcessId chosen_ancestor = 0;

std::set<ProcessId>& started_children() {
  static std::set<ProcessId> children;
  return children;
}

void block_outside_signals(bool hears_sigterm) {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int needed :
       {SIGCHLD, SIGCONT, SIGURG, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS})
    sigdelset(&blocked, needed);
  if (hears_sigterm) sigdelset(&blocked, SIGTERM);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Returns in a sibling of this process, whose id it writes to `report`. That one leads the
// terminal's foreground group, as a shell's job does. This one stays to lead the session, because
// the end of a session's leader hangs up on the others.
void lead_session(int terminal, int report) {
  constexpr int tries = 200;
  constexpr timespec nap = {0, 10'000'000};
  // After a restart, the last leader may not have gone yet.
  for (int i = 0; i < tries && ioctl(terminal, TIOCSCTTY, 0) != 0 && errno == EPERM; ++i)
    nanosleep(&nap, nullptr);
  const auto job = static_cast<ProcessId>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
  if (job <= 0) {
    const ProcessId own = getpid();
    setpgid(0, 0);
    tcsetpgrp(terminal, own);
    if (write(report, &own, sizeof own) < 0) _exit(126);
    return;
  }
  setpgid(job, job);
  prctl(PR_SET_NAME, "job-terminal");
  constexpr int most_descriptors = 1 << 16;
  for (int fd = 0; fd < most_descriptors; ++fd) close(fd);
  sigset_t hang_up;
  sigemptyset(&hang_up);
  sigaddset(&hang_up, SIGHUP);
  constexpr timespec between_looks = {0, 200'000'000};
  while (kill(-job, 0) == 0 && sigtimedwait(&hang_up, nullptr, &between_looks) < 0) continue;
  _exit(0);
}

// Runs between fork and exec, so it must not allocate.
bool prepare_child(const ChildOptions& options, ProcessId parent) {
  for (int number = 1; number < NSIG; ++number) {
    signal(number, sigismember(&signals_at_start.ignored, number) == 1 ? SIG_IGN : SIG_DFL);
  }
  if (options.blocks_signals) {
    block_outside_signals(options.hears_sigterm);
  } else {
    sigprocmask(SIG_SETMASK, &signals_at_start.blocked, nullptr);
  }
  if (options.ends_with_parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return false;
  }
  constexpr unsigned long only_ask = 0xffffffff;
  if (options.fixed_addresses)
    personality(static_cast<unsigned>(personality(only_ask)) | ADDR_NO_RANDOMIZE);
  if (options.private_files) umask(S_IRWXG | S_IRWXO);
  if (options.traceable) {
    prctl(PR_SET_PTRACER, chosen_ancestor != 0 ? chosen_ancestor : parent);
    setrlimit(RLIMIT_NOFILE, &descriptors_at_start);  // by a restart, Sonde has raised its own
  }
  for (int stream = 0; stream < 3; ++stream) {
    const int source = options.streams[stream];
    if (source >= 0 && dup2(source, stream) < 0) return false;
  }
  for (const int kept : options.kept_descriptors) fcntl(kept, F_SETFD, 0);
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
  if (!WIFSTOPPED(status)) started_children().erase(child);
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
  // Until the child has its own dispositions, a signal would run Sonde's handler in it.
  sigset_t all;
  sigset_t own;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &own);
  ProcessId child = fork();
  if (child != 0) pthread_sigmask(SIG_SETMASK, &own, nullptr);
  if (child < 0) throw system_error("cannot start a process");
  const bool takes_terminal =
      options.own_session && options.takes_terminal && isatty(options.streams[0]) == 1;
  if (child == 0) {
    if (options.own_session) setsid();
    if (takes_terminal) lead_session(options.streams[0], report.writer.get());
    // execvpe runs a script with no #! line through the shell, as a shell would.
    if (prepare_child(options, parent)) execvpe(options.program.c_str(), argv.data(), envp.data());
    const int failure = errno;
    _exit(write(report.writer.get(), &failure, sizeof failure) < 0 ? 126 : 127);
  }
  report.writer.close();
  if (takes_terminal && wait_readable(report.reader.get(), -1) &&
      read(report.reader.get(), &child, sizeof child) != sizeof child) {
    throw Error(ErrorCode::system, "cannot give the program its terminal");
  }
  started_children().insert(child);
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

void adopt_orphans() {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void reap_orphans() {
  for (;;) {
    siginfo_t news{};
    waitid(P_ALL, 0, &news, WEXITED | WNOHANG | WNOWAIT);
    // A child of Sonde's own is for its owner to wait for.
    if (news.si_pid == 0 || was_started_here(news.si_pid) ||
        waitpid(news.si_pid, nullptr, WNOHANG) <= 0)
      return;
  }
}

bool was_started_here(ProcessId child) {
  return started_children().contains(child);
}

ProcessId tracing_ancestor() {
  return chosen_ancestor != 0 ? chosen_ancestor : getpid();
}

void set_tracing_ancestor(ProcessId process) {
  chosen_ancestor = process;
}

bool is_crash_signal(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT || signal == SIGSYS;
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
