// Where a block's threads wait for each other: barriers and warp operations. A thread that has
// returned counts as having arrived, as on hardware.
#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "engine/block.h"
#include "engine/handover.h"
#include "engine/options.h"
#include "engine/text.h"

namespace sonde_cpu {
namespace {

std::uint64_t combine(WarpOperation operation, std::uint64_t a, std::uint64_t b) {
  const auto is_less = static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b);
  switch (operation) {
    case WarpOperation::add:
      return a + b;
    case WarpOperation::min_signed:
      return is_less ? a : b;
    case WarpOperation::max_signed:
      return is_less ? b : a;
    case WarpOperation::bit_and:
      return a & b;
    case WarpOperation::bit_xor:
      return a ^ b;
    default:
      return a | b;
  }
}

}  // namespace

[[gnu::always_inline]] inline void Block::count_at_barrier(Place place) {
  open_books();
  if (at_barrier_++ == 0) barrier_place_ = place;
  if (place.line != barrier_place_.line || place.file != barrier_place_.file) barrier_place_ = {};
}

[[gnu::always_inline]] inline void Block::begin_wait(Wait kind, Place place) {
  const int thread = view_.current;
  threads_[thread].wait = kind;
  threads_[thread].place = place;
  Warp& warp = warps_[warp_of(thread)];
  warp.waiting |= lane_bit(thread);
  sonde_cpu_running = nullptr;
  states_[thread].state = State::waiting;
  const bool may_free_lanes =
      (warp.meeting | warp.held) != 0 && ((warp.waiting | warp.held) == warp.live || at_sites_ > 0);
  if (kind != Wait::block || at_barrier_ == live_ || may_free_lanes) settle(thread);
}

// __syncthreads, unless context.S has passed it in the ring.
[[gnu::always_inline]] inline Switch Block::synchronize(Place place) {
  if (may_use_ring_) {
    if (const std::optional<Switch> next = wait_in_ring(place)) return *next;
  }
  count_at_barrier(place);
  begin_wait(Wait::block, place);
  return next_switch();
}

extern "C" Switch sonde_cpu_synchronize(Place place, Block* block) {
  return block->synchronize(place);
}

std::uint32_t Block::block_barrier(bool vote, Place place) {
  count_at_barrier(place);
  votes_ += vote ? 1 : 0;
  wait(Wait::block, place);
  return barrier_result_;
}

void Block::range_barrier(int first, int count, Place place) {
  open_books();
  ++at_ranges_;
  threads_[view_.current].range_first = first;
  threads_[view_.current].range_count = std::min(count, size_ - first);
  wait(Wait::range, place);
}

void Block::grid_barrier(Place place) {
  if (!grid_->is_cooperative()) {
    fault({cudaErrorLaunchFailure,
           "the grid synchronizes, but was not launched with cudaLaunchCooperativeKernel", place,
           Check::barrier});
  }
  open_books();
  ++at_grid_barrier_;
  wait(Wait::grid, place);
}

std::uint64_t Block::meet_warp(const WarpRequest& request, Place place) {
  open_books();
  const int thread = view_.current;
  threads_[thread].request = request;
  if (request.frame == nullptr && (request.mask & lane_bit(thread)) == 0) {
    if (checker_ && checker_->is_on()) {
      report_and_go_on({Check::mask,
                        format("warp mask %#llx leaves out lane %d, which uses it", request.mask,
                               std::countr_zero(lane_bit(thread))),
                        place});
    }
    return request.operation == WarpOperation::shuffle ? request.value : 0;
  }
  warps_[warp_of(thread)].meeting |= lane_bit(thread);
  return wait(Wait::warp, place);
}

inline std::uint64_t Block::wait(Wait kind, Place place) {
  const int thread = view_.current;
  begin_wait(kind, place);
  make(next_switch());
  return threads_[thread].result;
}

std::uint64_t Block::wait_named(Place place) {
  return wait(Wait::named, place);
}

void Block::wake(int thread) {
  warps_[warp_of(thread)].waiting &= ~lane_bit(thread);
  make_ready(thread);
}

void Block::wake_all(Wait kind) {
  if (checker_) checker_->order_block();
  if (checker_ && kind == Wait::grid) checker_->order_grid();
  // Every live thread waits here.
  for (int warp = 0; warp <= warp_of(size_ - 1); ++warp) warps_[warp].waiting = 0;
  if (options().seed != 0) random_.shuffle(std::span(start_order_.data(), size_));
  for (const int thread : std::span(start_order_.data(), size_)) {
    if (state(thread) == State::waiting) make_ready(thread);
  }
}

// `thread` has begun to wait, or has finished.
void Block::settle(int thread) {
  const Thread& self = threads_[thread];
  const int warp = warp_of(thread);
  if (state(thread) == State::finished) {
    for_each_lane(warps_[warp].meeting,
                  [&](int lane) { settle_mask((warp << warp_shift_) + lane); });
    for (int other = 0; at_ranges_ > 0 && other < size_; ++other) settle_range(other);
  } else if (self.wait == Wait::warp) {
    settle_mask(thread);
  } else if (self.wait == Wait::range) {
    settle_range(thread);
  }
  if (warps_[warp].meeting != 0 && warps_[warp].waiting == warps_[warp].live)
    settle_converged(warp);
  settle_held(warp);

  if (live_ > 0 && at_barrier_ == live_) settle_block_barrier();
  if (live_ > 0 && at_grid_barrier_ == live_) {
    has_arrived_at_grid_ = needs_turn_ = true;
    if (checker_) checker_->arrive_at_grid_barrier();
    grid_->arrive_at_barrier(*lease_);
  }
}

void Block::settle_block_barrier() {
  const bool may_be_split = barrier_place_.file == nullptr;
  if (may_be_split && threads_at_different_barriers(true).first >= 0) return;
  if (checker_ && checker_->is_on() && (may_be_split || live_ < size_))
    warn_of_barrier(may_be_split);
  barrier_result_ = std::exchange(votes_, 0) | static_cast<std::uint32_t>(live_) << 16;

  at_barrier_ = 0;
  idle_rounds_ = 0;
  wake_all(Wait::block);
}

void Block::settle_range(int thread) {
  const Thread& self = threads_[thread];
  if (state(thread) != State::waiting || self.wait != Wait::range) return;
  const int first = self.range_first;
  const int end = first + self.range_count;
  for (int other = end - 1; other >= first; --other) {
    if (state(other) == State::finished) continue;
    const Thread& peer = threads_[other];
    if (state(other) != State::waiting || peer.wait != Wait::range || peer.range_first != first ||
        peer.range_count != self.range_count)
      return;
  }
  std::vector<int> members;
  for (int other = first; other < end; ++other) {
    if (state(other) != State::waiting) continue;
    --at_ranges_;
    if (checker_) members.push_back(other);
    wake(other);
  }
  if (checker_) checker_->order_threads(members);
}

void Block::settle_mask(int thread) {
  const WarpRequest& request = threads_[thread].request;
  const int warp = warp_of(thread);
  const Lanes lanes = request.mask & warps_[warp].live;
  if (request.frame != nullptr || (warps_[warp].meeting & lane_bit(thread)) == 0 ||
      (lanes & ~warps_[warp].meeting) != 0)
    return;
  bool agree = true;
  for_each_lane(lanes, [&](int lane) {
    const WarpRequest& other = threads_[(warp << warp_shift_) + lane].request;
    agree = agree && other.frame == nullptr && other.operation == request.operation &&
            (other.mask & warps_[warp].live) == lanes;
  });
  if (agree) complete(warp, lanes);
}

void Block::settle_converged(int warp) {
  const Thread* const threads = &threads_[warp << warp_shift_];
  Lanes maskless = 0;
  for_each_lane(warps_[warp].meeting, [&](int lane) {
    if (threads[lane].request.frame != nullptr) maskless |= Lanes{1} << lane;
  });
  if (maskless == 0) return;
  complete(warp, with_least_path(maskless, [&](int lane, std::vector<const char*>& path) {
             read_path(threads[lane].request.frame, stack_of_[(warp << warp_shift_) + lane], path);
           }));
}

void Block::complete(int warp, Lanes lanes) {
  const int first = warp << warp_shift_;
  Thread* const threads = &threads_[first];
  const WarpOperation operation = threads[std::countr_zero(lanes)].request.operation;
  const auto value = [&](int lane) { return threads[lane].request.value; };

  std::uint64_t total = 0;
  if (operation == WarpOperation::ballot) {
    for_each_lane(lanes, [&](int lane) { total |= Lanes{value(lane) != 0} << lane; });
  } else if (operation >= WarpOperation::add) {
    total = value(std::countr_zero(lanes));
    for_each_lane(lanes & (lanes - 1),
                  [&](int lane) { total = combine(operation, total, value(lane)); });
  }
  for_each_lane(lanes, [&](int lane) {
    std::uint64_t result = total;
    if (operation == WarpOperation::shuffle) {
      const int source = threads[lane].request.source % limits::widest_warp;
      result = (lanes >> source & 1) != 0 ? value(source) : 0;
    } else if (operation == WarpOperation::match) {
      for_each_lane(lanes,
                    [&](int other) { result |= Lanes{value(other) == value(lane)} << other; });
    }
    threads[lane].result = result;
  });

  warps_[warp].meeting &= ~lanes;
  if (checker_)
    checker_->order_lanes(warp, lanes, lanes == warps_[warp].live,
                          operation == WarpOperation::sync);
  if (options().seed == 0) return for_each_lane(lanes, [&](int lane) { wake(first + lane); });
  std::vector<int> order;
  for_each_lane(lanes, [&](int lane) { order.push_back(first + lane); });
  random_.shuffle(std::span(order));
  for (const int thread : order) wake(thread);
}

}  // namespace sonde_cpu
