// Everything that the debugger knows about the processor. A port adds a folder beside x86_64 that
// defines the same constants and functions. runtime/agent/arch does the same for the agent.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "target/memory.h"
#include "target/registers.h"

struct user_regs_struct;

namespace sonde::arch {

// Registers.

// From ptrace or from a core.
ThreadRegisters thread_registers(const user_regs_struct& registers);
// The registers that a signal handler's `ucontext_t` holds.
Registers registers_in_signal_context(const Memory& memory, Address context);

// What the kernel has left on the stack under a signal handler.
struct SignalFrame {
  siginfo_t info;
  std::optional<Address> page_fault;  // the thread's last fault, whatever the signal is
};
std::optional<SignalFrame> read_signal_frame(const Memory& memory, Address context);

// gdb's expression, without the `$`, for the low eight bytes of a vector register.
std::string vector_register_name(std::size_t number);
// Where `Registers::vector_image` holds those bytes.
Address vector_register_slot(Address image, std::size_t number);
// Whether this processor has registers that gdb fails to restore before version 14.
bool has_registers_unknown_to_old_gdb();
// gdb's expressions, without the `$`, for the registers that hold a returned value, one for each
// eight bytes of it.
std::vector<std::string> result_register_names(const std::vector<bool>& in_vector_register);

// Calls.

// Whether the instruction before `address` is a call.
bool follows_a_call(const Memory& memory, Address address);
// Whether the one instruction between the two states was a call.
bool has_just_called(const Memory& memory, const Registers& before, const Registers& after);
// Stores what a call from the thread's pc would. Returns the callee's stack pointer.
Address push_return_address(Memory& memory, const Registers& registers);
// The bytes of a direct call that lies at `from`.
std::string call_instruction(Address from, Address to);
// The global variable whose value a trivial getter returns, or 0.
Address variable_returned_by(const Memory& memory, Address getter);

// Code that Sonde runs in the program.

// Stores below `sp` what the agent's trampoline and the loader need in order to resume the thread
// by themselves, should Sonde be killed. Returns the stack pointer to start them with.
Address store_return_path(Memory& memory, const ThreadRegisters& before, Address sp);
// Position-independent code that loads and starts the agent, keeps every register, and ends in a
// trap. `data` is the address of its `LoaderData`.
std::string loader_code(Address data);
std::size_t loader_trap_offset();

// Disassembly.

struct DecodedInstruction {
  Address address = 0;
  std::string bytes;  // in hex, with spaces
  std::string text;
};
// At most `limit` instructions, or with 0 all of them.
std::vector<DecodedInstruction> decode(const std::string& bytes, Address address,
                                       std::size_t limit);

}  // namespace sonde::arch
