// The part of the architecture layer that is needed at compile time. Include arch/arch.h instead.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>

namespace sonde::agent::arch {

// The symbol version of glibc's first release for this processor.
inline constexpr const char* oldest_glibc_version = "GLIBC_2.2.5";
inline constexpr std::string_view loader_name = "ld-linux-x86-64.so.2";

// Whether a relocation of this type fills a slot through which a function is called.
constexpr bool is_function_slot(std::uint64_t relocation_type) {
  return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

// Where a call keeps its return address, given the callee's canonical frame address.
constexpr std::uint64_t return_address_slot(std::uint64_t cfa) {
  return cfa - sizeof(void*);
}

}  // namespace sonde::agent::arch

// Defines a function `name` of two pointer arguments. It passes them to `chooser`, and jumps to the
// function that `chooser` returns, which therefore sees the return address of the original caller.
// clang-format off
#define SONDE_DEFINE_FORWARDER(name, chooser) \
  asm(".pushsection .text\n"                  \
      ".globl " #name "\n"                    \
      ".type " #name ", @function\n"          \
      #name ":\n"                             \
      ".cfi_startproc\n"                      \
      "endbr64\n"                             \
      "sub $24, %rsp\n"                       \
      ".cfi_adjust_cfa_offset 24\n"           \
      "mov %rdi, (%rsp)\n"                    \
      "mov %rsi, 8(%rsp)\n"                   \
      "call " #chooser "\n"                   \
      "mov (%rsp), %rdi\n"                    \
      "mov 8(%rsp), %rsi\n"                   \
      "add $24, %rsp\n"                       \
      ".cfi_adjust_cfa_offset -24\n"          \
      "jmp *%rax\n"                           \
      ".cfi_endproc\n"                        \
      ".size " #name ", . - " #name "\n"      \
      ".popsection\n")
// clang-format on
