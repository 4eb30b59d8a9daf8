#include "runtime/agent/orphans.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>

#include "runtime/agent/arch/arch.h"
#include "runtime/agent/link.h"
#include "runtime/agent/signals.h"
#include "runtime/agent/support.h"

namespace sonde::agent {
namespace {

constexpr int hardware_trap = 4;  // TRAP_HWBKPT, which glibc 2.28 lacks

struct sigaction programs;

// Dropping the private copy of a page of code brings back the file's own bytes.
bool lift_trap(std::uint64_t address) {
  const auto page_size = static_cast<std::uint64_t>(getpagesize());
  if (!arch::is_trap_instruction(address)) return true;
  Dl_info library{};
  // NOLINTBEGIN(performance-no-int-to-ptr)
  if (dladdr(reinterpret_cast<void*>(address), &library) == 0) return false;
  madvise(reinterpret_cast<void*>(address & ~(page_size - 1)), page_size, MADV_DONTNEED);
  // NOLINTEND(performance-no-int-to-ptr)
  return !arch::is_trap_instruction(address);
}

void on_trap(int signal, siginfo_t* info, void* context) {
  if (pass_orphaned_trap(*info, *static_cast<ucontext_t*>(context))) return;
  if (programs.sa_handler == SIG_DFL) {
    real_sigaction(signal, &programs, nullptr);
    raise(signal);
  } else if ((programs.sa_flags & SA_SIGINFO) != 0) {
    programs.sa_sigaction(signal, info, context);
  } else if (programs.sa_handler != SIG_IGN) {
    programs.sa_handler(signal);
  }
}

}  // namespace

// While gdb is there it takes every trap, so this runs only once it has gone.
bool pass_orphaned_trap(const siginfo_t& info, ucontext_t& context) {
  const KeptErrno kept;
  // gdb was stepping this thread, or has left a watchpoint, which only a tracer can remove.
  // The kernel ends the stepping as it delivers the signal.
  const bool was_stepped = info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT;
  if (info.si_code == hardware_trap || (was_stepped && !arch::is_single_stepping(context)))
    return true;
  if (info.si_code != SI_KERNEL || arch::is_long_trap(context)) return false;
  const std::uint64_t trap = arch::trap_address(context);
  if (is_marker_trap(trap) || arch::is_trampoline_trap(context)) return true;
  if (!lift_trap(trap)) return false;
  arch::rewind_to_trap(context);
  return true;
}

void survive_orphaned_traps() {
  struct sigaction action {};
  struct sigaction before {};
  action.sa_sigaction = on_trap;
  action.sa_flags = SA_SIGINFO;
  real_sigaction(SIGTRAP, &action, &before);
  if (before.sa_sigaction != on_trap) programs = before;
}

void mend_trap_handler() {
  struct sigaction now {};
  real_sigaction(SIGTRAP, nullptr, &now);
  if (now.sa_handler == SIG_DFL) survive_orphaned_traps();
}

}  // namespace sonde::agent
