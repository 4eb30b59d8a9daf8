// cp.async and mbarrier, on which inline PTX and libcu++'s pipelines are built.
#pragma once

#include "ptx.h"

extern "C" {
// A thread's asynchronous copies, in groups. `take` gives those that are not in the latest `kept`
// groups, oldest first, and then null. With -1 it gives the ones in no group too.
// Other threads may run during `add`.
void sonde_cpu_add_copy(const sonde_cpu::ptx::PendingCopy* copy) noexcept;
void sonde_cpu_commit_copies() noexcept;
const sonde_cpu::ptx::PendingCopy* sonde_cpu_take_copy(int kept) noexcept;
}

namespace sonde_cpu {

// The copy arrives as late as it may: at the wait. Until then the destination holds NaNs, so a
// missing wait shows in the result.
inline void start_copy(void* to, const void* from, unsigned int size, unsigned int read) {
  // On the stack: a recording would take a write to the runtime's heap for the kernel's own.
  ptx::PendingCopy copy = {to, size, {}};
  if (read > 0) __builtin_memcpy(copy.bytes, from, read < size ? read : size);
  sonde_cpu_add_copy(&copy);
  __builtin_memset(to, 0xff, size);
}

inline void finish_copies(int kept_groups) {
  while (const ptx::PendingCopy* copy = sonde_cpu_take_copy(kept_groups))
    __builtin_memcpy(copy->to, copy->bytes, copy->size);
}

// PTX's mbarrier, and the heart of cuda::barrier. A state has the phase's parity in its top bit,
// the expected arrivals from bit 32, and those still pending below.
struct PhaseBarrier {
  ptx::Bits state;

  static unsigned int pending(ptx::Bits of) { return static_cast<unsigned int>(of); }

  void start(unsigned int count) { state = ptx::Bits{count} << 32 | count; }

  // Returns the state before. A thread that drops is not expected in later phases. The last to
  // arrive calls `completion`, if there is one.
  template <class... Completion>
  ptx::Bits arrive(unsigned int count, bool drops = false, SONDE_CPU_HERE,
                   Completion&... completion) {
    sonde_cpu_fence();
    const ptx::Bits change = count + (drops ? ptx::Bits{count} << 32 : 0);
    const ptx::Bits before = __atomic_fetch_sub(&state, change, __ATOMIC_SEQ_CST);
    if (pending(before) < count)
      sonde_cpu_trap("a barrier's arrive, with more arrivals than it expects,", sonde_cpu_place);
    if (pending(before) == count) {
      const ptx::Bits expected = (before - change) << 1 >> 33;
      sonde_cpu_fence();
      const int calls[] = {0, (completion(), sonde_cpu_fence(), 0)...};
      (void)calls;
      __atomic_fetch_add(&state, (1ULL << 63) + expected, __ATOMIC_SEQ_CST);
    }
    return before;
  }

  bool has_passed(ptx::Bits parity) {
    if (__atomic_fetch_add(&state, 0, __ATOMIC_SEQ_CST) >> 63 == parity) {
      sonde_cpu_poll();
      return false;
    }
    sonde_cpu_fence();
    return true;
  }
};

}  // namespace sonde_cpu
