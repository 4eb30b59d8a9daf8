// What Sonde tells the guard, through shared memory. Both always come from one build.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "target/registers.h"

namespace sonde::guard {

// The registers that a thread must get, should gdb end in the middle of changing them.
struct RegisterChange {
  ThreadId thread = 0;
  ThreadRegisters registers;
  // Set while gdb may call a function on the thread: the pc that the call starts from.
  Address call_pc = 0;
  std::array<std::uint64_t, 80> call_clobbered{};  // see `arch::call_clobbered_register_names`
  std::size_t call_clobbered_count = 0;
};

struct Journal {
  ProcessId process = 0;
  ProcessId gdb = 0;
  std::atomic<bool> is_suspended = false;  // by a signal, and gdb holds it until a SIGCONT
  std::atomic<bool> has_change = false;
  RegisterChange change;
};

}  // namespace sonde::guard
