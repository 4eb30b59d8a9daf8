// A program must outlive a Sonde that is killed, whatever traps that has left in it. src/guard
// takes most of them out. This is for those that a thread meets first.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace sonde::agent {

// For a SIGTRAP handler. Returns whether a debugger had left the trap; the thread can then go on.
bool pass_orphaned_trap(const siginfo_t& info, ucontext_t& context);
// Installs a handler that does that, in a program where the agent has no other.
void survive_orphaned_traps();
// The kernel resets SIGTRAP's handler when a thread that blocks it meets a breakpoint.
void mend_trap_handler();

}  // namespace sonde::agent
