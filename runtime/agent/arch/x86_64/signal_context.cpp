#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/agent/arch/arch.h"

namespace sonde::agent::arch {
namespace {

constexpr std::uint8_t int3 = 0xcc;
constexpr greg_t trap_flag = 0x100;
// What follows the int3 of a trampoline: pop rax; pop rsp; ret 128.
constexpr std::array<std::uint8_t, 5> way_back = {0x58, 0x5c, 0xc2, 0x80, 0x00};

const std::uint8_t* next_instruction(const ucontext_t& context) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const std::uint8_t*>(context.uc_mcontext.gregs[REG_RIP]);
}

}  // namespace

std::uint64_t trap_address(const ucontext_t& context) {
  return context.uc_mcontext.gregs[REG_RIP] - 1;
}

bool is_trap_instruction(std::uint64_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return *reinterpret_cast<const volatile std::uint8_t*>(address) == int3;
}

bool is_long_trap(const ucontext_t& context) {
  const std::uint8_t* next = next_instruction(context);
  return next[-1] == 0x03 && next[-2] == 0xcd;  // int $3
}

void rewind_to_trap(ucontext_t& context) {
  --context.uc_mcontext.gregs[REG_RIP];
}

bool is_trampoline_trap(const ucontext_t& context) {
  return std::equal(way_back.begin(), way_back.end(), next_instruction(context));
}

bool is_single_stepping(const ucontext_t& context) {
  return (context.uc_mcontext.gregs[REG_EFL] & trap_flag) != 0;
}

// The call's number is lost, but libc loads it just before the call.
void restart_system_call(ucontext_t& context) {
  auto& registers = context.uc_mcontext.gregs;
  // The kernel leaves the return address in rcx.
  if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP]) return;
  const std::uint8_t* after = next_instruction(context);
  if (after[-7] == 0xb8 && after[-4] == 0 && after[-3] == 0) {
    registers[REG_RIP] -= 7;  // mov eax, NUMBER; syscall
  } else if (after[-4] == 0x31 && after[-3] == 0xc0) {
    registers[REG_RIP] -= 4;  // xor eax, eax; syscall
  }
}

}  // namespace sonde::agent::arch
