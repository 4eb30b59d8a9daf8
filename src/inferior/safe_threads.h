// Which threads of a halted process can be made to run code without a deadlock or a crash.
#pragma once

#include <optional>

#include "inferior/inferior.h"

namespace sonde {

std::optional<ThreadId> gil_holder(Inferior& inferior);
// Whether one thread is handing the GIL to another, so that for a moment none can run Python.
bool is_gil_changing_hands(Inferior& inferior);

// False in the allocator, the loader or a half-updated object, and while queueing for the GIL.
bool can_run_python(Inferior& inferior, ThreadId thread);
// Whether the thread is in the middle of a bytecode, with nothing but the interpreter and libc
// between it and its innermost Python frame.
bool is_busy_in_interpreter(Inferior& inferior, ThreadId thread);

// Whether the frame is in libc or an allocator, and so may hold a lock that dlopen or
// pthread_create needs.
bool may_hold_libc_lock(const MachineFrame& frame);
// Whether the thread can call such functions.
bool can_call_libc(Inferior& inferior, ThreadId thread);

}  // namespace sonde
