// A block under the debugger: its orders, and the threads that are parked at breakpoints.
#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/handover.h"

namespace sonde_cpu {

void Block::obey(const Grid::Turn& turn) {
  needs_turn_ = true;
  if (turn.order == abi::Order::gather) {
    debugger::is_awaited() ? gather_warp(turn.thread) : gather_block();
    if (signal_.number != 0 || grid_->has_failed() ||
        debugger::control().order != abi::Order::gather)
      return;
    debugger::clear_order();
    return raise(
        {.kind = abi::EventKind::gathered, .thread = static_cast<std::uint32_t>(turn.thread)});
  }
  const int thread = turn.thread;
  if (thread < 0 || thread >= size_) return resume_next();
  if ((warps_[warp_of(thread)].held & lane_bit(thread)) != 0)
    return catch_up_with_held(warp_of(thread));
  const bool can_go = state(thread) != State::waiting && state(thread) != State::finished &&
                      !threads_[thread].defers;
  can_go ? resume_out_of_turn(thread) : resume_next();
}

void Block::gather_block() {
  std::vector<int> started;
  for (int thread = next_unstarted(); thread >= 0; thread = next_unstarted()) {
    started.push_back(thread);
    resume_out_of_turn(thread);
    if (signal_.number != 0 || grid_->has_failed()) return;
  }
  // They go on past their shared accesses, also where a lane that was there before them stays.
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (const int thread : started) {
      if (state(thread) != State::ready || !threads_[thread].was_held) continue;
      resume_out_of_turn(thread);
      has_moved = true;
      if (signal_.number != 0 || grid_->has_failed()) return;
    }
    for (auto thread = started.begin(); !has_moved && thread != started.end(); ++thread)
      has_moved = release_first_held(warp_of(*thread));
  }
}

// Lanes give up the CPU at each warp operation, so this takes several rounds. It is bounded, since
// a lane may be spinning until the leader goes on.
void Block::gather_warp(int leader) {
  constexpr int most_rounds = 512;
  const auto is_behind = [&](int thread) {
    if (state(thread) != State::at_site)
      return state(thread) == State::ready || state(thread) == State::not_started;
    return threads_[thread].reported && !debugger::is_awaited(states_[thread].site);
  };
  const int first = warp_of(leader) << warp_shift_;
  bool has_moved = true;
  for (int round = 0; round < most_rounds && std::exchange(has_moved, false); ++round) {
    for (int thread = first; thread < size_ && warp_of(thread) == warp_of(leader); ++thread) {
      if (thread == leader || !is_behind(thread)) continue;
      resume_out_of_turn(thread);
      has_moved = true;
      if (signal_.number != 0 || grid_->has_failed() || !debugger::is_awaited()) return;
    }
    has_moved = has_moved || release_held_behind(leader);
  }
  for (int thread = first; thread < size_ && warp_of(thread) == warp_of(leader); ++thread) {
    threads_[thread].was_level = thread != leader && state(thread) == State::at_site &&
                                 threads_[thread].reported &&
                                 threads_[leader].pc - states_[thread].site <= abi::pad.size();
  }
}

void Block::park_at_site(std::uint64_t pad, bool is_due, const Registers& registers,
                         const void* vector_registers) {
  const bool is_followed = debugger::control().order == abi::Order::follow;
  if (is_followed && !is_due) return;
  open_books();
  if (is_followed) followed_to_site_ = view_.current;
  note(replay::Decision::Kind::park, -1, replay::Recording::at(pad + abi::pad.size()));
  stand_at_site(pad, is_due, registers, vector_registers);
}

void Block::stand_at_site(std::uint64_t pad, bool is_due, const Registers& registers,
                          const void* vector_registers) {
  const int thread = view_.current;
  states_[thread].site = pad;
  states_[thread].vector_registers = reinterpret_cast<std::uint64_t>(vector_registers);
  threads_[thread].pc = registers.return_address;
  threads_[thread].frame = registers.rbp;
  threads_[thread].reported = !is_due;
  ++at_sites_;
  park(State::at_site);
}

void Block::resolve_standstill() {
  if (at_sites_ == 0) return report_stuck();
  if (debugger::control().order != abi::Order::follow && report_next_site()) return;
  note(replay::Decision::Kind::release, -1);
  release_sites();
}

void Block::release_sites() {
  interrupted_ = -1;
  for (int thread = 0; thread < size_; ++thread) {
    if (state(thread) == State::at_site) make_ready(thread);
  }
  at_sites_ = spins_past_sites_ = 0;
}

bool Block::report_next_site() {
  const auto is_due = [&](int thread) {
    return state(thread) == State::at_site && !threads_[thread].reported;
  };
  for (int thread = 0; thread < size_; ++thread) {
    if (!is_due(thread)) continue;
    const std::uint64_t pad = states_[thread].site;
    Lanes lanes = 0;
    for (int other = thread; other < size_ && warp_of(other) == warp_of(thread); ++other) {
      if (!is_due(other) || states_[other].site != pad) continue;
      threads_[other].reported = true;
      lanes |= lane_bit(other);
    }
    if (!debugger::is_armed(pad)) continue;
    raise({.kind = abi::EventKind::site,
           .thread = static_cast<std::uint32_t>(warp_of(thread) << warp_shift_),
           .site = pad,
           .lanes = lanes});
    return true;
  }
  return false;
}

void Block::raise(abi::Event event) {
  note(replay::Decision::Kind::report, static_cast<int>(event.thread), {.pc = event.site});
  event.worker = reinterpret_cast<std::uint64_t>(&view_);
  debugger::raise(event);
  needs_turn_ = true;
}

}  // namespace sonde_cpu
