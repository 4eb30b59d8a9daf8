#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <new>
#include <thread>

#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "base/status.h"
#include "supervisor/signal_relay.h"
#include "target/procfs.h"

namespace sonde::supervisor {
namespace {

// These three are set in the debugger.
JobState* supervised = nullptr;
int link_to_relay = -1;
int lifeline = -1;  // it ends with the supervisor

std::array<Descriptor, 2> make_link() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_error("cannot make a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

ProcessId fork_or_fail() {
  const ProcessId child = fork();
  if (child < 0) throw system_error("cannot start a process");
  return child;
}

bool send_report(int link, const SignalReport& signal) {
  return send(link, &signal, sizeof signal, MSG_DONTWAIT | MSG_NOSIGNAL) == sizeof signal;
}

// A `pkill -f` that matches the program must match the witness too, and one that matches only
// Sonde must not.
void show_as_witness_of(const std::vector<std::string>& command) {
  const std::size_t room = read_file("/proc/self/cmdline").value_or("").size();
  std::string title = fmt::format("signals of {}", fmt::join(command, " "));
  if (room == 0) return;
  if (title.size() >= room) title.erase(0, title.size() - room + 1);
  title.resize(room, '\0');
  title.copy(program_invocation_name, room);
}

// In the debugger's parent, which inherits the program if the debugger ends first.
class JobEnd {
 public:
  JobEnd(JobState& job, ProcessId child) : job_(job), child_(child) {}

  // The status, once the job is over.
  std::optional<int> reap() {
    int status = 0;
    for (ProcessId ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      const int code = signal != 0 ? status_for_signal(signal) : WEXITSTATUS(status);
      if (ended == child_) take_debuggers_end(code, signal);
      if (ended != job_.program || job_.exit_code >= 0) continue;
      job_.exit_signal = signal;
      job_.exit_code = code;
      has_inherited_ = true;
    }
    if (!own_code_) return std::nullopt;
    // Otherwise the debugger has given its verdict, such as a hang, and has ended the program.
    if (own_code_ != status_own_failure && !job_.is_detached) return own_code_;
    if (is_program_ours()) return std::nullopt;
    // At a prompt, the user has lost a session, and the status says so.
    const bool is_programs = (has_inherited_ || has_crashed_) && job_.exit_code >= 0 &&
                             (!job_.has_prompt || job_.is_detached);
    return is_programs ? job_.exit_code.load() : *own_code_;
  }

 private:
  void take_debuggers_end(int code, int signal) {
    job_.debugger = 0;
    has_crashed_ = signal != 0;
    own_code_ = has_crashed_ ? status_own_failure : code;
    if (has_crashed_)
      write_all(STDERR_FILENO,
                fmt::format("sonde: the debugger was ended by {}.\n", signal_name(signal)));
    if (own_code_ == status_own_failure && is_program_ours())
      write_all(STDERR_FILENO, "sonde: the program runs on by itself.\n");
  }

  [[nodiscard]] bool is_program_ours() const {
    siginfo_t news{};
    return job_.program != 0 && job_.exit_code < 0 &&
           waitid(P_PID, job_.program, &news, WEXITED | WNOHANG | WNOWAIT) == 0;
  }

  JobState& job_;
  ProcessId child_;
  std::optional<int> own_code_;
  bool has_crashed_ = false;
  bool has_inherited_ = false;
};

// Takes the signal's default action, and returns if that was to stop.
void take_default_action(int number) {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, number);
  signal(number, SIG_DFL);
  raise(number);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
}

void take_signal(const JobState& job, int link, const siginfo_t& info) {
  const int number = info.si_signo;
  const bool is_from_relay = info.si_code == SI_USER && info.si_pid == job.relay;
  const bool is_unhandled = takes_default_action(job.program, number);
  // The user who ends Sonde after a detach means Sonde alone.
  if (job.is_detached && is_unhandled && info.si_code == SI_USER &&
      (number == SIGTERM || number == SIGHUP)) {
    take_default_action(number);
  }
  if (!is_from_relay && !send_report(link, {number, info.si_code, info.si_value}))
    send_to(number == SIGINT && job.pauses_on_interrupt() ? job.debugger : job.program, number);
  // With its own terminal, the relay must first put the modes back.
  const bool stops = job.has_own_terminal ? is_from_relay : job.has_prompt || is_unhandled;
  if (is_job_control_stop(number) && stops) take_default_action(number);
}

[[noreturn]] void supervise(JobState& job, ProcessId child, int link) {
  const sigset_t relayed = relayed_signals();
  sigset_t received;
  sigemptyset(&received);
  JobEnd end(job, child);
  std::optional<int> code;
  while (!(code = end.reap())) {
    siginfo_t info{};
    if (sigwaitinfo(&relayed, &info) < 0 || info.si_signo == SIGCHLD) continue;
    sigaddset(&received, info.si_signo);
    take_signal(job, link, info);
  }
  // The relay closes the link once the last output is shown, and the terminal has its modes back.
  send_report(link, {});
  if (job.has_own_terminal) {
    wait_readable(link, -1);
  } else {
    kill(job.relay, SIGKILL);
    waitpid(job.relay, nullptr, 0);
  }
  // A shell leaves its loop only if the command has died of the signal.
  const int signal = job.exit_signal;
  sigset_t pending;
  sigpending(&pending);
  if (signal != 0 && *code == status_for_signal(signal) &&
      (sigismember(&received, signal) == 1 || sigismember(&pending, signal) == 1)) {
    take_default_action(signal);
  }
  _exit(*code);
}

// Returns in the debugger. This process stays to lead the session, whose end would be a hang-up.
void start_on_own_terminal(JobState& job, const TerminalRelay& terminal, int inner) {
  std::array<bool, 3> is_terminal{};
  for (int stream = 0; stream < 3; ++stream) is_terminal.at(stream) = terminal.stands_for(stream);
  setsid();
  ioctl(inner, TIOCSCTTY, 0);
  for (int stream = 0; stream < 3; ++stream) {
    if (is_terminal.at(stream)) dup2(inner, stream);
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const ProcessId debugger = fork_or_fail();
  if (debugger == 0) {
    setpgid(0, 0);
    tcsetpgrp(inner, getpid());
    job.group = getpid();
    return;
  }
  become_helper("job-terminal", {inner, STDERR_FILENO});
  sigset_t child_news;
  sigemptyset(&child_news);
  sigaddset(&child_news, SIGCHLD);
  const timespec one_tick = {0, std::chrono::nanoseconds(tick).count()};
  JobEnd end(job, debugger);
  StopFollower stops;
  std::optional<int> code;
  while (!(code = end.reap())) {
    if (sigtimedwait(&child_news, nullptr, &one_tick) < 0) stops.look(job);
  }
  // The foreground group would get SIGHUP, and children that outlive the program are in it.
  tcsetpgrp(inner, getpid());
  _exit(*code);
}

void become_debugger(JobState& job, const sigset_t& mask) {
  supervised = &job;
  job.debugger = getpid();
  set_tracing_ancestor(job.supervisor);
  struct sigaction action {};
  action.sa_sigaction = [](int, siginfo_t* info, void*) { report(*info); };
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  const sigset_t relayed = relayed_signals();
  for (int number = 1; number < NSIG; ++number) {
    const bool is_harmless = number == SIGCHLD || number == SIGCONT || number == SIGURG ||
                             number == SIGWINCH || number == SIGPIPE;
    if (is_job_control_stop(number)) {
      if (!job.has_prompt) signal(number, SIG_IGN);
    } else if (!is_harmless && sigismember(&relayed, number) == 1) {
      sigaction(number, &action, nullptr);
    }
  }
  sigprocmask(SIG_SETMASK, &mask, nullptr);
}

}  // namespace

void start(const Job& job) {
  void* memory =
      mmap(nullptr, sizeof(JobState), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw system_error("cannot map memory");
  std::optional<TerminalRelay> terminal;
  if (job.has_prompt && TerminalRelay::is_possible()) terminal.emplace();
  JobState& state = *new (memory) JobState{getpid(), job.has_prompt, terminal.has_value()};
  std::array<Descriptor, 2> own_link = make_link();
  std::array<Descriptor, 2> debugger_link = make_link();
  Pipe alive = make_pipe();
  const sigset_t relayed = relayed_signals();
  sigset_t mask;
  sigprocmask(SIG_BLOCK, &relayed, &mask);
  signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (terminal) terminal->take();

  const ProcessId relay = fork_or_fail();
  if (relay == 0) {
    const std::array<int, 2> ends = terminal ? terminal->descriptors() : std::array{-1, -1};
    show_as_witness_of(job.command);
    become_helper("job-signals", {own_link[1].get(), debugger_link[1].get(), ends[0], ends[1]});
    run_signal_relay(state, own_link[1].get(), debugger_link[1].get(), terminal);
  }
  state.relay = relay;
  own_link[1].close();
  debugger_link[1].close();
  if (const ProcessId child = fork_or_fail()) {
    terminal.reset();
    debugger_link[0].close();
    supervise(state, child, own_link[0].get());
  }
  if (terminal) start_on_own_terminal(state, *terminal, terminal->inner().get());
  link_to_relay = fcntl(debugger_link[0].get(), F_DUPFD_CLOEXEC, 3);
  lifeline = fcntl(alive.reader.get(), F_DUPFD_CLOEXEC, 3);
  become_debugger(state, mask);
}

void note_program(ProcessId program) {
  if (supervised == nullptr) return;
  supervised->exit_code = -1;
  supervised->program = program;
}

void note_exit(int code, int signal) {
  if (supervised == nullptr) return;
  supervised->exit_signal = signal;
  supervised->exit_code = code;
}

void note_detached() {
  if (supervised != nullptr) supervised->is_detached = true;
}

void report(const siginfo_t& signal) {
  const int kept_errno = errno;
  if (supervised != nullptr && (signal.si_code != SI_USER || signal.si_pid != supervised->relay))
    send_report(link_to_relay, {signal.si_signo, signal.si_code, signal.si_value});
  errno = kept_errno;
}

void wait_while_suspended() {
  if (supervised == nullptr) return;
  const ProcessId process = supervised->supervisor;
  while (procfs::has_signal(process, "ShdPnd:", SIGSTOP) || is_stopped(process))
    std::this_thread::sleep_for(tick / 10);
}

JobEvents::JobEvents(EventLoop& loop, EventLoop::Task on_told_to_end,
                     EventLoop::Task on_supervisor_killed) {
  if (supervised == nullptr) return;
  notices_ = loop.on_readable(link_to_relay, [this, task = std::move(on_told_to_end)] {
    char notice = 0;
    if (read(link_to_relay, &notice, 1) == 1) return task();
    notices_.reset();
  });
  lifeline_ = loop.on_readable(lifeline, [this, task = std::move(on_supervisor_killed)] {
    lifeline_.reset();
    task();
  });
}

}  // namespace sonde::supervisor
