#include <array>

#include "target/arch/arch.h"

namespace sonde::arch {

// Makes a system call, and returns to the program from the `CallFrame` on the stack. A system call
// overwrites rcx and r11 anyway. These are bytes because an assembler may choose longer jumps.
std::string continuation_code() {
  static constexpr auto code = std::to_array<std::uint8_t>({
      0x0f, 0x05,        //     syscall
      0x5f, 0x5e, 0x5a,  //     pop rdi; pop rsi; pop rdx
      0x41, 0x5a,        //     pop r10
      0x41, 0x5b,        //     pop r11: the bytes that were done before
      0x59,              //     pop rcx
      0x4d, 0x85, 0xdb,  //     test r11, r11
      0x74, 0x0a,        //     jz 2f
      0x48, 0x85, 0xc0,  //     test rax, rax
      0x79, 0x02,        //     jns 1f
      0x31, 0xc0,        //     xor eax, eax: after some bytes, an error is a short count
      0x4c, 0x01, 0xd8,  // 1:  add rax, r11
      0x5c,              // 2:  pop rsp
      0xff, 0xe1,        //     jmp rcx
  });
  static_assert(code.size() <= continuation_room);
  return {code.begin(), code.end()};
}

bool is_leaving_system_call(const ThreadRegisters& thread) {
  return thread.system_call >= 0 && thread.general.values[x86_64::rcx] == thread.general.pc();
}

void place_after_system_call(Registers& registers, Address pc) {
  registers.set(pc_register, pc);
  registers.set(x86_64::rcx, pc);
}

}  // namespace sonde::arch
