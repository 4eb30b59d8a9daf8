// The constants that arch.h promises, for x86-64 and the System V ABI.
#pragma once

#include <elf.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/ids.h"

namespace sonde::arch {

// Only the files of this folder name these.
namespace x86_64 {
// clang-format off
enum Register : std::size_t {
  rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip
};
// clang-format on
}  // namespace x86_64

inline constexpr std::string_view name = "x86-64";
inline constexpr unsigned elf_machine = EM_X86_64;
// The relocation that fills a slot of the global offset table with a variable's address.
inline constexpr unsigned global_data_relocation = R_X86_64_GLOB_DAT;
// Those for a thread-local variable: its block's number, or its distance from the thread pointer.
inline constexpr unsigned thread_block_relocation = R_X86_64_DTPMOD64;
inline constexpr unsigned thread_offset_relocation = R_X86_64_TPOFF64;

// The general registers, numbered as DWARF numbers them, under the names that gdb gives them.
inline constexpr auto register_names =
    std::to_array<std::string_view>({"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                     "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip"});
inline constexpr std::size_t register_count = register_names.size();
inline constexpr std::size_t pc_register = x86_64::rip;
inline constexpr std::size_t sp_register = x86_64::rsp;
inline constexpr std::size_t frame_register = x86_64::rbp;
inline constexpr std::size_t result_register = x86_64::rax;
inline constexpr auto callee_saved_registers = std::to_array<std::size_t>(
    {x86_64::rbx, x86_64::rbp, x86_64::r12, x86_64::r13, x86_64::r14, x86_64::r15});
inline constexpr auto argument_registers = std::to_array<std::size_t>(
    {x86_64::rdi, x86_64::rsi, x86_64::rdx, x86_64::rcx, x86_64::r8, x86_64::r9});
inline constexpr auto system_call_registers = std::to_array<std::size_t>(
    {x86_64::rdi, x86_64::rsi, x86_64::rdx, x86_64::r10, x86_64::r8, x86_64::r9});
// A result that is returned in memory has its address passed as if it were the first argument.
inline constexpr bool passes_result_address_first = true;
// The order in which the CPU device saves the registers of a parked kernel thread.
inline constexpr auto fiber_registers =
    std::to_array<std::size_t>({x86_64::rip, x86_64::rsp, x86_64::rbp, x86_64::rbx, x86_64::r12,
                                x86_64::r13, x86_64::r14, x86_64::r15});

// gdb's names for the thread's pthread_t, and for the number of the system call that it is in.
inline constexpr std::string_view thread_pointer_name = "fs_base";
inline constexpr std::string_view system_call_name = "orig_rax";
inline constexpr std::size_t vector_register_count = 16;

// A function may use this much stack below the stack pointer without moving it.
inline constexpr Address red_zone = 128;
inline constexpr Address stack_alignment = 16;
// From the frame register to the CFA, in a function that keeps a frame pointer.
inline constexpr Address frame_record_size = 16;

inline constexpr std::uint8_t trap_instruction = 0xcc;  // int3
// How far past a trap instruction the pc stands once the trap has been taken.
inline constexpr Address pc_past_trap = 1;
inline constexpr Address system_call_length = 2;
inline constexpr std::size_t longest_instruction = 15;

}  // namespace sonde::arch
