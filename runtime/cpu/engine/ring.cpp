// The quick way through __syncthreads, for a block that nobody debugs, records or checks.
//
// As long as every thread comes to the same barrier, or every thread finishes, the threads run in a
// ring: each hands the CPU straight to the next, in the order that the scheduler would choose.
// Those before the running thread have ended their round, and those after it have yet to begin
// theirs, so nothing else is written down. Whatever breaks the pattern calls `leave_back_to_back`,
// which works out the scheduler's books from that.
#include "device_launch_parameters.h"
#include "engine/block.h"
#include "engine/debugger.h"

namespace sonde_cpu {

inline void Block::pass_in_ring(int thread, int next, State state) noexcept {
  // Each stack is on a page of its own, and the threads' pages don't fit the first-level TLB.
  constexpr unsigned int stacks_ahead = 4;
  const abi::Context& soon = states_[(next + stacks_ahead) % states_.size()].context;
  __builtin_prefetch(reinterpret_cast<const void*>(soon.rsp - sizeof(void*)), 1);
  const abi::Dim3& index = ring_.indices[next];
  threadIdx.x = index.x;
  threadIdx.y = index.y;
  threadIdx.z = index.z;
  states_[thread].state = state;
  states_[next].state = State::running;
  view_.current = next;
  sonde_cpu_jump(&states_[thread].context, &states_[next].context);
}

inline void Block::synchronize(Place place) noexcept {
  const int thread = view_.current;
  const int next = thread + 1;
  if (place.line != ring_.place.line || place.file != ring_.place.file || next >= ring_.started ||
      debugger::has_order())
    return synchronize_slowly(place);
  pass_in_ring(thread, next, State::waiting);
}

// Gives the next thread its stack. Returns false if there is no memory for one.
inline bool Block::start_in_ring(int thread) {
  char* stack = threads_[thread].stack = stacks_.take();
  if (stack == nullptr) return false;
  states_[thread].context = {.rip = reinterpret_cast<std::uint64_t>(&sonde_cpu_fiber_entry),
                             .rsp = reinterpret_cast<std::uint64_t>(Stacks::top(stack, thread)),
                             .rbx = reinterpret_cast<std::uint64_t>(this)};
  ring_.started = thread + 1;
  return true;
}

void Block::enter_ring() {
  back_to_back_ = false;
  row_.end = 0;
  has_bookkeeping_ = true;
  ring_.started = 1;
  ring_.is_finishing = false;
  const abi::Dim3 size = view_.launch.block;
  if (size.x == ring_.shape.x && size.y == ring_.shape.y && size.z == ring_.shape.z) return;
  ring_.shape = size;
  for (int thread = 0; thread < size_; ++thread) ring_.indices[thread] = coordinates(thread, size);
}

// For a round's first and last threads, for the first round, and outside the ring.
__attribute__((noinline)) void Block::synchronize_slowly(Place place) noexcept {
  const int thread = view_.current;
  if (back_to_back_ && thread == 0 && size_ > 1 && !checker_) enter_ring();
  if (ring_.started > 0 && thread == 0) ring_.place = place;
  const int next = thread + 1 < size_ ? thread + 1 : 0;
  const bool stays = ring_.started > 0 && place.line == ring_.place.line &&
                     place.file == ring_.place.file && !debugger::has_order() &&
                     (next != 0 || !grid_->has_failed()) &&
                     (next < ring_.started || start_in_ring(next));
  if (!stays) {
    block_barrier(false, place);
    return;
  }
  if (next != 0) return pass_in_ring(thread, next, State::waiting);
  for (int other = 1; other < thread; ++other) states_[other].state = State::ready;
  ring_.place = {};
  pass_in_ring(thread, next, State::ready);
}

// Returns only if the ring has ended.
void Block::finish_in_ring() {
  const int thread = view_.current;
  if ((thread != 0 && !ring_.is_finishing) || debugger::has_order()) return leave_ring();
  ring_.is_finishing = true;
  if (thread + 1 < size_) return pass_in_ring(thread, thread + 1, State::finished);
  for (int other = size_ - 1; other > 0; --other) stacks_.give_back(threads_[other].stack);
  ring_.started = 0;
  back_to_back_ = true;
}

void Block::leave_ring() {
  const Place place = std::exchange(ring_.place, {});
  const int started = std::exchange(ring_.started, 0);
  const int current = view_.current;
  start_bookkeeping();
  for (int thread = 0; thread < current; ++thread) {
    Warp& warp = warps_[warp_of(thread)];
    if (ring_.is_finishing) {
      stacks_.give_back(threads_[thread].stack);
      warp.live &= ~lane_bit(thread);
      --live_;
    } else {
      threads_[thread].wait = Wait::block;
      threads_[thread].place = barrier_place_ = place;
      warp.waiting |= lane_bit(thread);
      ++at_barrier_;
    }
  }
  states_[current].state = State::running;
  for (int thread = current + 1; thread < started; ++thread) make_ready(thread);
}

}  // namespace sonde_cpu

extern "C" void sonde_cpu_syncthreads(sonde_cpu::Place place) noexcept {
  if (sonde_cpu_running != nullptr) sonde_cpu_running->synchronize(place);
}
