// What PTX keeps for a kernel thread besides its registers.
#pragma once

#include <cstdint>
#include <deque>

#include "debug_abi.h"
#include "sonde_cpu/async_copies.h"

namespace sonde_cpu::ptx {

struct ThreadState {
  struct Copy {
    PendingCopy data;
    std::int64_t group;
  };

  bool carry = false;
  std::deque<Copy> copies;
  std::int64_t open_group = 0;
  PendingCopy taken{};
  void* meeting = nullptr;  // what it brings to an instruction of the whole warp
};

// Of the running block's thread with this linear index, or of the running thread.
ThreadState& state_of(int thread);
ThreadState& own_state();

// Ends the launch, or the process if no kernel is running.
[[noreturn]] void fail(cudaError_t error, const char* description, Place place);

}  // namespace sonde_cpu::ptx
