#include <cpuid.h>
#include <fmt/format.h>
#include <sys/user.h>
#include <ucontext.h>

#include "target/arch/arch.h"

namespace sonde::arch {

ThreadRegisters thread_registers(const user_regs_struct& r) {
  const std::array<std::uint64_t, register_count> values = {
      r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
      r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
  ThreadRegisters thread{.thread_pointer = r.fs_base,
                         .system_call = static_cast<std::int64_t>(r.orig_rax)};
  for (std::size_t which = 0; which < register_count; ++which)
    thread.general.set(which, values.at(which));
  return thread;
}

void store_registers(const ThreadRegisters& thread, user_regs_struct& r) {
  const std::array places = {&r.rax, &r.rdx, &r.rcx, &r.rbx, &r.rsi, &r.rdi, &r.rbp, &r.rsp, &r.r8,
                             &r.r9,  &r.r10, &r.r11, &r.r12, &r.r13, &r.r14, &r.r15, &r.rip};
  for (std::size_t which = 0; which < register_count; ++which) {
    if (thread.general.has(which)) *places.at(which) = thread.general.values.at(which);
  }
  r.orig_rax = static_cast<std::uint64_t>(thread.system_call);
}

Registers registers_in_signal_context(const Memory& memory, Address context) {
  constexpr std::array<int, register_count> order = {
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  const Address start = context + offsetof(ucontext_t, uc_mcontext);
  Registers registers;
  const auto machine = memory.try_read<mcontext_t>(start);
  if (!machine) return registers;
  for (std::size_t which = 0; which < register_count; ++which) {
    registers.set(which, machine->gregs[order[which]], start + order[which] * sizeof(greg_t));
  }
  registers.vector_image = reinterpret_cast<Address>(machine->fpregs);
  return registers;
}

std::optional<SignalFrame> read_signal_frame(const Memory& memory, Address context) {
  // The kernel's ucontext is shorter than libc's, and the siginfo_t follows it.
  constexpr Address kernel_context_size = 304;
  constexpr greg_t page_fault_trap = 14;
  const auto machine = memory.try_read<mcontext_t>(context + offsetof(ucontext_t, uc_mcontext));
  const auto info = memory.try_read<siginfo_t>(context + kernel_context_size);
  if (!machine || !info) return std::nullopt;
  SignalFrame frame{*info};
  if (machine->gregs[REG_TRAPNO] == page_fault_trap) frame.page_fault = machine->gregs[REG_CR2];
  return frame;
}

// A frame starts with the address of libc's call of rt_sigreturn. So does the end of a sigaction,
// but only a frame goes on to point at the vector registers that lie just above it.
std::optional<Registers> registers_after_handler(const Memory& memory, Address sp) {
  constexpr Address deepest_handler = 64 * 1024;
  constexpr Address largest_frame = 1024;
  constexpr std::array<std::uint8_t, 9> calls_sigreturn = {0x48, 0xc7, 0xc0, 0x0f, 0,
                                                           0,    0,    0x0f, 0x05};
  for (Address slot = sp & ~Address{7}; slot < sp + deepest_handler; slot += sizeof slot) {
    const Address context = slot + sizeof slot;
    const auto machine = memory.try_read<mcontext_t>(context + offsetof(ucontext_t, uc_mcontext));
    if (!machine) break;
    if (reinterpret_cast<Address>(machine->fpregs) - context > largest_frame) continue;
    const auto restorer = memory.read<Address>(slot);
    if (memory.try_read<std::array<std::uint8_t, 9>>(restorer) != calls_sigreturn) continue;
    Registers registers;
    registers.set(pc_register, restorer);
    registers.set(sp_register, context);
    return registers;
  }
  return std::nullopt;
}

// glibc's dynamic thread vector has two words for each block, and its length before its start.
std::optional<Address> thread_block(const Memory& memory, Address thread_pointer,
                                    std::uint64_t number) {
  constexpr Address entry_size = 16;
  const auto vector = memory.read<Address>(thread_pointer + sizeof(Address));
  if (number > memory.read<std::uint64_t>(vector - entry_size)) return std::nullopt;
  const auto block = memory.read<Address>(vector + number * entry_size);
  return block != 0 && block != ~Address{0} ? std::optional(block) : std::nullopt;
}

std::string vector_register_name(std::size_t number) {
  return fmt::format("xmm{}.v2_int64[0]", number);
}

Address vector_register_slot(Address image, std::size_t number) {
  constexpr Address first_in_fxsave_image = 160;
  return image + first_in_fxsave_image + 16 * number;
}

// AMX's tiles.
bool has_registers_unknown_to_old_gdb() {
  static const bool has_amx = [] {
    std::array<unsigned, 4> words{};
    return __get_cpuid_count(7, 0, words.data(), &words[1], &words[2], &words[3]) != 0 &&
           (words[3] & (1U << 24U)) != 0;
  }();
  return has_amx;
}

std::vector<std::string> result_register_names(const std::vector<bool>& in_vector_register) {
  std::vector<std::string> names;
  std::size_t vectors = 0;
  for (const bool is_vector : in_vector_register) {
    const char* general = names.size() == vectors ? "rax" : "rdx";
    names.push_back(is_vector ? vector_register_name(vectors++) : general);
  }
  return names;
}

}  // namespace sonde::arch
