// The C++ side of context.S.
#pragma once

#include <cstdint>

#include "debug_abi.h"
#include "module_abi.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

class Block;

// What compiled code and the shared hooks read to pass over an access.
struct Lockstep {
  struct Range {
    std::uint64_t start, size;
  };

  module_abi::LockstepFilter filter;
  Range variables, dynamic;  // this host thread's shared memory
};

// What context.S needs to go from one thread of a ring to the next (ring.cpp).
struct Ring {
  static constexpr std::uint64_t yield = 1;

  struct Member {
    abi::KernelThread* shown;
    abi::Dim3 index;
    int thread;
  };

  // Where threads may go, as the first to get there has set it; 0 until then, and outside a ring.
  Place barrier;
  std::uint64_t access;  // in this round; or `yield`
  std::uint32_t may_finish;

  const Member* running;
  const Member* last;
  Member* held_end;  // of the list of those that are held in this round
  int* current;
  const abi::Order* order;
  std::uint64_t* ticks;  // of each thread; null unless the launch is recorded
};

// A switch that C++ has decided on and context.S makes, so that a parked thread has no frames of
// the scheduler's to return through.
struct Switch {
  abi::Context* save;
  const abi::Context* load;
};

// The registers of the code that entered a hook.
struct Registers {
  std::uint64_t flags;
  std::uint64_t rax, rdx, rcx, rbx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15;
  std::uint64_t return_address;
};

// Those that tell where a thread waits before a shared or volatile access.
struct HeldRegisters {
  std::uint64_t rbx, rbp, return_address;
};

// Those that the check hook saves.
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
extern __thread sonde_cpu::Ring sonde_cpu_ring __attribute__((tls_model("initial-exec")));

void sonde_cpu_switch(sonde_cpu::abi::Context* save, const sonde_cpu::abi::Context* load);
void sonde_cpu_fiber_entry();
void sonde_cpu_yield_entry();
}

namespace sonde_cpu {

// Makes a context that calls `function(argument)` on a new stack.
inline void prepare_fiber(abi::Context& context, char* top, void (*function)(void*),
                          void* argument) {
  context.rip = reinterpret_cast<std::uint64_t>(&sonde_cpu_fiber_entry);
  context.rsp = reinterpret_cast<std::uint64_t>(top);
  context.r12 = reinterpret_cast<std::uint64_t>(function);
  context.r13 = reinterpret_cast<std::uint64_t>(argument);
}

}  // namespace sonde_cpu
