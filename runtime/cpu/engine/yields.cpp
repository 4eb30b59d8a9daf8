// A kernel thread gives up the CPU without waiting for anything that the scheduler knows of: at a
// volatile access, in a loop that polls, or for the debugger.
#include <optional>

#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/handover.h"

namespace sonde_cpu {
namespace {

constexpr std::uint32_t polls_per_yield = 8;
constexpr int most_spins_past_site = 256;  // for each thread of the block

}  // namespace

Switch Block::requeue(const void* vector_registers) {
  states_[view_.current].vector_registers = reinterpret_cast<std::uint64_t>(vector_registers);
  sonde_cpu_running = nullptr;
  make_ready(view_.current);
  return next_switch();
}

void Block::yield(const void* vector_registers) {
  open_books();
  make(requeue(vector_registers));
}

void Block::count_idle_round() {
  open_books();
  spins_past_sites_ = at_sites_ > 0 ? spins_past_sites_ + 1 : 0;
  needs_turn_ = needs_turn_ || are_sites_overdue();
  if (++idle_rounds_ % most_idle_rounds != 0) return;
  // A lane that spins must not hold up lanes that wait only to see who else comes.
  for (int warp = 0; warp <= warp_of(size_ - 1); ++warp) settle_converged(warp);
  grid_->make_room(*lease_);
  needs_turn_ = true;
}

void Block::poll() {
  if (++polls_ % polls_per_yield == 0) make(yield_in_lockstep(nullptr));
}

Switch Block::yield_in_lockstep(const void* vector_registers) {
  // A replay must count the same idle rounds, which the ring does not count one by one.
  if (may_use_ring_ && recording_ == nullptr) {
    if (const std::optional<Switch> next = hold_in_ring(Ring::yield, vector_registers))
      return *next;
  }
  count_idle_round();
  count_spin(warp_of(view_.current));
  threads_[view_.current].defers = true;
  return requeue(vector_registers);
}

Switch Block::yield_at_volatile_access(const HeldRegisters& registers,
                                       const void* vector_registers) {
  if (recording_ == nullptr ||
      passes_to_scheduler(registers.return_address, registers.rbp, vector_registers))
    return yield_in_lockstep(vector_registers);
  abi::Context* const own = &states_[view_.current].context;
  return {own, own};
}

// Threads that spin never come to a standstill, and may be waiting for one that is parked.
bool Block::are_sites_overdue() const {
  if (at_sites_ == 0 || spins_past_sites_ == 0) return false;
  return spins_past_sites_ > most_spins_past_site * size_ ||
         debugger::control().order == abi::Order::follow;
}

}  // namespace sonde_cpu
