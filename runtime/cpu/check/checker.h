#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "check/findings.h"
#include "check/handoffs.h"
#include "check/history.h"
#include "check/launch.h"
#include "check/user_sites.h"
#include "debug_abi.h"
#include "engine/context.h"
#include "engine/limits.h"

// Whether the hook after a write has anything to do. context.S reads it.
extern "C" __thread std::uint64_t sonde_cpu_watches_write
    __attribute__((tls_model("initial-exec")));

namespace sonde_cpu {

class Block;

// Checks the accesses of the blocks that one host thread runs.
//
// Most accesses are passed by quick.cpp, which runs before the vector registers are saved. The rest
// are inspected: places.cpp finds the memory and its bounds, races.cpp looks for races, and
// values.cpp follows values that were never written. checker.cpp keeps the block's logical time,
// which moves at each synchronisation.
class Checker {
 public:
  using Point = module_abi::Point;

  Checker(Block& block, const abi::Worker& worker) : block_(block), worker_(worker) {}

  void start_launch(CheckedLaunch& launch, void* dynamic_shared, std::size_t margin);
  void start_block();
  void finish_block();
  [[nodiscard]] bool is_on() const { return is_on_; }

  void order_block();
  void arrive_at_grid_barrier();
  void order_grid();
  // Votes and shuffles order no memory, but they do pass on what a lane has acquired.
  void order_lanes(int warp, Lanes lanes, bool is_whole_warp, bool orders_memory);
  void order_threads(std::span<const int> threads);
  void fence(bool is_device_wide);

  // A thread that leaves by `return` is excused from the barriers that are left.
  void excuse(int thread) { state_of(thread).is_excused = true; }
  [[nodiscard]] bool is_excused(int thread) const {
    return threads_[thread].block == serial_ && threads_[thread].is_excused;
  }

  // These return false if the point has to be inspected.
  bool passes(const CallRegisters& registers);
  bool passes(const Point& point, const CallRegisters& registers, std::uint64_t stack_end);
  void inspect(const Point& point, const CallRegisters& registers);

 private:
  enum class Space : std::uint8_t { unchecked, global, shared, stack };

  // Addresses at which one point of the code can go wrong only by a race or an unwritten value.
  struct Window {
    const Point* point;
    Serial launch;
    std::uint64_t start, size;
    History history;  // of `start`
    Space space;
    bool writes;
    bool may_be_unwritten;
  };

  // The last window of a plain access to one whole word in the user's code, which is the commonest
  // access by far. It is found by the address of the code, without reading the point.
  struct alignas(64) Shortcut {
    std::uint64_t code;
    Serial launch;
    std::uint64_t start, size;  // whole words
    History history;            // of `start`
    std::uint64_t who;          // the part of the record that is the same for every thread
    Space space;
    bool writes;
    bool may_be_unwritten;
  };

  struct Variable {
    Extent with_margins;
    Memory memory;
    std::unique_ptr<Histories> histories;  // of shared memory
  };

  // A frame with arrays. It is known to be live only while `return_address` is in its place.
  struct Frame {
    std::uint64_t base, return_address;
    const module_abi::Local* locals;
  };

  struct ThreadState {
    Serial block = 0;  // the rest is valid for this block only
    bool is_excused = false;
    bool stores_unwritten = false;  // its next write has a value that was never written
    bool flag_needs_fence = false;
    std::uint32_t lanes_met = 0;      // the time of its last __syncwarp
    std::uint64_t flag = 0;           // the word of its last atomic or volatile read
    std::uint64_t updated_word = 0;   // of a volatile read whose statement goes on to store
    std::uint64_t released_flag = 0;  // since its last fence
    Fence block_fence, device_fence;
    TakenLock lock;
    Knowledge known;
    Knowledge unfenced;  // acquired by atomicCAS, with no fence yet
    std::array<Frame, 4> frames{};
  };

  struct UnwrittenRead {
    Access access;
    Memory memory;
    Place place;
    int thread;
    bool is_used;
  };

  // The write that is about to happen, or has just happened.
  struct Write {
    const Point* point;
    Access access;
    Space space;
    bool keeps_bytes;  // `before` is filled in
    bool is_undone;    // it would have damaged the frame
    std::array<std::uint8_t, 64> before;
    std::optional<Report> race;  // unless it changes nothing
  };

  struct Located {
    Memory memory;
    Window window;
  };

  // quick.cpp
  Shortcut& shortcut_of(std::uint64_t code) { return shortcuts_[code / 8 % shortcuts_.size()]; }
  void keep_shortcut(const Window& window, const Access& access, std::uint64_t code);
  bool passes_without_shortcut(const CallRegisters& registers);
  template <Space space, bool writes>
  bool passes_by_shortcut(const Shortcut& shortcut, const CallRegisters& registers);
  template <Space space>
  bool remember_another_read(Record* first, std::size_t plane, Record now);
  static std::size_t slot_of(const Point& point, std::uint64_t address);
  bool passes(const Point& point, const Access& access, const CallRegisters& registers,
              std::uint64_t stack_end);
  bool passes_on_stack(const Point& point, const Access& access, const CallRegisters& registers);
  bool passes_strong(const Access& access);
  void note_lock(const Access& access, const CallRegisters& registers);
  bool passes_after_write();
  void enter_frame(const Point& point, const CallRegisters& registers);
  const module_abi::Local* overrun_array(std::uint64_t address, std::uint64_t& base);
  void watch(const Point& point, const Access& access, Space space);
  [[nodiscard]] Record record_of(const Access& access, std::uint32_t site) const;
  [[nodiscard]] bool is_earlier(const Record& record, Space space) const;
  [[nodiscard]] bool is_gone(const Record& record, Space space) const;
  [[nodiscard]] bool is_plainly_safe(const Record& earlier, const Record& now, Space space,
                                     bool writes) const;
  [[nodiscard]] int worth_of(const Record& record, Space space) const;
  void remember(const History& history, Record now, Space space, bool writes);
  void remember_all(const Window& window, const Access& access, std::uint32_t site);

  // places.cpp
  void list_variables();
  void inspect(const Point& point, const Access& access, const CallRegisters& registers);
  void inspect_on_stack(const Point& point, const Access& access, const CallRegisters& registers);
  Located locate(const Point& point, const Access& access);
  void open_global(Located& located, const Access& access, Shadow& shadow);
  void check_tensor(Located& located, const Access& access);
  void check_type(const Access& access, const Memory& memory, const PassedView& view);
  Located locate_outside(const Access& access, bool is_users);
  [[nodiscard]] Variable* variable_near(std::uint64_t address);
  [[nodiscard]] Memory memory_at(std::uint64_t address);
  void keep(const Window& window, std::uint64_t address);
  void report(Report report);

  // races.cpp
  void check_races(const Point& point, const Access& access, const Located& located);
  std::optional<Report> judge(const Record& earlier, bool wrote, const Access& access,
                              std::uint64_t at, const Located& located);
  std::optional<Report> judge_other_work(const Record& earlier, bool wrote, const Access& access,
                                         const Located& located);
  const char* flaw_in_lock(const Record& earlier);
  [[nodiscard]] bool has_observed(std::uint64_t word);
  Report describe_race(const Record& earlier, bool wrote, const Access& access,
                       const Memory& memory, const char* reason);
  void synchronise(const Access& access);

  // checker.cpp
  void observe(std::uint64_t flag);
  void acquire(ThreadState& thread);
  void release(int thread, std::uint64_t flag);

  // values.cpp
  bool is_unwritten(const Access& access, const Window& window);
  void read_unwritten(const Access& access, const Memory& memory);
  void report_use(UnwrittenRead& read, const char* use);
  void inspect_finished_write();
  [[nodiscard]] bool holds_unwritten(const Access& access, const UnwrittenRead& read) const;
  [[nodiscard]] bool holds_nan(const Access& access) const;

  ThreadState& state_of(int thread) {
    ThreadState& state = threads_[thread];
    if (state.block != serial_) start_thread(state);
    return state;
  }
  void start_thread(ThreadState& state) const;  // in quick.cpp
  ThreadState& self() { return state_of(worker_.current); }

  static constexpr std::size_t window_count = 4096;
  static constexpr std::size_t longest_probe = 8;

  Block& block_;
  const abi::Worker& worker_;
  CheckedLaunch* launch_ = nullptr;
  Serial first_serial_ = 0, block_count_ = 0, horizon_ = 0;
  int warp_shift_ = 0;
  int thread_count_ = 0;

  Serial serial_ = 0;
  bool is_on_ = false;
  bool watches_values_ = false;
  bool has_flags_ = false;   // a thread has read one since the last barrier
  bool has_fenced_ = false;  // in this block
  std::uint32_t now_ = 0;
  std::uint32_t barrier_ = 0;
  int grid_barriers_ = 0;
  const std::uint32_t* grid_times_ = nullptr;
  std::array<std::uint32_t, limits::block_warps> warp_barriers_{};
  Fence block_fence_, device_fence_;               // which barriers have passed on to every thread
  Knowledge known_;                                // likewise
  std::array<std::uint64_t, 8> observed_flags_{};  // the last few that the block has read
  std::size_t observed_count_ = 0;
  std::array<Extent, 4> earlier_work_{};  // serials past the horizon that come earlier too
  std::size_t earlier_count_ = 0;

  Write write_{};
  std::vector<UnwrittenRead> unwritten_;
  Place place_{};  // of the point under inspection

  std::uint64_t generation_ = 0;
  std::vector<Variable> variables_;  // sorted
  Variable dynamic_{};
  UserSites user_sites_;
  std::array<Shortcut, 512> shortcuts_{};
  std::array<Window, window_count + longest_probe> windows_{};
  std::array<ThreadState, limits::block_threads> threads_{};
  // For each thread, when it last met each lane of its warp, itself or through another.
  std::array<std::array<std::uint32_t, limits::widest_warp>, limits::block_threads> met_{};
};

}  // namespace sonde_cpu
