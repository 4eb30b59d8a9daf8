// A detour decides a breakpoint's condition inside the program.
//
// The first instructions at the site are replaced by a jump to a stub. The stub saves the registers
// that it uses, and computes the condition. Unless that is 0, it calls a return instruction on
// which the debugger has a breakpoint, the *bell*. It then restores the registers, runs a copy of
// the displaced instructions and jumps back. So with no debugger the program still computes the
// same.
//
// Stubs lie in the padding of a module's last page of code, from its end downwards, and are never
// overwritten. Each ends in a description of itself, by which any unwinder of ours sees through it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/cpu/debug_abi.h"
#include "target/memory.h"
#include "target/registers.h"

namespace sonde::arch {

using ConditionSteps = std::vector<sonde_cpu::abi::Step>;

struct CodeRange {
  Address address = 0;
  std::string bytes;
};

// The instructions that make way for the jump.
struct Displaced {
  CodeRange code;
  bool is_one_instruction = false;
  bool has_frame_pointer = false;
  std::vector<std::size_t> relative_fields;  // the offsets of displacements from the pc
  std::size_t straight_size = 0;             // without the branch that may come last
  std::string branch_opcode;                 // that branch's long form
  Address branch_target = 0;
  // Each reads, at the site, memory that a displaced instruction will read. If one can't, the
  // instruction is left to fault in its own place.
  std::vector<ConditionSteps> probes;
};

// `function` is all the code of the function around the site. Nothing if other code may jump among
// the instructions, or if one of them could fault or behave differently in another place.
std::optional<Displaced> displace(const std::vector<CodeRange>& function, Address site,
                                  bool has_frame_pointer);
// The first return instruction of the code, or 0.
Address first_return(const CodeRange& code);

// A stub's description of itself. The numbers are offsets from its start.
struct Stub {
  static constexpr std::uint64_t signature = 0x31'72'75'6f'74'65'64'00;  // "\0detour1"

  Address site = 0;
  Address start = 0;
  std::uint16_t saved = 0;  // from here to `copy`, the general registers are on the stack
  std::uint16_t body = 0;   // from here to `restore`, a thread can be moved to `restore`
  std::uint16_t rung = 0;   // where the bell returns to
  std::uint16_t restore = 0;
  std::uint16_t copy = 0;  // of the displaced instructions
  std::uint16_t back = 0;  // the jump back
  std::uint16_t displaced_size = 0;
  std::uint16_t saved_count = 0;
  std::uint64_t ending = signature;

  [[nodiscard]] bool contains(Address pc) const { return pc >= start && pc <= start + back; }
  // The place in the program's own code that `pc` stands for.
  [[nodiscard]] Address in_program(Address pc) const {
    if (pc <= start + copy) return site;
    return pc == start + back ? site + displaced_size : site + (pc - start - copy);
  }
};

struct Detour {
  Stub stub;
  std::string code;  // from `stub.start`, with the description
  std::string jump;  // for the site
};

// A stub that ends at `end`, and rings if any of the conditions holds or can't be computed. Nothing
// if one needs more than the thread's registers and memory.
std::optional<Detour> make_detour(const Displaced& displaced,
                                  const std::vector<ConditionSteps>& conditions, Address bell,
                                  Address end);
// Whether its stub makes a system call, which it does to read memory outside the frame.
bool reads_by_system_call(const Displaced& displaced,
                          const std::vector<ConditionSteps>& conditions);

std::optional<Stub> stub_ending_at(const Memory& memory, Address end);
// The registers as the program's own code would have them, if the thread is in one of the stubs
// below `end`.
std::optional<Registers> registers_outside_stub(const Memory& memory, Address end,
                                                const Registers& registers);

}  // namespace sonde::arch
