#include "engine/block.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "device_launch_parameters.h"
#include "engine/debugger.h"
#include "engine/handover.h"
#include "engine/options.h"

__thread sonde_cpu::Block* sonde_cpu_running;

namespace sonde_cpu {
namespace {

// A key, not a thread_local object: the main thread's block must outlive static destructors, which
// may still launch kernels.
pthread_key_t block_key() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* block) { delete static_cast<Block*>(block); });
    return made;
  }();
  return key;
}

}  // namespace

// The margins keep a small overrun away from the heap.
struct Block::DynamicShared {
  static constexpr std::size_t margin = 64 * limits::kibibyte;
  alignas(1024) std::array<char, margin + limits::resident_shared_bytes + margin> bytes;
};

Block* Block::if_any_on_this_thread() {
  return static_cast<Block*>(pthread_getspecific(block_key()));
}

Block& Block::of_this_thread() {
  Block* block = if_any_on_this_thread();
  if (block == nullptr) {
    block = new Block;
    pthread_setspecific(block_key(), block);
  }
  return *block;
}

Block::Block() : dynamic_shared_(new DynamicShared) {
  sonde_cpu_dynamic_shared = dynamic_shared_->bytes.data() + DynamicShared::margin;
  row_.current = &view_.current;
  view_.host_thread = static_cast<pid_t>(syscall(SYS_gettid));
  view_.current = -1;
  view_.threads = reinterpret_cast<std::uint64_t>(states_.data());
  view_.thread_index = reinterpret_cast<std::uint64_t>(&threadIdx);
  sonde_cpu_ring = {.current = &view_.current, .order = &sonde_cpu_debug.control.order};
  debugger::add(view_);
}

Block::~Block() {
  debugger::remove(view_);
}

void Block::join(Grid& grid, Grid::Lease& lease) {
  forget_states();
  grid_ = &grid;
  lease_ = &lease;
  recording_ = grid.recording();
  view_.launch = grid.launch();
  const abi::Launch& launch = view_.launch;
  size_ = static_cast<int>(launch.block.x * launch.block.y * launch.block.z);
  warp_shift_ = std::countr_zero(launch.warp_size);
  blockDim = {launch.block.x, launch.block.y, launch.block.z};
  gridDim = {launch.grid.x, launch.grid.y, launch.grid.z};
  watch_shared_memory(grid.kernel().allocate_shared());
  if (grid.check() == nullptr) return checker_.reset();
  if (!checker_) checker_ = std::make_unique<Checker>(*this, view_);
  checker_->start_launch(*grid.check(), sonde_cpu_dynamic_shared, DynamicShared::margin);
}

void Block::run(abi::Dim3 index) {
  forget_states();
  view_.block = index;
  blockIdx = {index.x, index.y, index.z};
  live_ = size_;
  polls_ = 0;
  ++runs_;
  if (recording_ != nullptr) {
    const abi::Dim3 grid = view_.launch.grid;
    linear_block_ = (index.z * grid.y + index.y) * grid.x + index.x;
    // A replay must give each thread the same stack.
    stacks_.give_back_all();
  }
  if (checker_) checker_->start_block();
  needs_turn_ = grid_->takes_turns() || debugger::has_order();
  may_use_ring_ = size_ > 1 && options().seed == 0 &&
                  (recording_ == nullptr ||
                   (recording_->travel() == nullptr && sonde_cpu_recording.uses_helpers == 0));
  std::atomic_signal_fence(std::memory_order_seq_cst);
  view_.active = 1;

  if (needs_turn_) {
    start_bookkeeping();
  } else {
    back_to_back_ = true;
    resume(0);
  }
  while (live_ > 0 && signal_.number == 0 && !grid_->has_failed()) step();
  if (signal_.number != 0) report_signal();
  if (checker_ && live_ == 0) checker_->finish_block();
  if (live_ > 0) stacks_.give_back_all();
  if (recording_ != nullptr) {
    recording_->count_ticks(std::accumulate(ticks_.begin(), ticks_.begin() + size_, 0ULL));
    if (recording_->travel() != nullptr) recording_->travel()->finish_block(linear_block_);
  }
  back_to_back_ = false;
  view_.active = 0;
}

void Block::forget_states() {
  if (!std::exchange(has_bookkeeping_, false)) return;
  for (abi::KernelThread& shown : std::span(states_.data(), size_)) {
    shown.state = State::not_started;
    shown.site = shown.vector_registers = 0;
  }
}

void Block::start_bookkeeping() {
  has_bookkeeping_ = true;
  started_ = at_barrier_ = at_grid_barrier_ = at_ranges_ = at_sites_ = spins_past_sites_ = 0;
  votes_ = idle_rounds_ = queue_head_ = queue_tail_ = 0;
  followed_to_site_ = interrupted_ = -1;
  has_arrived_at_grid_ = false;
  for (NamedBarrier& barrier : named_barriers_) {
    if (barrier.arrived != 0) barrier = {};
  }

  const abi::Dim3 size = view_.launch.block;
  abi::Dim3 index{};
  for (int thread = 0; thread < size_; ++thread) {
    threads_[thread].index = index;
    threads_[thread].queued = threads_[thread].defers = threads_[thread].was_held = false;
    threads_[thread].was_stepped = threads_[thread].was_level = false;
    threads_[thread].free_group = 0;
    start_order_[thread] = static_cast<std::uint16_t>(thread);
    if (++index.x < size.x) continue;
    index.x = 0;
    if (++index.y == size.y) index = {0, 0, index.z + 1};
  }
  const int width = 1 << warp_shift_;
  for (int first = 0; first < size_; first += width) {
    warps_[warp_of(first)] = {.live = ~Lanes{0} >>
                                      (limits::widest_warp - std::min(width, size_ - first))};
  }
  if (options().seed == 0) return;
  random_ = Random(options().seed, (view_.launch.id << 40) + lease_->current);
  random_.shuffle(std::span(start_order_.data(), size_));
}

void Block::leave_back_to_back() {
  back_to_back_ = false;
  row_.end = 0;
  start_bookkeeping();
  const int current = view_.current;
  for (int thread = 0; thread < current; ++thread) {
    states_[thread].state = State::finished;
    warps_[warp_of(thread)].live &= ~lane_bit(thread);
  }
  live_ = size_ - current;
  states_[current].state = State::running;
  stack_of_[current] = stack_of_[0];
}

void Block::run_back_to_back() {
  const Kernel& kernel = grid_->kernel();
  const abi::Dim3 size = view_.launch.block;
  row_.end = size.x;
  int first = 0;
  for (unsigned int z = 0; z < size.z; ++z) {
    for (unsigned int y = 0; y < size.y; ++y, first += static_cast<int>(size.x)) {
      threadIdx = {0, y, z};
      view_.current = first;
      if (kernel.run_row != nullptr) {
        kernel.run_row(kernel.closure, &row_);
      } else {
        for (unsigned int x = 0; x < row_.end; ++x) {
          threadIdx.x = x;
          view_.current = first + static_cast<int>(x);
          kernel.run_thread(kernel.closure);
        }
      }
      if (!back_to_back_) return;
    }
  }
}

const abi::Context* Block::end_thread() {
  if (may_use_ring_ && !back_to_back_) {
    if (const abi::Context* next = finish_in_ring()) return next;
  }
  sonde_cpu_running = nullptr;
  if (back_to_back_) {
    live_ = 0;
    stacks_.give_back(stack_of_[0]);
    return &view_.scheduler;
  }
  const int thread = view_.current;
  states_[thread].state = State::finished;
  // If that can end no barrier and another thread can run, the scheduler has nothing to add.
  if (at_barrier_ + 1 >= live_ || at_grid_barrier_ + at_sites_ > 0 || !may_hand_over())
    return &view_.scheduler;
  int next = next_unstarted();
  if (next < 0) next = next_ready();
  if (next < 0) return &view_.scheduler;
  finish(thread);
  return enter(next);  // the finished thread has left a stack spare
}

void Block::exit_thread() {
  open_books();
  park(State::finished);
  __builtin_unreachable();
}

// Nothing if the launch has failed meanwhile.
std::optional<Grid::Turn> Block::take_turn() {
  needs_turn_ = false;
  const Grid::Turn turn = grid_->await_turn(*lease_);
  if (grid_->has_failed()) return std::nullopt;
  if (has_arrived_at_grid_ && !turn.stalled) {
    has_arrived_at_grid_ = false;
    at_grid_barrier_ = 0;
    wake_all(Wait::grid);
  }
  return turn;
}

void Block::step() {
  if (recording_ != nullptr && recording_->travel() != nullptr) return replay_step();
  if (needs_turn_ || debugger::has_order()) {
    const std::optional<Grid::Turn> turn = take_turn();
    if (!turn) return;
    if (turn->order != abi::Order::none) return obey(*turn);
    if (turn->stalled) return report_stuck();
  }
  resume_next();
}

void Block::resume_next() {
  if (interrupted_ < 0 && are_sites_overdue()) return resolve_standstill();
  const int thread = next_thread();
  if (thread < 0) return resolve_standstill();
  // Under an order, this block may be running out of its turn.
  if (recording_ != nullptr && sonde_cpu_recording.uses_helpers != 0 && needs_turn_)
    note(replay::Decision::Kind::force, -1);
  resume(thread);
}

int Block::next_thread() {
  if (interrupted_ >= 0) return interrupted_;
  const int thread = next_unstarted();
  return thread >= 0 ? thread : next_ready();
}

// Returns false if there is no memory for a stack.
bool Block::start_thread(int thread) {
  char* stack = stack_of_[thread] = stacks_.take();
  if (stack == nullptr) return false;
  abi::Context& context = states_[thread].context;
  const Kernel& kernel = grid_->kernel();
  void (*const run_all)(void*) = [](void* block) {
    static_cast<Block*>(block)->run_back_to_back();
  };
  prepare_fiber(context, Stacks::top(stack, thread), back_to_back_ ? run_all : kernel.run_thread,
                back_to_back_ ? this : kernel.closure);
  ticks_[thread] = threads_[thread].free_group = 0;
  return true;
}

void Block::resume(int thread) {
  const abi::Context* context = enter(thread);
  if (context == nullptr) return grid_->fail(cudaErrorLaunchOutOfResources);
  sonde_cpu_switch(&view_.scheduler, context);
  // The thread may have handed over to others.
  thread = std::exchange(view_.current, -1);
  if (recording_ != nullptr) end_slice();
  if (back_to_back_) return;

  if (state(thread) == State::finished) finish(thread);
  if (state(thread) == State::at_site && thread != interrupted_) settle_held(warp_of(thread));

  if (std::exchange(followed_to_site_, -1) == thread) {
    threads_[thread].reported = true;
    raise({.kind = abi::EventKind::site,
           .thread = static_cast<std::uint32_t>(warp_of(thread) << warp_shift_),
           .site = states_[thread].site,
           .lanes = lane_bit(thread)});
  }
}

void Block::park(State state) {
  sonde_cpu_running = nullptr;
  abi::KernelThread& shown = states_[view_.current];
  shown.state = state;
  sonde_cpu_switch(&shown.context, &view_.scheduler);
}

void Block::finish(int thread) {
  stacks_.give_back(stack_of_[thread]);
  --live_;
  idle_rounds_ = 0;
  Warp& warp = warps_[warp_of(thread)];
  warp.live &= ~lane_bit(thread);
  if ((warp.meeting | warp.held) != 0 || at_barrier_ + at_grid_barrier_ + at_ranges_ > 0)
    settle(thread);
}

}  // namespace sonde_cpu
