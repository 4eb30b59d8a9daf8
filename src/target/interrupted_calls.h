// Finishes the system calls that a halt has cut short.
//
// The kernel restarts most calls by itself. But epoll_wait, sigtimedwait, semop and a socket that
// has a time limit fail with EINTR, and a write to a pipe or a MSG_WAITALL returns the bytes done
// so far. Such a thread is sent to a few instructions in the padding of the vDSO, which make the
// rest of the call and return the total. They need nothing more from Sonde.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "target/memory.h"
#include "target/registers.h"

namespace sonde {

// Whether a halt can change the result of the call. What /proc tells of the thread is enough.
bool is_fragile_call(ProcessId process, const ThreadRegisters& thread);

// The registers that the program would have, for a thread that waits in the rest of a call.
// Otherwise `registers` themselves.
Registers without_continuation(const Memory& memory, const Registers& registers);

// It serves one program image.
class InterruptedCalls {
 public:
  explicit InterruptedCalls(ProcessId process) : process_(process) {}

  // The registers with which the halted thread must go on, unless its own will do. If a signal's
  // handler runs first, the call ends as that signal alone would have ended it.
  std::optional<ThreadRegisters> finish(const ThreadRegisters& halted);

 private:
  struct Call;

  std::optional<ThreadRegisters> finish_transfer(Call& call);
  std::optional<ThreadRegisters> finish_wait(Call& call);
  std::optional<ThreadRegisters> enter_continuation(Call& call);
  bool is_retried_by_python(const Registers& registers);
  Address continuation();

  ProcessId process_;
  std::optional<ProcessMemory> memory_;
  Address continuation_ = 0;
  std::map<std::pair<Address, Address>, bool> retried_;  // by pc and sp
};

}  // namespace sonde
