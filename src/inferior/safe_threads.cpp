#include "inferior/safe_threads.h"

#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "base/files.h"
#include "base/text.h"

namespace sonde {
namespace {

bool is_runtime(const MachineFrame& frame) {
  const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "CPython";
  return owner == "CPython" || owner == "libc" || owner == "Sonde" || owner == "the sanitizer";
}

// Such a thread is in the middle of a libc function, and may hold another of its locks.
bool waits_for_libc_lock(const ThreadRegisters& registers, const MachineFrame& innermost) {
  return registers.system_call == SYS_futex && innermost.module &&
         innermost.module->scopes_at(registers.general.pc()).back().name ==
             "__lll_lock_wait_private";
}

// A block that waits for its turn wakes often. It holds none of libc's locks then, any more than
// while it sleeps.
bool is_in_cpu_devices_wait(Inferior& inferior, ThreadId thread) {
  constexpr std::size_t deepest_wait = 8;
  std::string_view called;
  for (const MachineFrame& frame : inferior.machine_frames(thread, deepest_wait)) {
    const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "";
    if (owner != "libc") {
      return owner == "the CPU device" &&
             (contains(called, "pthread_cond_") || contains(called, "clock_gettime"));
    }
    called = symbol_of(frame);
  }
  return false;
}

// ThreadSanitizer reports with the locks held that every allocation takes, and AddressSanitizer may
// report from inside the interpreter's own call of free or memcpy.
bool holds_sanitizers_locks(Inferior& inferior, ThreadId thread) {
  constexpr std::size_t deepest_report = 24;
  bool is_reporting = false;
  for (const MachineFrame& frame : inferior.machine_frames(thread, deepest_report)) {
    const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "";
    if (owner == "Sonde") continue;
    if (owner != "the sanitizer") return is_reporting && is_runtime(frame);
    if (contains(base_name(frame.module->path()), "tsan")) return true;
    is_reporting = true;
  }
  return is_reporting;
}

}  // namespace

std::optional<ThreadId> gil_holder(Inferior& inferior) {
  if (inferior.python() == nullptr) return std::nullopt;
  const std::vector<cpython::PythonThread> states = inferior.python_threads();
  const auto holder = std::ranges::find_if(states, &cpython::PythonThread::holds_gil);
  if (holder == states.end()) return std::nullopt;
  for (const ThreadId thread : inferior.threads()) {
    if (inferior.registers(thread).thread_pointer == holder->pthread) return thread;
  }
  return std::nullopt;
}

bool is_gil_changing_hands(Inferior& inferior) {
  if (inferior.python() == nullptr) return false;
  const auto is_at_gil = [&](ThreadId thread) {
    const ThreadRegisters registers = inferior.registers(thread);
    return registers.system_call == SYS_futex &&
           inferior.python()->is_gil_futex(registers.system_call_argument(0));
  };
  const std::optional<ThreadId> holder = gil_holder(inferior);
  return holder ? is_at_gil(*holder) : std::ranges::any_of(inferior.threads(), is_at_gil);
}

bool can_run_python(Inferior& inferior, ThreadId thread) {
  if (inferior.crashes.contains(thread)) {
    return !is_runtime(inferior.stack(inferior.thread_ref(thread)).machine.front());
  }
  const ThreadRegisters registers = inferior.registers(thread);
  if (inferior.agent && registers.general.pc() == inferior.agent->marker_trap + arch::pc_past_trap)
    return !holds_sanitizers_locks(inferior, thread);
  const MachineFrame innermost = inferior.machine_frames(thread, 1).front();
  if (!registers.is_blocked())
    return !is_runtime(innermost) || is_in_cpu_devices_wait(inferior, thread);
  if (registers.system_call != SYS_futex) return true;
  return !waits_for_libc_lock(registers, innermost) &&
         !inferior.python()->is_gil_futex(registers.system_call_argument(0));
}

bool is_busy_in_interpreter(Inferior& inferior, ThreadId thread) {
  if (!inferior.agent_runs_python || inferior.registers(thread).is_blocked() ||
      can_run_python(inferior, thread))
    return false;
  const Stack& stack = inferior.stack({inferior.id, thread});
  const StackFrame* python = stack.first_python();
  return python != nullptr &&
         std::ranges::all_of(std::span(stack.machine).first(python->machine + 1), is_runtime);
}

bool may_hold_libc_lock(const MachineFrame& frame) {
  return !frame.module || UserCode::glue_of(*frame.module) == "libc" ||
         contains(base_name(frame.module->path()), "malloc");
}

bool can_call_libc(Inferior& inferior, ThreadId thread) {
  const ThreadRegisters registers = inferior.registers(thread);
  const MachineFrame innermost = inferior.machine_frames(thread, 1).front();
  return registers.is_blocked() ? !waits_for_libc_lock(registers, innermost)
                                : !may_hold_libc_lock(innermost);
}

}  // namespace sonde
