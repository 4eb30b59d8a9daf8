#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <set>

#include "debug_abi.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

struct CheckedLaunch;

namespace replay {
class Recording;
struct Checkpoint;
}  // namespace replay

// How a grid ends when the debugger leaves it for another moment. No program ever sees it.
inline constexpr cudaError_t left_for_travel = cudaErrorNotReady;

inline abi::Dim3 coordinates(std::uint64_t linear, abi::Dim3 size) {
  if (linear < size.x) return {static_cast<std::uint32_t>(linear), 0, 0};
  const std::uint64_t row = linear / size.x;
  return {static_cast<std::uint32_t>(linear % size.x), static_cast<std::uint32_t>(row % size.y),
          static_cast<std::uint32_t>(row / size.y)};
}

// One launch: deals its blocks out to host threads, and decides which of them may run.
class Grid {
 public:
  // A run of blocks, by their position in the order of starting, that one host thread works
  // through.
  struct Lease {
    std::atomic<std::uint64_t> current = 0;
    std::uint64_t end = 0;
    std::uint64_t demotion = 0;  // when blocks take turns, the least (demotion, current) runs
    bool gives_way = false;      // it has been demoted, and has not run since
    bool stalled = false;        // at the grid's barrier
    bool adopted = false;        // one block, started out of turn for the debugger
    std::size_t helper = 0;      // in a recorded launch, its host thread; 0 is the launcher
  };

  // What a block is to do once it has the turn.
  struct Turn {
    abi::Order order = abi::Order::none;
    int thread = 0;
    bool stalled = false;  // still at the grid's barrier; without an order, for ever
  };

  // A replay has the launch's `id` and a `start`.
  Grid(const Kernel& kernel, const Config& config, CheckedLaunch* check,
       replay::Recording* recording = nullptr, std::uint64_t id = 0,
       const replay::Checkpoint* start = nullptr);

  // Returns when every block has finished, or one has faulted.
  cudaError_t run();

  [[nodiscard]] const Kernel& kernel() const { return kernel_; }
  [[nodiscard]] const abi::Launch& launch() const { return launch_; }
  [[nodiscard]] CheckedLaunch* check() const { return check_; }  // null unless checking
  [[nodiscard]] replay::Recording* recording() const { return recording_; }
  [[nodiscard]] bool is_cooperative() const { return cooperative_; }
  [[nodiscard]] bool has_failed() const {
    return error_.load(std::memory_order_relaxed) != cudaSuccess;
  }
  // Whether blocks run one at a time, in a repeatable order.
  [[nodiscard]] bool takes_turns() const;

  Turn await_turn(Lease& lease);
  void arrive_at_barrier(Lease& lease);
  // The block seems to be waiting for another: lets one that has not started yet run.
  void make_room(Lease& lease);

  // Lets earlier blocks fault first, so that a run always reports the same fault. Returns whether
  // this is the one to report; if so `fail` or `go_on` must follow.
  bool claim_fault(const Lease& lease, const std::function<bool()>& is_news);
  void go_on();
  void fail(cudaError_t error);

 private:
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] abi::Dim3 block_at(std::uint64_t position) const;
  [[nodiscard]] std::uint64_t position_of(abi::Dim3 block) const;

  void work(Lease& lease);
  bool advance(Lease& lease);
  bool claim(Lease& lease);
  void release(Lease& lease);
  void invite_helpers();
  void start_next_block();
  void adopt(std::uint64_t position);
  void hand_to_pool(Lease& lease);
  Lease* holder(std::uint64_t position);
  [[nodiscard]] bool has_turn(const Lease& lease) const;
  [[nodiscard]] abi::Control order_in_force() const;
  void answer_gather_of_finished_block();
  // Whether the barrier waits only for blocks that have finished.
  [[nodiscard]] bool is_stuck() const;

  const Kernel& kernel_;
  CheckedLaunch* const check_;
  replay::Recording* const recording_;
  abi::Launch launch_{};
  const bool cooperative_;
  const std::uint64_t count_;
  // With a seed, position p starts block (p * stride_ + offset_) % count_.
  std::uint64_t stride_ = 1;
  std::uint64_t offset_ = 0;
  std::atomic<cudaError_t> error_ = cudaSuccess;
  std::atomic<bool> has_adopted_ = false;

  std::mutex mutex_;  // guards the rest
  std::condition_variable changed_;
  std::list<Lease> leases_;
  const Lease* running_ = nullptr;  // in a recorded launch, the one that has the turn
  std::set<std::uint64_t> adopted_;
  std::uint64_t next_ = 0;
  std::uint64_t demotions_ = 0;
  std::uint64_t arrived_ = 0;
  int helpers_ = 0;  // jobs given to the pool that have not ended
  bool invited_ = false;
  bool faulting_ = false;
};

}  // namespace sonde_cpu
