// In code that `sonde cc` has compiled, each statement starts with a pad: a no-op that a breakpoint
// turns into a call that parks the kernel thread. These keep pads out of sight of run control.
#pragma once

#include <optional>

#include "inferior/inferior.h"

namespace sonde {

// The pad that a frame with this `Registers::code_address` has stopped in, or just past.
std::optional<Address> pad_stopped_at(Inferior& inferior, Address code_address);
// Where a kernel thread goes on, given the address that its pad's call would return to.
Address past_pad(Inferior& inferior, Address return_address);
// If there is a pad at `pc`, puts the thread just past it with the stack pointer `sp`, so that an
// armed pad doesn't stop it a second time on the same line. Returns false if there is none.
bool skip_pad(Inferior& inferior, ThreadId thread, Address pc, Address sp);
// Makes the kernel thread that runs on this host thread give up the CPU, so that its scheduler sees
// the debugger's order. Returns false if it stands where it can't.
bool park_running_thread(Inferior& inferior, ThreadId host);

}  // namespace sonde
