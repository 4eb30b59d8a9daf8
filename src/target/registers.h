#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/ids.h"

namespace sonde {

// x86-64's general registers, numbered as DWARF numbers them.
// clang-format off
enum Register : std::size_t {
  rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip, register_count
};
inline constexpr std::array<std::string_view, register_count> register_names = {
  "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
  "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
// clang-format on

// A function may use this much stack below rsp without moving it.
inline constexpr Address red_zone = 128;

// The registers as one frame sees them.
struct Registers {
  std::array<std::uint64_t, register_count> values{};
  // Where an inner frame saved each; 0 if the thread's own register still holds it.
  std::array<Address, register_count> saved_at{};
  std::uint32_t known = 0;
  // The pc is that of an instruction not yet run. Otherwise it is a return address.
  bool interrupted = true;
  // An FXSAVE image that stands in for the thread's own vector registers, or 0.
  Address vector_image = 0;

  [[nodiscard]] bool has(std::size_t which) const { return ((known >> which) & 1U) != 0; }
  void set(std::size_t which, std::uint64_t value, Address slot = 0) {
    values[which] = value;
    saved_at[which] = slot;
    known |= 1U << which;
  }
  [[nodiscard]] Address pc() const { return values[rip]; }
  [[nodiscard]] Address sp() const { return values[rsp]; }
  // An address inside the instruction that the frame is executing.
  [[nodiscard]] Address code_address() const { return interrupted ? pc() : pc() - 1; }
};

}  // namespace sonde
