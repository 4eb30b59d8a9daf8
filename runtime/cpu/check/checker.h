#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "debug_abi.h"
#include "engine/context.h"
#include "engine/limits.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {

struct Access {
  std::uint64_t address;
  std::uint64_t size;
  bool reads;
  bool writes;
  bool is_atomic;
  bool is_volatile;
  std::uint8_t alignment_mask;  // the bits of the address that must be 0
};

// The last access of its kind to a word of shared memory.
struct Touch {
  std::uint64_t time;
  std::uint64_t return_address;
  std::uint64_t caller;  // the line to name if the access is in a library's header
  std::uint16_t thread;
  std::uint8_t bytes;  // a mask
  bool wrote : 1;
  bool is_atomic : 1;
  bool is_volatile : 1;
  bool is_agreed : 1;  // several threads wrote this same value, so their order does not matter
};

struct Finding {
  enum class Kind : std::uint8_t { outside, misaligned, freed, unwritten, race, host };

  Kind kind;
  Access access;
  std::uint64_t start, size;  // of the allocation or the variable
  const char* variable;       // null for an allocation, and empty for dynamic shared memory
  bool is_shared;
  Touch other;
};

static_assert(sizeof(Finding) <= 128, "FINDING_ROOM in context.S");

// Checks one host thread's accesses to variables: bounds, and for shared ones also reads of what
// was never written, and races. Time is logical, and moves at each synchronisation.
class Checker {
 public:
  explicit Checker(const abi::Worker& worker) : worker_(worker) {}

  void start_launch(void* dynamic_shared, std::size_t margin);
  void start_block() { block_start_ = barrier_ = ++now_; }

  void order_block() { barrier_ = ++now_; }
  void order_lanes(int warp, Lanes lanes, bool is_whole_warp);
  // Synchronisation that is not followed exactly: what the thread did before a release counts as
  // ordered before whatever another does after its next atomic or volatile read.
  void release(int thread) { released_[thread] = ++now_; }
  void acquire(int thread) { acquired_[thread] = ++now_; }
  void order_thread(int thread) { acquired_[thread] = released_[thread] = ++now_; }

  // A thread that leaves by `return` is excused from the barriers that are left.
  void excuse(int thread) { excused_[thread] = now_; }
  [[nodiscard]] bool is_excused(int thread) const { return excused_[thread] >= block_start_; }

  // In accesses.cpp.
  bool is_sound(const Access& access, const Registers& registers, Finding& finding);
  bool is_finished_write_sound(Finding& finding);

 private:
  static constexpr std::uint64_t word = 4;

  struct Cell {
    Touch write;
    std::array<Touch, 2> reads;  // by different threads
    std::uint8_t written;        // a mask of bytes; stale if `write` is from an earlier block
  };

  struct Free {
    void operator()(Cell* cells) const { std::free(cells); }
  };

  struct Range {
    std::uint64_t first, end;  // with the margins
    std::uint64_t start, size;
    const char* name;
    std::unique_ptr<Cell, Free> cells;  // null unless it is shared memory
  };

  // A write that races unless it changes nothing, which shows only once it has happened.
  struct Suspect {
    Finding finding;
    Cell* first_cell = nullptr;
    Cell* last_cell = nullptr;  // null when there is no suspect
    std::array<std::uint8_t, 64> before;
  };

  static Range make_range(std::uint64_t start, std::uint64_t size, std::uint64_t margin,
                          const char* name, bool is_shared);
  const Range* find(std::uint64_t address);
  bool is_shared_access_sound(const Range& range, const Access& access, Touch touch,
                              Finding& finding);
  [[nodiscard]] bool conflict(const Touch& earlier, const Touch& now) const;
  void suspect(const Finding& finding, Cell& cell);

  template <class T>
  using PerThread = std::array<T, limits::block_threads>;

  const abi::Worker& worker_;
  std::uint64_t generation_ = 0;
  std::vector<Range> ranges_;  // sorted
  Range dynamic_{};
  const Range* last_found_ = &dynamic_;
  int warp_shift_ = 0;
  Suspect suspect_;

  std::uint64_t now_ = 0;
  std::uint64_t block_start_ = 0;
  std::uint64_t barrier_ = 0;
  std::array<std::uint64_t, limits::block_warps> warp_barriers_{};
  PerThread<std::uint64_t> released_{};
  PerThread<std::uint64_t> acquired_{};
  PerThread<std::uint64_t> excused_{};
  // For each thread, when it last met each lane of its warp, itself or through another.
  PerThread<std::array<std::uint64_t, limits::widest_warp>> met_{};
};

}  // namespace sonde_cpu
