#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include <cstring>

#include "target/arch/arch.h"

namespace sonde::arch {

// Of the one-byte instructions that compilers emit, the others can safely run twice.
bool has_taken_trap(const Memory& memory, const Registers& registers, std::uint8_t original) {
  using namespace x86_64;
  constexpr std::array by_encoding = {rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi};
  constexpr std::uint8_t push = 0x50;
  constexpr std::uint8_t pop = 0x58;
  constexpr std::uint8_t leave = 0xc9;
  constexpr std::uint8_t ret = 0xc3;
  const auto holds = [&](Address slot, Register which) {
    return memory.try_read<std::uint64_t>(slot) == registers.values.at(which);
  };
  const Register operand = by_encoding.at(original & 7U);
  const Address popped = registers.sp() - sizeof(Address);
  if ((original & ~7U) == push) return !holds(registers.sp(), operand);
  if ((original & ~7U) == pop) return !holds(popped, operand);
  if (original == leave) return !holds(popped, rbp);
  // What follows a return is other code, and the thread may be at a breakpoint there.
  return original != ret || memory.try_read<std::uint8_t>(registers.pc()) != trap_instruction;
}

void clear_watchpoints(ThreadId thread) {
  constexpr std::size_t control = offsetof(user, u_debugreg) + 7 * sizeof(long);
  if (ptrace(PTRACE_PEEKUSER, thread, control, nullptr) != 0)
    ptrace(PTRACE_POKEUSER, thread, control, nullptr);
}

std::vector<std::string> call_clobbered_register_names() {
  std::vector<std::string> names = {"eflags"};
  for (std::size_t i = 0; i < vector_register_count; ++i) names.push_back(fmt::format("xmm{}", i));
  return names;
}

void restore_call_clobbered_registers(ThreadId thread, std::span<const std::uint64_t> values) {
  user_fpregs_struct vectors{};
  if (values.size_bytes() != sizeof vectors.xmm_space + 2 * sizeof values[0] ||
      ptrace(PTRACE_GETFPREGS, thread, nullptr, &vectors) != 0) {
    return;
  }
  ptrace(PTRACE_POKEUSER, thread, offsetof(user_regs_struct, eflags), values[0]);
  std::memcpy(&vectors.xmm_space, &values[2], sizeof vectors.xmm_space);
  ptrace(PTRACE_SETFPREGS, thread, nullptr, &vectors);
}

}  // namespace sonde::arch
