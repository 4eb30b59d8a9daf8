#include "runtime/agent/signals.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "runtime/agent/arch/arch.h"
#include "runtime/agent/link.h"
#include "runtime/agent/orphans.h"
#include "runtime/agent/runtime_errors.h"
#include "runtime/agent/settings.h"
#include "runtime/agent/signal_stack.h"
#include "runtime/agent/support.h"
#include "runtime/agent/transport.h"

namespace sonde::agent {
namespace {

struct Taken {
  bool taken;
  struct sigaction programs;
};

std::array<Taken, 32> signals{};
// The process whose handlers `signals` lists. The child of a vfork shares it, and must not write.
pid_t owner = 0;

// The fault for which one of the program's handlers is running on this thread.
thread_local Crash being_handled;
thread_local bool reported = false;
// The handler has restored the default action, so the next signal is likely the same fault.
thread_local bool has_given_up = false;

void on_signal(int signal, siginfo_t* info, void* context);

void install(int signal) {
  const struct sigaction& programs = signals.at(signal).programs;
  struct sigaction action = programs;
  if (programs.sa_handler != SIG_IGN) {
    action.sa_sigaction = on_signal;
    action.sa_flags = (action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
    if (signal != SIGINT) action.sa_flags |= SA_ONSTACK;
  }
  real_sigaction(signal, &action, nullptr);
}

void take(int signal) {
  if (owner == 0) pthread_atfork(nullptr, nullptr, [] { owner = getpid(); });
  owner = getpid();
  real_sigaction(signal, nullptr, &signals.at(signal).programs);
  signals.at(signal).taken = true;
  install(signal);
}

// A handler that jumped out has left its record behind, but is no longer above us on the stack.
bool inside_programs_handler() {
  constexpr std::uint64_t deepest_handler = std::uint64_t{1} << 20U;
  const auto here = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  return being_handled.signal != 0 && being_handled.context - here < deepest_handler;
}

void report_once(const Crash& crash) {
  if (!reported) report_crash(crash);
  reported = true;
}

void die_by_default(int signal) {
  struct sigaction action {};
  real_sigaction(signal, &action, nullptr);
  syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), signal);
}

void call_programs_handler(int signal, siginfo_t* info, void* context) {
  struct sigaction& programs = signals.at(signal).programs;
  const struct sigaction action = programs;
  if ((action.sa_flags & SA_RESETHAND) != 0) programs.sa_handler = SIG_DFL;
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

// A fault is no crash while a handler may still deal with it: virtual machines and guard pages
// live on such faults. So the program's handler goes first, and the first fault is reported once
// that gives up.
void on_fault(int signal, siginfo_t* info, ucontext_t* context) {
  const Crash own = {signal, info->si_code, reinterpret_cast<std::uint64_t>(info->si_addr),
                     reinterpret_cast<std::uint64_t>(context)};
  const bool nested = inside_programs_handler() && being_handled.context > own.context;
  const Crash first = nested ? being_handled : own;
  if (!nested && !std::exchange(has_given_up, false)) reported = false;
  const struct sigaction& programs = signals.at(signal).programs;
  if (programs.sa_handler == SIG_DFL) {
    report_once(first);
    die_by_default(signal);
    return;
  }
  // The CPU device's handler turns a kernel's fault into an error code.
  if (has_cpu_device() && !nested && info->si_code > 0) {
    reported = report_crash({signal, own.code, own.address, own.context, true});
  }
  const Crash outer = nested ? being_handled : Crash{};
  being_handled = first;
  call_programs_handler(signal, info, context);
  being_handled = outer;
  has_given_up = programs.sa_handler == SIG_DFL;
  // The handler has raised the signal again, which is fatal but no longer tells the fault's
  // address. If it has only restored the default action, an unrepaired fault comes back here by
  // itself.
  sigset_t pending;
  sigpending(&pending);
  if (has_given_up && sigismember(&pending, signal) == 1) report_once(first);
}

void on_signal(int signal, siginfo_t* info, void* raw_context) {
  auto* context = static_cast<ucontext_t*>(raw_context);
  if (signal == SIGTRAP && pass_orphaned_trap(*info, *context)) return;
  if (signal != SIGINT) {
    on_fault(signal, info, context);
  } else if (info->si_code == SI_KERNEL && sonde_is_listening()) {
    arch::restart_system_call(*context);
  } else if (signals[SIGINT].programs.sa_handler == SIG_DFL) {
    die_by_default(signal);
  } else {
    call_programs_handler(signal, info, context);
  }
}

sighandler_t set_handler(int number, sighandler_t handler, int flags) {
  struct sigaction action {};
  struct sigaction previous {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

bool is_taken(int signal) {
  return signal > 0 && signal < static_cast<int>(signals.size()) && signals.at(signal).taken;
}

}  // namespace

int real_sigaction(int signal, const struct sigaction* action, struct sigaction* previous) {
  static constinit Original<int(int, const struct sigaction*, struct sigaction*)> original(
      "sigaction");
  return original.get()(signal, action, previous);
}

void watch_for_crashes() {
  use_signal_stacks();
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS}) take(signal);
}

void hold_interrupts() {
  take(SIGINT);
}

// NOLINTBEGIN(*reserved-identifier,*identifier-naming,*inconsistent-declaration-parameter-name)
SONDE_EXPORT int sigaction(int signal, const struct sigaction* action,
                           struct sigaction* previous) noexcept {
  if (!is_taken(signal)) return real_sigaction(signal, action, previous);
  const struct sigaction before = signals.at(signal).programs;
  if (action != nullptr && owner != getpid()) {
    real_sigaction(signal, action, nullptr);
  } else if (action != nullptr) {
    signals.at(signal).programs = *action;
    install(signal);
  }
  if (previous != nullptr) *previous = before;
  return 0;
}

SONDE_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  static constinit Original<sighandler_t(int, sighandler_t)> original("signal");
  return is_taken(number) ? set_handler(number, handler, SA_RESTART)
                          : original.get()(number, handler);
}

SONDE_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(number, handler, static_cast<int>(SA_RESETHAND | SA_NODEFER));
}

// Some handlers print a message and exit.
SONDE_EXPORT void _exit(int status) {
  if (inside_programs_handler() && on_signal_stack()) report_once(being_handled);
  for (;;) syscall(SYS_exit_group, status);
}

SONDE_EXPORT void _Exit(int status) noexcept {
  _exit(status);
}

SONDE_EXPORT void exit(int status) noexcept {
  static constinit Original<void(int)> original("exit");
  if (inside_programs_handler() && on_signal_stack()) report_once(being_handled);
  report_if_fortran_exits(__builtin_return_address(0), status);
  original.get()(status);
  __builtin_unreachable();
}
// NOLINTEND(*reserved-identifier,*identifier-naming,*inconsistent-declaration-parameter-name)

}  // namespace sonde::agent
