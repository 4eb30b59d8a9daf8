// All that the agent and the launch recorder need to know about the processor. A port adds a folder
// beside x86_64 with a definitions.h, the functions below and the assembly entry points.
#pragma once

#include <ucontext.h>

#include <cstdint>

// It gives `oldest_glibc_version`, `loader_name`, `is_function_slot`, `return_address_slot` and
// SONDE_DEFINE_FORWARDER.
#ifdef __x86_64__
#include "runtime/agent/arch/x86_64/definitions.h"
#else
#error "The agent has no layer for this processor."
#endif

// Executes a trap instruction, which is at the function's own address, and returns.
extern "C" void sonde_marker();
// Saves every register, calls `sonde_run_job`, restores them, and traps at `sonde_trampoline_trap`.
extern "C" void sonde_trampoline();
extern "C" void sonde_trampoline_trap();

namespace sonde::agent::arch {

// In each function, `context` is a signal handler's.

// The address of the trap instruction that raised a SIGTRAP.
std::uint64_t trap_address(const ucontext_t& context);
bool is_trap_instruction(std::uint64_t address);
// Whether the trap is in a form that only the program's own code has.
bool is_long_trap(const ucontext_t& context);
// Makes the thread execute whatever is now at the trap's address.
void rewind_to_trap(ucontext_t& context);
// Whether the trap ends a trampoline, after which the thread finds its own way back.
bool is_trampoline_trap(const ucontext_t& context);
// Whether the program single-steps itself, and so expects the SIGTRAP.
bool is_single_stepping(const ucontext_t& context);
// If the signal has made a system call fail with EINTR, makes the thread repeat the call.
void restart_system_call(ucontext_t& context);

}  // namespace sonde::agent::arch
