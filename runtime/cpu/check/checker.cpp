// The block's logical time, and what each synchronisation orders.
#include "check/checker.h"

#include <algorithm>
#include <bit>

#include "check/modules.h"
#include "engine/lanes.h"

namespace sonde_cpu {
namespace {

// Flags are named by the number of their word. These numbers are no word's.
constexpr std::uint64_t group_flag = std::uint64_t{1} << 62;

}  // namespace

void Checker::start_launch(CheckedLaunch& launch, void* dynamic_shared, std::size_t margin) {
  launch_ = &launch;
  first_serial_ = launch.work->first;
  block_count_ = launch.work->end - first_serial_;
  horizon_ = launch.work->horizon;
  earlier_work_ = {};
  const abi::Launch& shape = worker_.launch;
  warp_shift_ = std::countr_zero(shape.warp_size);
  thread_count_ = static_cast<int>(shape.block.x * shape.block.y * shape.block.z);

  const auto start = reinterpret_cast<std::uint64_t>(dynamic_shared);
  dynamic_.with_margins = {start - margin, start + limits::resident_shared_bytes + margin};
  dynamic_.memory = {Memory::Kind::shared, start, shape.shared_bytes};
  if (!dynamic_.histories) dynamic_.histories = std::make_unique<Histories>();
  dynamic_.histories->reserve(start, limits::resident_shared_bytes);
  if (std::exchange(generation_, modules::generation()) != generation_) list_variables();
}

void Checker::start_block() {
  const abi::Dim3 grid = worker_.launch.grid;
  const abi::Dim3 index = worker_.block;
  const std::uint64_t linear = (std::uint64_t{index.z} * grid.y + index.y) * grid.x + index.x;
  serial_ = first_serial_ + linear;
  is_on_ = launch_->checks_block(linear);
  watches_values_ = launch_->catches_nan;
  if (now_ > UINT32_MAX / 2) {
    now_ = 0;
    warp_barriers_ = {};
    for (auto& times : met_) times = {};
    for (ThreadState& thread : threads_) thread.lanes_met = 0;
  }
  barrier_ = ++now_;
  has_flags_ = has_fenced_ = write_.keeps_bytes = false;
  sonde_cpu_watches_write = 0;
  grid_barriers_ = 0;
  grid_times_ = nullptr;
  block_fence_ = device_fence_ = {};
  known_.clear();
  observed_flags_ = {};
  unwritten_.clear();
}

void Checker::order_block() {
  barrier_ = ++now_;
  if (!std::exchange(has_flags_, false) && !has_fenced_ && !launch_->handoffs.are_used()) return;
  for (ThreadState& thread : std::span(threads_.data(), thread_count_)) {
    if (thread.block != serial_) continue;
    observe(thread.flag);
    acquire(thread);
    known_.join(thread.known);
    known_.join(thread.unfenced);
    // One thread may set the flag for all that have fenced.
    if (thread.block_fence.thread_time != 0) block_fence_ = {now_, now_, now_};
    if (thread.device_fence.thread_time != 0) device_fence_ = {now_, now_, now_};
    const bool is_excused = thread.is_excused;
    const Frame outermost = thread.frames[0];
    start_thread(thread);
    thread.is_excused = is_excused;
    thread.frames[0] = outermost;
  }
}

void Checker::arrive_at_grid_barrier() {
  launch_->grid_times[grid_barriers_ % 2][serial_ - first_serial_] = ++now_;
}

void Checker::order_grid() {
  grid_times_ = launch_->grid_times[grid_barriers_++ % 2].data();
}

void Checker::order_lanes(int warp, Lanes lanes, bool is_whole_warp, bool orders_memory) {
  const int first = warp << warp_shift_;
  const auto for_each_member = [&](auto visit) {
    for_each_lane(lanes, [&](int lane) { visit(first + lane); });
  };
  if (launch_->handoffs.are_used()) {
    Knowledge all;
    for_each_member([&](int thread) {
      acquire(state_of(thread));
      all.join(threads_[thread].known);
      all.join(threads_[thread].unfenced);
    });
    for_each_member([&](int thread) { threads_[thread].known = all; });
  }
  if (!orders_memory) return;
  ++now_;
  for (const auto fence : {&ThreadState::block_fence, &ThreadState::device_fence}) {
    bool is_fenced = false;
    for_each_member([&](int thread) {
      is_fenced = is_fenced || (has_fenced_ && (state_of(thread).*fence).thread_time != 0);
    });
    if (!is_fenced) continue;
    for_each_member([&](int thread) {
      state_of(thread).*fence = {now_, now_, barrier_};
      threads_[thread].released_flag = 0;
    });
  }
  if (is_whole_warp) {
    warp_barriers_[warp] = now_;
    return;
  }
  std::array<std::uint32_t, limits::widest_warp> known{};
  for_each_member([&](int thread) {
    std::ranges::transform(known, met_[thread], known.begin(),
                           [](auto a, auto b) { return std::max(a, b); });
    known[thread - first] = now_;
  });
  for_each_member([&](int thread) {
    met_[thread] = known;
    threads_[thread].lanes_met = now_;
  });
}

// As if each had fenced, set one flag, and then read it.
void Checker::order_threads(std::span<const int> threads) {
  if (threads.empty()) return;
  const std::uint64_t flag = group_flag | (serial_ - first_serial_) << 10 | threads[0];
  ++now_;
  for (const int thread : threads) {
    ThreadState& state = state_of(thread);
    acquire(state);
    const Fence fence = {now_, std::max(warp_barriers_[thread >> warp_shift_], state.lanes_met)};
    launch_->handoffs.release(flag, serial_, {fence, thread, false}, state.known, true);
  }
  for (const int thread : threads) launch_->handoffs.acquire(flag, threads_[thread].known);
}

void Checker::fence(bool is_device_wide) {
  ThreadState& thread = self();
  acquire(thread);
  thread.known.join(thread.unfenced);
  thread.unfenced.clear();
  const std::uint32_t warp_time =
      std::max(warp_barriers_[worker_.current >> warp_shift_], thread.lanes_met);
  (is_device_wide ? thread.device_fence : thread.block_fence) = Fence{++now_, warp_time, barrier_};
  thread.lock.fenced = std::min(thread.lock.fenced, now_);
  if (is_device_wide) thread.lock.widely_fenced = std::min(thread.lock.widely_fenced, now_);
  observe(thread.flag);
  thread.flag = thread.released_flag = 0;
  has_fenced_ = true;
}

void Checker::observe(std::uint64_t flag) {
  if (flag != 0 && std::ranges::find(observed_flags_, flag) == observed_flags_.end())
    observed_flags_[observed_count_++ % observed_flags_.size()] = flag;
}

// The hook runs before the read, so the acquire is finished only when something depends on it.
void Checker::acquire(ThreadState& thread) {
  if (thread.flag == 0 || !launch_->handoffs.are_used()) return;
  launch_->handoffs.acquire(thread.flag, thread.flag_needs_fence ? thread.unfenced : thread.known);
}

void Checker::release(int thread, std::uint64_t flag) {
  ThreadState& state = state_of(thread);
  const bool is_first = std::exchange(state.released_flag, flag) == 0;
  const auto later = [](const Fence& own, const Fence& shared) {
    return own.thread_time != 0 ? own : shared;
  };
  const Fence wide = later(state.device_fence, device_fence_);
  const Fence narrow = later(state.block_fence, block_fence_);
  if (wide.thread_time == 0 && narrow.thread_time == 0) return;
  const TakenLock lock = state.lock.word == flag ? std::exchange(state.lock, {}) : TakenLock{};
  Knowledge known = known_;
  known.join(state.known);
  if (wide.thread_time != 0)
    launch_->handoffs.release(flag, serial_, {wide, thread, true, lock}, known, is_first);
  if (narrow.thread_time > wide.thread_time)
    launch_->handoffs.release(flag, serial_, {narrow, thread, false, lock}, known, is_first);
}

}  // namespace sonde_cpu
