// How a launch's threads hand data over with fences and atomics, in locks too.
//
// A vector clock over millions of threads is too large to copy, so an acquire notes only the flag
// and how many releases there had been. The releases themselves are searched when two accesses
// would otherwise race. Every approximation here errs towards order, so none makes a false report.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "check/history.h"

namespace sonde_cpu {

// What a fence covers: the accesses before these times by its thread, its warp and its block.
struct Fence {
  std::uint32_t thread_time = 0, warp_time = 0, block_time = 0;
};

// A thread's last atomicCAS that succeeded, and the times of its first fences since.
struct TakenLock {
  std::uint64_t word = 0;
  std::uint32_t free_value = 0;
  std::uint32_t taken = 0, fenced = UINT32_MAX, widely_fenced = UINT32_MAX;
};

// The releases that a thread has acquired.
class Knowledge {
 public:
  struct Entry {
    std::uint64_t flag;
    std::uint64_t count;    // releases up to this number
    std::uint64_t relayed;  // up to this one, they came through a fence of the whole device
  };

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool has(std::uint64_t flag) const;
  void clear() { entries_.clear(); }
  void add(Entry entry);
  void join(const Knowledge& other, bool is_relayed = false);

 private:
  std::vector<Entry> entries_;
};

class Handoffs {
 public:
  enum class Order : std::uint8_t { none, too_narrow, ordered };

  struct Release {
    Fence fence;
    int thread;
    bool is_device_wide;
    TakenLock lock{};  // that it gives up
    std::uint64_t number = 0;
  };

  explicit Handoffs(int warp_shift) : warp_shift_(warp_shift) {}

  [[nodiscard]] bool are_used() const { return count_.load(std::memory_order_relaxed) != 0; }

  // `release` comes before the flag is written, and `acquire` after it was read.
  void release(std::uint64_t flag, Serial block, Release release, const Knowledge& knowledge,
               bool is_first_of_fence);
  void acquire(std::uint64_t flag, Knowledge& knowledge);

  Order order(const Record& earlier, Serial block, const Knowledge& knowledge);
  // How the earlier access's thread had taken the same lock, if it held it then.
  std::optional<TakenLock> lock_around(const Record& earlier, const TakenLock& now);

 private:
  struct Flag {
    std::map<Serial, std::vector<Release>> releases;  // each block's, in order
    Knowledge inherited;
    std::uint64_t last = 0;
  };

  const int warp_shift_;
  std::atomic<std::uint64_t> count_ = 0;
  std::mutex mutex_;
  std::unordered_map<std::uint64_t, Flag> flags_;
};

}  // namespace sonde_cpu
