// PTX's barriers for part of a block. They count whole warps, and a warp may arrive without
// waiting.
#include <bit>

#include "engine/block.h"
#include "engine/text.h"
#include "sonde_cpu/ptx.h"

namespace sonde_cpu {

std::uint32_t Block::named_barrier(unsigned int id, int count, bool waits, bool vote, Place place) {
  const int width = 1 << warp_shift_;
  if (id >= named_barriers_.size() || count % width != 0) {
    fault({cudaErrorIllegalInstruction,
           format("barrier %u for %d threads: a block has barriers 0 to 15, and each counts whole "
                  "warps",
                  id, count),
           place, Check::barrier});
  }
  if (waits && (count == 0 || (id == 0 && count >= size_)))
    return block_barrier(vote, place) & 0xffff;

  // A lane must not arrive twice before its neighbours have arrived once.
  const Lanes lanes = meet_warp({WarpOperation::ballot, ~Lanes{0}, 1, 0, nullptr}, place);
  const int thread = view_.current;
  NamedBarrier& barrier = named_barriers_.at(id);
  barrier.members.push_back(thread);
  barrier.votes += vote ? 1 : 0;
  // The first lane stands for those that have returned.
  barrier.arrived += (lanes & -lanes) == lane_bit(thread) ? width - std::popcount(lanes) + 1 : 1;
  if (waits) barrier.waiters.push_back(thread);
  if (barrier.arrived < count) return waits ? static_cast<std::uint32_t>(wait_named(place)) : 0;

  const NamedBarrier met = std::exchange(barrier, {});
  if (checker_) checker_->order_threads(met.members);
  for (const int waiter : met.waiters) {
    threads_[waiter].result = met.votes;
    if (waiter != thread) wake(waiter);
  }
  return met.votes;
}

}  // namespace sonde_cpu

unsigned int sonde_cpu_named_barrier(unsigned int id, unsigned int count, bool waits, bool vote,
                                     sonde_cpu::Place place) noexcept {
  if (sonde_cpu_running == nullptr) return vote ? 1 : 0;
  return sonde_cpu_running->named_barrier(id, static_cast<int>(count), waits, vote, place);
}
