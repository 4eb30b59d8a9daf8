// Going from one kernel thread to the next. Every barrier and held access runs this, so it is
// inline.
#pragma once

#include <utility>

#include "device_launch_parameters.h"
#include "engine/block.h"
#include "engine/debugger.h"

namespace sonde_cpu {

inline int Block::next_unstarted() {
  for (; started_ < size_; ++started_) {
    if (state(start_order_[started_]) == State::not_started) return start_order_[started_];
  }
  return -1;
}

// A thread that the debugger ran out of turn leaves a stale entry.
inline int Block::next_ready() {
  while (queue_head_ != queue_tail_) {
    const int thread = queue_[queue_head_++ % queue_.size()];
    threads_[thread].queued = false;
    if (state(thread) == State::ready) return thread;
  }
  return -1;
}

inline void Block::begin_slice(int thread) {
  end_slice();
  interrupted_ = -1;
  recording_->begin_slice({linear_block_, static_cast<std::uint32_t>(thread)}, ticks_[thread]);
}

inline void Block::end_slice() {
  if (sonde_cpu_recording.tick_counter != 0)
    ticks_[recording_->thread().thread] = recording_->end_slice();
}

// Whether the scheduler would do nothing but resume the next thread.
inline bool Block::may_hand_over() const {
  return !needs_turn_ && !debugger::has_order() && !grid_->has_failed() &&
         (recording_ == nullptr || recording_->travel() == nullptr);
}

// Returns the context to switch to, or null if there is no memory for a stack.
[[gnu::always_inline]] inline const abi::Context* Block::enter(int thread) {
  abi::KernelThread& shown = states_[thread];
  Thread& self = threads_[thread];
  if (shown.state == State::not_started) {
    if (!start_thread(thread)) return nullptr;
  } else if (shown.state == State::at_site) {
    --at_sites_;
  }
  if (recording_ != nullptr) begin_slice(thread);
  if (!back_to_back_) {
    threadIdx = {self.index.x, self.index.y, self.index.z};
    shown.state = State::running;
    shown.vector_registers = 0;
  }
  view_.current = thread;
  self.was_held = self.defers = self.was_stepped = self.was_level = false;
  sonde_cpu_lockstep.filter.free_group = std::exchange(self.free_group, 0);
  sonde_cpu_running = this;
  return &shown.context;
}

// Going straight to the next thread, and not by way of the scheduler, halves the switches.
[[gnu::always_inline]] inline Switch Block::next_switch() {
  abi::Context* const own = &states_[view_.current].context;
  if (!may_hand_over()) return {own, &view_.scheduler};
  int next = next_unstarted();
  if (next < 0) next = next_ready();
  const abi::Context* target = next >= 0 ? enter(next) : nullptr;
  return {own, target != nullptr ? target : &view_.scheduler};
}

// For callers with more to do. The CPU predicts their returns if the next thread waited in the same
// place.
inline void make(Switch next) {
  if (next.load != next.save) sonde_cpu_switch(next.save, next.load);
}

inline void Block::note_held(int thread, std::uint64_t pc, std::uint64_t frame) {
  Thread& self = threads_[thread];
  self.free_group = module_abi::group_of_access(pc);
  self.wait = Wait::access;
  self.was_held = true;
  self.pc = pc;
  self.frame = frame;
  warps_[warp_of(thread)].held |= lane_bit(thread);
}

}  // namespace sonde_cpu
