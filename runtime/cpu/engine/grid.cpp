#include "engine/grid.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <tuple>
#include <utility>

#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/limits.h"
#include "engine/options.h"
#include "engine/pool.h"
#include "engine/random.h"
#include "replay/travel.h"

namespace sonde_cpu {
namespace {

// The debugger changes its order without waking anyone.
constexpr std::chrono::milliseconds order_poll{5};
// An earlier block may be waiting for the one that faulted.
constexpr std::chrono::seconds longest_fault_delay{5};
constexpr std::uint64_t most_threads_in_lease = 1 << 16;

__extension__ using Wide = __int128;

// The inverse of `value` modulo `modulus`, which share no factor.
std::uint64_t inverse(std::uint64_t value, std::uint64_t modulus) {
  Wide factor = 0;
  Wide next_factor = 1;
  Wide rest = modulus;
  Wide next_rest = value;
  while (next_rest != 0) {
    const Wide quotient = rest / next_rest;
    std::tie(factor, next_factor) = std::pair(next_factor, factor - quotient * next_factor);
    std::tie(rest, next_rest) = std::pair(next_rest, rest - quotient * next_rest);
  }
  return static_cast<std::uint64_t>((factor + modulus) % modulus);
}

}  // namespace

Grid::Grid(const Kernel& kernel, const Config& config, CheckedLaunch* check,
           replay::Recording* recording, std::uint64_t id, const replay::Checkpoint* start)
    : kernel_(kernel),
      check_(check),
      recording_(recording),
      cooperative_(config.cooperative),
      count_(std::uint64_t{config.grid.x} * config.grid.y * config.grid.z) {
  launch_ = {.name = reinterpret_cast<std::uint64_t>(kernel.name),
             .grid = {config.grid.x, config.grid.y, config.grid.z},
             .block = {config.block.x, config.block.y, config.block.z},
             .shared_bytes = config.shared_bytes,
             .stream = reinterpret_cast<std::uint64_t>(config.stream),
             .launcher = Block::of_this_thread().host_thread(),
             .warp_size = static_cast<std::uint32_t>(kernel.warp_size)};
  if (start == nullptr) {
    debugger::record(launch_);
  } else {
    launch_.id = id;
    next_ = start->next_block;
    adopted_ = start->adopted;
    has_adopted_ = !adopted_.empty();
  }
  if (options().seed == 0) return;
  Random random(options().seed, launch_.id);
  offset_ = random.below(count_);
  stride_ = random.below(count_);
  while (std::gcd(stride_, count_) != 1) ++stride_;
}

cudaError_t Grid::run() {
  Lock lock(mutex_);
  Lease& lease = leases_.emplace_back();
  claim(lease);
  lock.unlock();
  work(lease);

  lock.lock();
  if (invited_) helpers_ -= pool::withdraw(&invited_);
  changed_.wait(lock, [&] { return helpers_ == 0; });
  while (debugger::has_order() && debugger::control().launch == launch_.id &&
         debugger::control().order != abi::Order::travel) {
    if (debugger::control().order == abi::Order::gather) {
      answer_gather_of_finished_block();
    } else {
      debugger::clear_order();
    }
  }
  return error_;
}

bool Grid::takes_turns() const {
  return recording_ != nullptr || options().seed != 0 || debugger::is_watching();
}

abi::Dim3 Grid::block_at(std::uint64_t position) const {
  if (stride_ == 1 && offset_ == 0) return coordinates(position, launch_.grid);
  return coordinates(static_cast<std::uint64_t>((Wide{position} * stride_ + offset_) % count_),
                     launch_.grid);
}

// A block outside the grid counts as one that has finished.
std::uint64_t Grid::position_of(abi::Dim3 block) const {
  const abi::Dim3 size = launch_.grid;
  if (block.x >= size.x || block.y >= size.y || block.z >= size.z) return count_;
  const Wide linear = (Wide{block.z} * size.y + block.y) * size.x + block.x;
  return static_cast<std::uint64_t>((linear + count_ - offset_) % count_ *
                                    inverse(stride_, count_) % count_);
}

void Grid::work(Lease& lease) {
  Block& block = Block::of_this_thread();
  block.join(*this, lease);
  do {
    block.run(block_at(lease.current));
  } while (advance(lease));
}

bool Grid::advance(Lease& lease) {
  const std::uint64_t following = lease.current + 1;
  if (following < lease.end && !has_adopted_ && !has_failed() && lease.demotion == 0) {
    lease.current.store(following, std::memory_order_release);
    return true;
  }
  const Lock lock(mutex_);
  changed_.notify_all();
  if (running_ == &lease) running_ = nullptr;
  lease.demotion = 0;
  do {
    ++lease.current;
  } while (lease.current < lease.end && adopted_.contains(lease.current));
  if (!has_failed() && (lease.current < lease.end || (!lease.adopted && claim(lease)))) {
    if (recording_ != nullptr && leases_.size() == 1 && lease.helper == 0)
      recording_->note_block_start(lease.current, adopted_);
    return true;
  }
  release(lease);
  return false;
}

bool Grid::claim(Lease& lease) {
  while (adopted_.contains(next_)) ++next_;
  if (next_ >= count_ || has_failed()) return false;
  std::uint64_t length = 1;
  if (!takes_turns()) {
    // Blocks that could all be resident at once may wait for each other, so they go singly.
    const std::uint64_t cores = limits::multiprocessors();
    const std::uint64_t threads =
        std::uint64_t{launch_.block.x} * launch_.block.y * launch_.block.z;
    if (count_ > cores * limits::resident_blocks) {
      length = std::clamp<std::uint64_t>((count_ - next_) / (4 * cores), 1,
                                         most_threads_in_lease / threads);
    }
    if (!invited_) invite_helpers();
  }
  lease.current = next_;
  lease.end = next_ += length;
  return true;
}

void Grid::release(Lease& lease) {
  leases_.remove_if([&](const Lease& other) { return &other == &lease; });
}

void Grid::invite_helpers() {
  invited_ = true;
  const auto help = [this] {
    Lock lock(mutex_);
    Lease& lease = leases_.emplace_back();
    if (claim(lease)) {
      lock.unlock();
      work(lease);
      lock.lock();
    } else {
      release(lease);
    }
    --helpers_;
    changed_.notify_all();
  };
  const std::uint64_t wanted = std::min<std::uint64_t>(limits::multiprocessors(), count_ - next_);
  for (std::uint64_t i = 1; i < wanted && pool::run(&invited_, help); ++i) ++helpers_;
}

void Grid::hand_to_pool(Lease& lease) {
  const auto job = [this, &lease] {
    work(lease);
    const Lock lock(mutex_);
    --helpers_;
    changed_.notify_all();
  };
  // A replay must find each block's stacks and shared memory at the same addresses.
  if (recording_ != nullptr) {
    std::size_t helper = 1;
    while (std::ranges::count(leases_, helper, &Lease::helper) != 0) ++helper;
    lease.helper = helper;
    sonde_cpu_recording.uses_helpers = 1;
  }
  if (recording_ != nullptr ? pool::run_on(lease.helper, job) : pool::run(this, job)) {
    ++helpers_;
    return;
  }
  release(lease);
  error_ = cudaErrorLaunchOutOfResources;
}

void Grid::start_next_block() {
  Lease& lease = leases_.emplace_back();
  if (claim(lease)) {
    hand_to_pool(lease);
  } else {
    release(lease);
  }
}

void Grid::adopt(std::uint64_t position) {
  adopted_.insert(position);
  has_adopted_ = true;
  Lease& lease = leases_.emplace_back();
  lease.current = position;
  lease.end = position + 1;
  lease.adopted = true;
  hand_to_pool(lease);
}

Grid::Lease* Grid::holder(std::uint64_t position) {
  const bool adopted = adopted_.contains(position);
  for (Lease& lease : leases_) {
    if (lease.adopted == adopted && lease.current <= position && position < lease.end)
      return &lease;
  }
  return nullptr;
}

bool Grid::has_turn(const Lease& lease) const {
  const auto rank = [](const Lease& of) { return std::pair(of.demotion, of.current.load()); };
  return std::ranges::none_of(
      leases_, [&](const Lease& other) { return !other.stalled && rank(other) < rank(lease); });
}

// Holds the lock, which keeps the other blocks still until the debugger has answered.
void Grid::answer_gather_of_finished_block() {
  const abi::Event event = {.kind = abi::EventKind::gathered, .thread = debugger::control().thread};
  debugger::clear_order();
  debugger::raise(event);
}

// In a replay, it is the recording that gives the orders.
abi::Control Grid::order_in_force() const {
  const replay::Travel* travel = recording_ != nullptr ? recording_->travel() : nullptr;
  if (travel == nullptr) return debugger::control();
  const replay::Decision* due = recording_->decision_between_slices();
  if (due == nullptr || travel->has_reached_limit(replay::Recording::between_slices())) return {};
  return {abi::Order::gather, 0, launch_.id, coordinates(due->block, launch_.grid)};
}

Grid::Turn Grid::await_turn(Lease& lease) {
  Lock lock(mutex_);
  changed_.notify_all();
  if (running_ == &lease) running_ = nullptr;
  const auto take = [&](const Turn& turn) {
    if (recording_ != nullptr) running_ = &lease;
    lease.gives_way = false;
    return turn;
  };
  for (; !has_failed(); changed_.wait_for(lock, order_poll)) {
    if (faulting_ || running_ != nullptr) continue;
    const abi::Control control = order_in_force();
    if (control.order == abi::Order::travel && recording_ != nullptr) {
      sonde_cpu_recording.now = sonde_cpu_recording.end = replay::Recording::between_slices();
      error_ = left_for_travel;
      changed_.notify_all();
      break;
    }
    if (control.order != abi::Order::none && control.launch == launch_.id) {
      const std::uint64_t position = position_of(control.block);
      const bool gathers = control.order == abi::Order::gather;
      const Lease* owner = holder(position);
      if (owner == &lease ? position != lease.current
                          : owner == nullptr && position >= next_ && position < count_ &&
                                !adopted_.contains(position)) {
        adopt(position);
        continue;
      }
      // A step over a wait for another block must let that block run.
      const bool waits = !gathers && owner != nullptr && owner->gives_way && !has_turn(*owner);
      if (waits && owner == &lease) continue;
      if (owner != nullptr && !waits && (gathers || !owner->stalled)) {
        if (owner != &lease) continue;
        return take({control.order, static_cast<int>(control.thread), lease.stalled});
      }
      if (gathers && (recording_ == nullptr || recording_->travel() == nullptr)) {
        answer_gather_of_finished_block();
        continue;
      }
    }
    if (lease.stalled ? is_stuck() : !takes_turns() || has_turn(lease))
      return take({.stalled = lease.stalled});
  }
  return {};
}

void Grid::arrive_at_barrier(Lease& lease) {
  const Lock lock(mutex_);
  lease.stalled = true;
  if (++arrived_ < count_) {
    start_next_block();
    return;
  }
  arrived_ = 0;
  for (Lease& other : leases_) other.stalled = false;
}

bool Grid::is_stuck() const {
  return next_ >= count_ && std::ranges::all_of(leases_, &Lease::stalled);
}

void Grid::make_room(Lease& lease) {
  {
    const Lock lock(mutex_);
    lease.demotion = ++demotions_;
    lease.gives_way = true;
    const auto most = static_cast<std::size_t>(limits::multiprocessors()) * limits::resident_blocks;
    if (leases_.size() < most) start_next_block();
  }
  sched_yield();
}

bool Grid::claim_fault(const Lease& lease, const std::function<bool()>& is_news) {
  Lock lock(mutex_);
  const auto deadline = std::chrono::steady_clock::now() + longest_fault_delay;
  const auto is_earlier = [&](const Lease& other) {
    return !other.stalled && other.current < lease.current;
  };
  while (!takes_turns() && !has_failed() && std::ranges::any_of(leases_, is_earlier) && is_news() &&
         std::chrono::steady_clock::now() < deadline) {
    changed_.wait_for(lock, order_poll);
  }
  changed_.wait(lock, [&] { return !faulting_ || has_failed(); });
  if (has_failed() || !is_news()) return false;
  faulting_ = true;
  return true;
}

void Grid::go_on() {
  const Lock lock(mutex_);
  faulting_ = false;
  changed_.notify_all();
}

void Grid::fail(cudaError_t error) {
  const Lock lock(mutex_);
  error_ = error;
  changed_.notify_all();
}

}  // namespace sonde_cpu
