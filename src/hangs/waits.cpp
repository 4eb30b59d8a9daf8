#include "hangs/waits.h"

#include <fmt/format.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <span>

#include "base/files.h"
#include "base/text.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using WaitKind = Wait::Kind;

// glibc's pthread_mutex_t and struct pthread.
constexpr Address owner_in_mutex = 8;
constexpr std::uint32_t contended = 2;
constexpr Address id_in_pthread = 720;
constexpr Address size_of_pthread = 2304;
constexpr std::size_t frames_of_a_lock = 4;

bool is_loaders(const MachineFrame& frame) {
  const std::string_view name = symbol_of(frame);
  return (frame.module && base_name(frame.module->path()).starts_with("ld-")) ||
         name.starts_with("dl") || name.starts_with("_dl_");
}

bool waits_for_device(const MachineFrame& frame) {
  const std::string_view library = frame.module ? base_name(frame.module->path()) : "";
  if (library.starts_with("libtorch") || library.starts_with("libc.")) return false;
  const std::string_view name = symbol_of(frame);
  return (name.starts_with("cu") || name.starts_with("hip")) && contains(name, "Synchronize");
}

std::string call_named(std::int64_t number) {
  switch (number) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
      return "a timer";
    case SYS_wait4:
    case SYS_waitid:
      return "a child process";
    case SYS_read:
    case SYS_recvfrom:
    case SYS_recvmsg:
      return "input";
    case SYS_write:
    case SYS_sendto:
    case SYS_sendmsg:
      return "its output to be read";
    case SYS_select:
    case SYS_pselect6:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      return "input or a timer";
    default:
      return fmt::format("system call {}", number);
  }
}

class WaitReader {
 public:
  WaitReader(Inferior& inferior, const std::vector<ThreadId>& threads) : inferior_(inferior) {
    for (const ThreadId thread : threads) {
      const Address pthread = inferior.registers(thread).thread_pointer;
      if (pthread != 0) by_pthread_[pthread] = thread;
      by_inner_id_[pthread != 0 ? inner_id_of(inferior.memory, pthread)
                                : procfs::inner_id(thread)] = thread;
      const auto state = inferior.python_thread(thread);
      if (state && state->holds_gil) gil_holder_ = thread;
    }
  }

  Wait read(ThreadId thread) {
    Wait wait = wait_of(thread);
    wait.holds_gil = thread == gil_holder_;
    return wait;
  }

 private:
  Wait wait_of(ThreadId thread) {
    const ThreadRegisters registers = inferior_.registers(thread);
    if (const auto kernel = inferior_.thread_ref(thread).kernel)
      return {WaitKind::kernel, "the kernel " + kernel->launch.kernel};
    const Stack& stack = inferior_.stack({inferior_.id, thread});
    if (std::ranges::any_of(stack.machine, waits_for_device)) return {WaitKind::kernel, "a kernel"};
    if (registers.system_call < 0) return {};
    const Address futex = registers.system_call_argument(0);
    const std::uint64_t flags = registers.system_call_argument(1);
    const Address timeout = registers.system_call_argument(3);
    const std::uint64_t operation = flags & FUTEX_CMD_MASK & 0xffU;
    // After an earlier stop, a timed wait goes on under another number.
    const bool is_futex =
        (registers.system_call == SYS_futex ||
         (registers.system_call == SYS_restart_syscall && futex > 0xffff && timeout != 0)) &&
        (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
    if (!is_futex) return {WaitKind::call, call_named(registers.system_call)};
    if (inferior_.python() != nullptr && inferior_.python()->is_gil_futex(futex)) {
      const ThreadId owner = gil_holder_ != thread ? gil_holder_ : 0;
      return {.kind = WaitKind::gil, .what = "the GIL", .owner = owner, .endless = owner != 0};
    }
    const bool is_mutex =
        operation == FUTEX_WAIT &&
        static_cast<std::uint32_t>(registers.system_call_argument(2)) == contended;
    Wait wait = futex_wait(stack, futex, is_mutex);
    wait.endless = timeout == 0 && (wait.owner != 0 || (flags & FUTEX_PRIVATE_FLAG) != 0);
    return wait;
  }

  Wait futex_wait(const Stack& stack, Address futex, bool may_be_mutex) {
    const auto above = by_pthread_.upper_bound(futex);
    if (above != by_pthread_.begin() && futex - std::prev(above)->first < size_of_pthread)
      return join(std::prev(above)->second);
    const auto inner =
        std::span(stack.machine).first(std::min(frames_of_a_lock, stack.machine.size()));
    if (may_be_mutex && std::ranges::any_of(inner, [](const MachineFrame& frame) {
          return contains(symbol_of(frame), "mutex_lock");
        })) {
      const ThreadId owner = inferior_.memory.try_read<int>(futex + owner_in_mutex).value_or(0);
      const auto known = by_inner_id_.find(owner);
      return {.kind = WaitKind::mutex,
              .what = std::ranges::any_of(inner, is_loaders)
                          ? "the loader's lock"
                          : fmt::format("the mutex at {:#x}", futex),
              .owner = known != by_inner_id_.end() ? known->second : 0,
              .orphaned = owner != 0 && known == by_inner_id_.end()};
    }
    const auto outside = std::ranges::find_if(stack.frames, [](const StackFrame& frame) {
      return frame.python || (frame.shown.glue != "libc" && frame.shown.glue != "CPython");
    });
    if (outside == stack.frames.end() || !outside->python)
      return {WaitKind::condition, "a lock or condition"};
    return python_wait(stack);
  }

  Wait python_wait(const Stack& stack) {
    if (const StackFrame* frame = python_frame_in(stack, "threading.py", "join")) {
      for (const char* name : {"self._ident", "self._Thread__ident"}) {
        const auto value =
            inferior_.python()->look_up(frame->python.value_or(cpython::PythonFrame{}), name);
        const auto thread = by_pthread_.find(value ? parse_integer(value->text).value_or(0) : 0);
        if (thread != by_pthread_.end()) return join(thread->second);
      }
    }
    if (python_frame_in(stack, "threading.py", "_shutdown") != nullptr)
      return {WaitKind::condition, "the non-daemon threads to end"};
    constexpr std::array<std::array<std::string_view, 3>, 5> known = {{
        {"queue.py", "get", "an item from an empty queue"},
        {"queue.py", "put", "room in a full queue"},
        {"queue.py", "join", "a queue's tasks to be done"},
        {"_base.py", "result", "the result of a future"},
        {"threading.py", "wait", "a Python event or condition"},
    }};
    for (const auto& [file, function, what] : known) {
      if (python_frame_in(stack, file, function) != nullptr)
        return {WaitKind::python_lock, std::string(what)};
    }
    return {WaitKind::python_lock, "a Python lock"};
  }

  static Wait join(ThreadId thread) {
    return {WaitKind::join, fmt::format("thread {} to end", thread), thread};
  }

  Inferior& inferior_;
  std::map<Address, ThreadId> by_pthread_;
  std::map<ThreadId, ThreadId> by_inner_id_;
  ThreadId gil_holder_ = 0;
};

}  // namespace

const StackFrame* python_frame_in(const Stack& stack, std::string_view file,
                                  std::string_view function) {
  for (const StackFrame& frame : stack.frames) {
    if (!frame.python) continue;
    const std::string_view name = frame.shown.function;
    if (base_name(frame.shown.file) == file && name.substr(name.rfind('.') + 1) == function)
      return &frame;
    if (frame.is_users) break;
  }
  return nullptr;
}

ThreadId inner_id_of(const Memory& memory, Address pthread) {
  return memory.try_read<int>(pthread + id_in_pthread).value_or(0);
}

Waits waits_of(Inferior& inferior, const std::vector<ThreadId>& threads) {
  WaitReader reader(inferior, threads);
  Waits waits;
  for (const ThreadId thread : threads) waits[thread] = reader.read(thread);
  return waits;
}

}  // namespace sonde
