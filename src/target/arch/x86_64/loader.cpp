#include <string_view>

#include "target/arch/arch.h"

// Like the agent's trampoline, it keeps every register. Its data lies after its code.
asm(R"(
    .intel_syntax noprefix
    .pushsection .rodata
    .globl sonde_loader_start, sonde_loader_trap, sonde_loader_end
sonde_loader_start:
    pushfq
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11
    push \register
    .endr
    mov rbp, rsp
    cld
    mov eax, 0xd
    xor ecx, ecx
    cpuid
    sub rsp, rbx
    and rsp, -64
    lea rdi, [rsp + 512]
    mov ecx, 8
    xor eax, eax
    rep stosq
    mov eax, 0xff
    xor edx, edx
    xsave64 [rsp]
    emms

    mov rbx, [rip + 3f]         # the LoaderData
    call [rbx + 24]             # __errno_location
    push rax
    push [rax]
    lea rdi, [rbx + 72]
    mov esi, 0x102              # RTLD_NOW | RTLD_GLOBAL
    call [rbx]                  # dlopen
    test rax, rax
    jz 1f
    mov rdi, rax
    lea rsi, [rbx + 40]
    call [rbx + 8]              # dlsym
    test rax, rax
    jz 1f
    lea rdi, [rbx + 1096]
    call rax
1:  call [rbx + 16]             # dlerror
    mov [rbx + 32], rax
    pop rcx
    pop rax
    mov [rax], ecx

    mov eax, 0xff
    xor edx, edx
    xrstor64 [rsp]
    mov rsp, rbp
    .irp register, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    pop \register
    .endr
    popfq
sonde_loader_trap:
    int3
    pop rax
    pop rsp
    ret 128
3:
sonde_loader_end:
    .popsection
    .att_syntax
)");

extern "C" const char sonde_loader_start[];  // NOLINT(*avoid-c-arrays)
extern "C" const char sonde_loader_trap[];   // NOLINT(*avoid-c-arrays)
extern "C" const char sonde_loader_end[];    // NOLINT(*avoid-c-arrays)

namespace sonde::arch {

std::string loader_code(Address data) {
  std::string code(sonde_loader_start, sonde_loader_end);
  return code.append(reinterpret_cast<const char*>(&data), sizeof data);
}

std::size_t loader_trap_offset() {
  return std::string_view(sonde_loader_start, sonde_loader_trap).size();
}

}  // namespace sonde::arch
