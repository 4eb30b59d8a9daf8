#pragma once

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>

#include "base/ids.h"
#include "target/arch/x86_64/definitions.h"

namespace sonde {

// The general registers as one frame sees them, by DWARF's numbers.
struct Registers {
  std::array<std::uint64_t, arch::register_count> values{};
  // Where an inner frame saved each; 0 if the thread's own register still holds it.
  std::array<Address, arch::register_count> saved_at{};
  std::uint64_t known = 0;
  // The pc is that of an instruction not yet run. Otherwise it is a return address.
  bool interrupted = true;
  // Saved vector registers that stand in for the thread's own, or 0.
  Address vector_image = 0;

  [[nodiscard]] bool has(std::size_t which) const { return ((known >> which) & 1U) != 0; }
  void set(std::size_t which, std::uint64_t value, Address slot = 0) {
    values[which] = value;
    saved_at[which] = slot;
    known |= std::uint64_t{1} << which;
  }
  [[nodiscard]] Address pc() const { return values[arch::pc_register]; }
  [[nodiscard]] Address sp() const { return values[arch::sp_register]; }
  // An address inside the instruction that the frame is executing.
  [[nodiscard]] Address code_address() const { return interrupted ? pc() : pc() - 1; }
  // At a function's first instruction.
  [[nodiscard]] std::uint64_t argument(std::size_t index) const {
    return values[arch::argument_registers.at(index)];
  }
};

// The state of a halted thread.
struct ThreadRegisters {
  // The kernel's private error numbers for a system call that it will restart.
  static constexpr std::int64_t first_restart_code = 512;
  static constexpr std::int64_t restart_block_code = 516;

  Registers general;
  Address thread_pointer = 0;     // its pthread_t; 0 if unknown
  std::int64_t system_call = -1;  // the one that it is in

  [[nodiscard]] std::uint64_t system_call_argument(std::size_t index) const {
    return general.values[arch::system_call_registers.at(index)];
  }
  [[nodiscard]] std::int64_t system_call_error() const {
    return system_call >= 0 ? -static_cast<std::int64_t>(general.values[arch::result_register]) : 0;
  }
  [[nodiscard]] bool restarts_system_call() const {
    return system_call_error() >= first_restart_code && system_call_error() <= restart_block_code;
  }
  // Whether the halt found it waiting in a system call.
  [[nodiscard]] bool is_blocked() const {
    return restarts_system_call() || system_call_error() == EINTR;
  }
};

using RegistersByThread = std::map<ThreadId, ThreadRegisters>;

}  // namespace sonde
