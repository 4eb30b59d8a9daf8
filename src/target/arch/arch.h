// Everything that the debugger knows about the processor. A port adds a folder beside x86_64 that
// defines the same constants and functions. runtime/agent/arch does the same for the agent.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "target/memory.h"
#include "target/registers.h"

struct user_regs_struct;

namespace sonde::arch {

// Registers.

// From ptrace or from a core.
ThreadRegisters thread_registers(const user_regs_struct& registers);
// The reverse. What `ThreadRegisters` lacks is left as it is.
void store_registers(const ThreadRegisters& thread, user_regs_struct& registers);
// The registers that a signal handler's `ucontext_t` holds.
Registers registers_in_signal_context(const Memory& memory, Address context);

// What the kernel has left on the stack under a signal handler.
struct SignalFrame {
  siginfo_t info;
  std::optional<Address> page_fault;  // the thread's last fault, whatever the signal is
};
std::optional<SignalFrame> read_signal_frame(const Memory& memory, Address context);
// For a thread in a signal handler whose frames can't be unwound: its registers as the innermost
// handler would return with them. Nothing if no signal frame lies near the top of its stack.
std::optional<Registers> registers_after_handler(const Memory& memory, Address sp);

// A module's block of thread-local variables. Nothing if the thread has not used it yet.
std::optional<Address> thread_block(const Memory& memory, Address thread_pointer,
                                    std::uint64_t number);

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

// Interrupted system calls.

// What the continuation takes from the top of the stack.
struct CallFrame {
  std::array<std::uint64_t, 4> arguments{};  // the first ones, as the program gave them
  std::uint64_t done = 0;                    // bytes, which are added to the result
  Address pc = 0;
  Address sp = 0;
};
inline constexpr Address continuation_room = 32;
// Instructions that fit that room, make a system call, and then return to the program.
std::string continuation_code();
// Whether the thread has been halted between a system call and the next instruction.
bool is_leaving_system_call(const ThreadRegisters& thread);
void place_after_system_call(Registers& registers, Address pc);

// What a tracer has left behind.

// For a thread that stands just past a trap, under which lies `original`: whether it got there by
// taking the trap, and not by executing an instruction as short as that.
bool has_taken_trap(const Memory& memory, const Registers& registers, std::uint8_t original);
// The rest need the thread to be held by this process's ptrace.
void clear_watchpoints(ThreadId thread);
// What a called function may change besides the general registers, under gdb's names.
std::vector<std::string> call_clobbered_register_names();
// `values` has each of those as two words, of which the low one comes first.
void restore_call_clobbered_registers(ThreadId thread, std::span<const std::uint64_t> values);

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
