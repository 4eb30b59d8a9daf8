// The quick way through __syncthreads and held accesses, until a thread stops for the debugger.
//
// The threads run in rounds, and each hands the CPU straight to the next, in the order that the
// scheduler would choose. A round's members are those that were held in the last round or, if none
// were, all. That goes on for as long as those that a round holds are at one shared access or all
// yield, and the threads then all come to one barrier or all finish. Only the list of those that
// are held is written down. Whatever breaks the pattern calls `open_books`, which works out the
// scheduler's books.
//
// A replay always goes through the scheduler. So in a recorded launch the ring must also give the
// scheduler's slices, and its stack to each thread.
//
// This file serves the first thread to come to each place, and a round's last. context.S serves the
// others.
#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "device_launch_parameters.h"
#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/handover.h"

__thread sonde_cpu::Ring sonde_cpu_ring;

namespace sonde_cpu {

// context.S has these numbers.
static_assert(offsetof(abi::KernelThread, state) == 64 &&
              offsetof(abi::KernelThread, vector_registers) == 80 &&
              static_cast<int>(abi::ThreadState::waiting) == 3 &&
              static_cast<int>(abi::ThreadState::finished) == 5 && sizeof(Ring::Member) == 24 &&
              offsetof(Ring, running) == 32 && offsetof(Ring, ticks) == 72);
static_assert(offsetof(abi::Recording, is_suspended) == 8 &&
              offsetof(abi::Recording, slice) == 120 && offsetof(abi::Recording, thread) == 128 &&
              offsetof(abi::Recording, tick_counter) == 144);

// The threads only borrow their stacks, unless the ring is left.
void Block::enter_ring(Round first) {
  const bool shares_stack = first == Round::on_one_stack;
  const std::span<char* const> spare = stacks_.next_to_take(shares_stack ? 0 : size_ - 1);
  if (spare.empty() && !shares_stack) return;
  const Kernel kernel = grid_->kernel();
  for (int thread = 1, size = size_; thread < size; ++thread) {
    char* const stack = stack_of_[thread] =
        shares_stack ? stack_of_[0] : spare[spare.size() - thread];
    prepare_fiber(states_[thread].context, Stacks::top(stack, thread), kernel.run_thread,
                  kernel.closure);
  }
  if (recording_ != nullptr) std::fill_n(ticks_.begin() + 1, size_ - 1, 0);
  back_to_back_ = false;
  row_.end = 0;
  has_bookkeeping_ = is_in_ring_ = true;
  round_ = first;
  idle_rounds_ = 0;
  Ring& ring = sonde_cpu_ring;
  ring.ticks = recording_ != nullptr ? ticks_.data() : nullptr;
  ring.running = all_members_.data();
  ring.last = &all_members_[size_ - 1];
  ring.held_end = held_members_.data();
  const abi::Dim3 size = view_.launch.block;
  if (size.x == ring_shape_.x && size.y == ring_shape_.y && size.z == ring_shape_.z) return;
  ring_shape_ = size;
  for (int thread = 0; thread < size_; ++thread)
    all_members_[thread] = {&states_[thread], coordinates(thread, size), thread};
}

// The block's first thread enters the ring, with that kind of round.
bool Block::may_stay_in_ring(Round first) {
  if (debugger::has_order() || grid_->has_failed()) return false;
  if (!is_in_ring_ && view_.current == 0 && live_ == size_ && !needs_turn_) enter_ring(first);
  return is_in_ring_;
}

std::optional<Switch> Block::wait_in_ring(Place barrier) {
  Ring& ring = sonde_cpu_ring;
  if (!may_stay_in_ring(Round::first) || ring.may_finish != 0) return std::nullopt;
  if (ring.barrier.file == nullptr) ring.barrier = barrier;
  if (barrier.line != ring.barrier.line || barrier.file != ring.barrier.file) return std::nullopt;
  return pass_in_ring(State::waiting);
}

std::optional<Switch> Block::hold_in_ring(std::uint64_t access, const void* vector_registers) {
  Ring& ring = sonde_cpu_ring;
  if (!may_stay_in_ring(Round::first) || round_ == Round::on_one_stack ||
      (ring.access != 0 && ring.access != access) || idle_rounds_ >= most_idle_rounds)
    return std::nullopt;
  ring.access = access;
  *ring.held_end++ = *ring.running;
  return pass_in_ring(State::waiting, vector_registers);
}

// Null if the ring has ended.
const abi::Context* Block::finish_in_ring() {
  Ring& ring = sonde_cpu_ring;
  // The scheduler would hand this thread's stack to one that has not started.
  if (!may_stay_in_ring(Round::on_one_stack) || ring.barrier.file != nullptr ||
      (recording_ != nullptr && round_ == Round::first)) {
    open_books();
    return nullptr;
  }
  ring.may_finish = ring.running != ring.last || ring.access != 0 ? 1 : 0;
  if (ring.may_finish != 0) return pass_in_ring(State::finished).load;
  is_in_ring_ = false;
  back_to_back_ = true;
  return nullptr;
}

Switch Block::pass_in_ring(State state, const void* vector_registers) {
  Ring& ring = sonde_cpu_ring;
  abi::KernelThread& own = states_[view_.current];
  own.state = state;
  own.vector_registers = reinterpret_cast<std::uint64_t>(vector_registers);
  if (ring.running++ == ring.last) begin_round();
  const Ring::Member& next = *ring.running;
  threadIdx = {next.index.x, next.index.y, next.index.z};
  view_.current = next.thread;
  if (recording_ != nullptr) begin_slice(next.thread);
  return {&own.context, &next.shown->context};
}

// The list of held threads is written over as it is read.
void Block::begin_round() {
  Ring& ring = sonde_cpu_ring;
  if (const std::uint64_t access = std::exchange(ring.access, 0); access != 0) {
    const bool yielded = access == Ring::yield;
    round_ = yielded ? Round::after_yield : Round::after_access;
    sonde_cpu_lockstep.filter.free_group = yielded ? 0 : module_abi::group_of_access(access);
    if (yielded) idle_rounds_ += static_cast<std::uint32_t>(ring.held_end - held_members_.data());
    ring.running = held_members_.data();
    ring.last = std::exchange(ring.held_end, held_members_.data()) - 1;
    return;
  }
  if (checker_) checker_->order_block();
  round_ = Round::after_barrier;
  idle_rounds_ = 0;
  ring.barrier = {};
  sonde_cpu_lockstep.filter.free_group = 0;
  ring.running = all_members_.data();
  ring.last = &all_members_[size_ - 1];
}

void Block::leave_ring() {
  const Ring ring = sonde_cpu_ring;
  sonde_cpu_ring = {.current = ring.current, .order = ring.order};
  is_in_ring_ = false;
  const bool shares_stack = round_ == Round::on_one_stack;
  const bool have_all_started = !shares_stack && round_ != Round::first;
  const int started = have_all_started ? size_ : view_.current + 1;
  for (int thread = 1; thread < started && !shares_stack; ++thread) stacks_.take();
  start_bookkeeping();
  states_[view_.current].state = State::running;
  states_[view_.current].vector_registers = 0;
  for (const Ring::Member& member : std::span(ring.running + 1, ring.last + 1)) {
    if (!have_all_started) break;
    threads_[member.thread].was_held = round_ == Round::after_access;
    threads_[member.thread].defers = round_ == Round::after_yield;
    threads_[member.thread].free_group = sonde_cpu_lockstep.filter.free_group;
    make_ready(member.thread);
  }
  for (const Ring::Member& member : std::span(held_members_.data(), ring.held_end)) {
    if (ring.access == Ring::yield) {
      threads_[member.thread].defers = true;
      make_ready(member.thread);
    } else {
      note_held(member.thread, ring.access, member.shown->context.rbp);
    }
  }
  for (int thread = 0; thread < started; ++thread) {
    Warp& warp = warps_[warp_of(thread)];
    if (state(thread) == State::finished) {
      if (!shares_stack) stacks_.give_back(stack_of_[thread]);
      warp.live &= ~lane_bit(thread);
      --live_;
    } else if (state(thread) == State::waiting && (warp.held & lane_bit(thread)) == 0) {
      threads_[thread].wait = Wait::block;
      threads_[thread].place = barrier_place_ = ring.barrier;
      warp.waiting |= lane_bit(thread);
      ++at_barrier_;
    }
  }
  for (int warp = 0; warp <= warp_of(size_ - 1); ++warp) settle_held(warp);
}

}  // namespace sonde_cpu
