// The C++ side of context.S.
#pragma once

#include <cstdint>

#include "debug_abi.h"
#include "module_abi.h"

namespace sonde_cpu {

class Block;

// What `sonde_cpu_shared_hook` reads to pass over an access.
struct Lockstep {
  struct Range {
    std::uint64_t start, size;
  };

  Range variables, dynamic;  // this host thread's shared memory
  std::uint32_t free_group;  // the reads for which the running thread need not wait; or 0
};

// The registers of the code that entered a hook.
struct Registers {
  std::uint64_t flags;
  std::uint64_t rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15;
  std::uint64_t return_address;
};

// The fewer that the check hook saves.
struct CallRegisters {
  std::uint64_t rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbp, flags, rax, return_address;

  [[nodiscard]] const module_abi::Point& point() const {
    const std::uint64_t field = return_address + module_abi::check_tail_size - sizeof(std::int32_t);
    std::int32_t distance = 0;
    __builtin_memcpy(&distance, reinterpret_cast<const void*>(field), sizeof distance);
    return *reinterpret_cast<const module_abi::Point*>(field + distance);
  }
};

}  // namespace sonde_cpu

extern "C" {

// The block whose kernel thread is on this CPU; null in host code and in the scheduler.
extern __thread sonde_cpu::Block* sonde_cpu_running __attribute__((tls_model("initial-exec")));
extern __thread sonde_cpu::Lockstep sonde_cpu_lockstep __attribute__((tls_model("initial-exec")));

void sonde_cpu_switch(sonde_cpu::abi::Context* save, const sonde_cpu::abi::Context* load);
void sonde_cpu_jump(sonde_cpu::abi::Context* save, const sonde_cpu::abi::Context* load) noexcept;
void sonde_cpu_fiber_entry();
void sonde_cpu_yield_entry();
}
