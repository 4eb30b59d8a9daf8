#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "check/checker.h"
#include "debug_abi.h"
#include "engine/context.h"
#include "engine/grid.h"
#include "engine/lanes.h"
#include "engine/limits.h"
#include "engine/random.h"
#include "engine/stacks.h"
#include "replay/travel.h"

namespace sonde_cpu {

struct Fault {
  cudaError_t error;
  std::string description;
  Place place{};  // the guilty line, if it is known
  Check check = Check::none;
};

// Runs one block at a time on its host thread, with a fiber for each kernel thread that is live.
//
//   block.cpp            the scheduler, which keeps books on each thread's state
//   handover.h           what each switch from one thread to another does
//   ring.cpp             the quick way through barriers and accesses, with no books
//   meetings.cpp         barriers and warp operations; named_barriers.cpp has PTX's
//   lockstep.cpp         keeps a warp's lanes together at shared memory
//   yields.cpp           threads that spin
//   stops.cpp            breakpoints, and the debugger's orders
//   replay.cpp           what a recording is told, and how one is followed
//   faults.cpp           reports faults; barrier_reports.cpp those of barriers
class Block {
 public:
  struct WarpRequest {
    WarpOperation operation;
    Lanes mask;
    std::uint64_t value;
    int source;
    // In place of a mask: the caller's frame, to meet the lanes that come by the same path.
    const void* frame;
  };

  static Block& of_this_thread();
  static Block* if_any_on_this_thread();

  Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  void join(Grid& grid, Grid::Lease& lease);
  void run(abi::Dim3 index);

  [[nodiscard]] abi::Worker& view() { return view_; }
  [[nodiscard]] std::uint32_t host_thread() const { return view_.host_thread; }
  [[nodiscard]] const Grid& grid() const { return *grid_; }
  // How many blocks it has started. A replay of one counts again.
  [[nodiscard]] std::uint64_t runs() const { return runs_; }
  // Null unless checking.
  [[nodiscard]] Checker* checker() { return checker_.get(); }
  // Null unless the launch is recorded.
  [[nodiscard]] replay::Recording* recording() const { return recording_; }
  [[nodiscard]] void** slots() { return slots_.data(); }

  // The rest is for the running kernel thread.
  [[nodiscard]] std::uint64_t stack_end() const {
    return reinterpret_cast<std::uint64_t>(stack_of_[back_to_back_ ? 0 : view_.current]) +
           Stacks::size;
  }
  // Gives the context that runs after the thread has finished.
  const abi::Context* end_thread();
  // Ends the running thread from any depth of calls.
  [[noreturn]] void exit_thread();
  Switch synchronize(Place place);
  std::uint32_t block_barrier(bool vote, Place place);
  void range_barrier(int first, int count, Place place);
  void grid_barrier(Place place);
  std::uint32_t named_barrier(unsigned int id, int count, bool waits, bool vote, Place place);
  std::uint64_t meet_warp(const WarpRequest& request, Place place);
  void poll();
  void yield(const void* vector_registers);
  Switch yield_in_lockstep(const void* vector_registers);
  Switch yield_at_volatile_access(const HeldRegisters& registers, const void* vector_registers);
  Switch hold_at_shared_access(const HeldRegisters& registers, const void* vector_registers);
  void park_at_site(std::uint64_t pad, bool is_due, const Registers& registers,
                    const void* vector_registers);
  void yield_for_debugger(const Registers& registers, const void* vector_registers);
  // Whether a hook of the scheduler's is to go on with its own work.
  bool passes_to_scheduler(std::uint64_t pc, std::uint64_t frame, const void* vector_registers);
  void pass_hook(const replay::Hook& hook, const void* vector_registers);
  void inspect_for_recording(const module_abi::Point& point, CallRegisters& registers,
                             const void* vector_registers);
  [[noreturn]] void fault(const Fault& fault);
  void report_and_go_on(const Report& report);
  // For the scheduler too.
  void warn(Report warning, int thread);
  [[nodiscard]] std::optional<Extent> stack_around(std::uint64_t address) const;

  // From a signal handler: gives the context in which the scheduler reports the signal.
  const abi::Context& abandon_for_signal(const siginfo_t& info);

 private:
  using State = abi::ThreadState;
  // After this many yields with no thread finishing or waking, the block is taken to be waiting for
  // another block.
  static constexpr std::uint32_t most_idle_rounds = 1 << 15;

  // Of the ring. In `on_one_stack`, each thread so far has finished without waiting.
  enum class Round : std::uint8_t { on_one_stack, first, after_barrier, after_access, after_yield };
  enum class Wait : std::uint8_t { block, range, grid, warp, named, access };

  // What every switch touches comes first, in one cache line.
  struct alignas(64) Thread {
    abi::Dim3 index;
    std::uint32_t free_group;  // for the next time that it runs
    bool queued;
    bool defers;    // it gave up the CPU for the others' sake, and waits its turn even if followed
    bool reported;  // at a site whose event has been raised
    bool was_held;  // at a shared access, and has not run since
    bool was_stepped;  // to the site where it stands
    bool was_level;    // there with the thread that was stepped, which has since gone on
    Wait wait;
    Place place;
    std::uint64_t pc, frame;  // if it is held, at a site, or parked by the debugger
    int range_first, range_count;
    WarpRequest request;
    std::uint64_t result;
  };

  struct Warp {
    Lanes live;
    Lanes waiting;  // at a barrier or in a warp operation
    Lanes meeting;  // in a warp operation
    Lanes held;     // at a shared access
    int spins;      // yields while some lane has been held
  };

  struct NamedBarrier {
    std::vector<int> members;
    std::vector<int> waiters;
    int arrived = 0;
    std::uint32_t votes = 0;
  };

  struct Signal {
    int number = 0;
    int thread = 0;
    std::uint64_t address = 0;
    bool has_address = false;
  };

  // block.cpp
  void start_bookkeeping();
  void forget_states();
  // Whatever reads or changes the scheduler's books from a kernel thread calls this first.
  void open_books() {
    may_use_ring_ = false;
    if (back_to_back_) leave_back_to_back();
    if (is_in_ring_) leave_ring();
  }
  void leave_back_to_back();
  void run_back_to_back();
  void step();
  std::optional<Grid::Turn> take_turn();
  int next_thread();
  void resume_next();
  bool start_thread(int thread);
  void resume(int thread);
  void park(State state);
  void make_ready(int thread) {
    states_[thread].state = State::ready;
    if (std::exchange(threads_[thread].queued, true)) return;
    queue_[queue_tail_++ % queue_.size()] = static_cast<std::uint16_t>(thread);
  }
  void finish(int thread);

  // yields.cpp
  [[nodiscard]] bool are_sites_overdue() const;
  void count_idle_round();
  Switch requeue(const void* vector_registers);

  // handover.h
  inline void begin_slice(int thread);
  inline void end_slice();
  inline int next_unstarted();
  inline int next_ready();
  [[nodiscard]] inline bool may_hand_over() const;
  inline const abi::Context* enter(int thread);
  inline Switch next_switch();
  inline void note_held(int thread, std::uint64_t pc, std::uint64_t frame);

  // ring.cpp
  void enter_ring(Round first);
  bool may_stay_in_ring(Round first);
  std::optional<Switch> wait_in_ring(Place barrier);
  std::optional<Switch> hold_in_ring(std::uint64_t access, const void* vector_registers);
  const abi::Context* finish_in_ring();
  Switch pass_in_ring(State state, const void* vector_registers = nullptr);
  void begin_round();
  void leave_ring();

  // lockstep.cpp
  void watch_shared_memory(const void* module_anchor);
  [[nodiscard]] Lanes lanes_at_sites(int warp) const;
  [[nodiscard]] Lanes furthest_behind(int warp, Lanes lanes) const;
  void settle_held(int warp);
  void release_held(int warp, Lanes lanes);
  bool release_first_held(int warp);
  bool release_held_behind(int leader);
  void count_spin(int warp);
  void catch_up_with_held(int warp);

  // stops.cpp
  void obey(const Grid::Turn& turn);
  void gather_block();
  void gather_warp(int leader);
  void stand_at_site(std::uint64_t pad, bool is_due, const Registers& registers,
                     const void* vector_registers);
  void release_sites();
  void resolve_standstill();
  bool report_next_site();
  void raise(abi::Event event);

  // replay.cpp
  void note(replay::Decision::Kind kind, int thread, replay::Position position = {});
  void end_slice_as(replay::Decision::Kind kind, const replay::Hook& hook,
                    const void* vector_registers);
  void resume_out_of_turn(int thread);
  void force(int thread);
  void release_out_of_turn(int warp, Lanes lanes);
  void replay_step();
  void repeat(const replay::Decision& decision);
  void arrive(replay::Position position, bool is_within_slice);
  void abandon_replay(bool has_diverged);
  void abandon_replay_at_fault();
  void publish_position(std::uint64_t pc);
  bool leaves_for_travel();

  // faults.cpp
  void report(const Fault& fault, int thread);
  void report_signal();

  // meetings.cpp
  void count_at_barrier(Place place);
  void begin_wait(Wait kind, Place place);
  std::uint64_t wait(Wait kind, Place place);
  std::uint64_t wait_named(Place place);
  void wake(int thread);
  void wake_all(Wait kind);
  void settle(int thread);
  void settle_block_barrier();
  void settle_range(int thread);
  void settle_mask(int thread);
  void settle_converged(int warp);
  void complete(int warp, Lanes lanes);

  // barrier_reports.cpp
  [[nodiscard]] std::pair<int, int> threads_at_different_barriers(bool within_warp) const;
  void warn_of_barrier(bool is_split);
  [[nodiscard]] std::string describe_wait(int thread) const;
  void report_stuck();

  [[nodiscard]] int warp_of(int thread) const { return thread >> warp_shift_; }
  [[nodiscard]] Lanes lane_bit(int thread) const {
    return Lanes{1} << (thread & ((1 << warp_shift_) - 1));
  }
  [[nodiscard]] State state(int thread) const { return states_[thread].state; }

  template <class T>
  using PerThread = std::array<T, limits::block_threads>;

  abi::Worker view_{};
  Grid* grid_ = nullptr;
  Grid::Lease* lease_ = nullptr;
  replay::Recording* recording_ = nullptr;
  std::uint32_t linear_block_ = 0;
  int interrupted_ = -1;  // a thread that a travel has parked, and that runs next
  std::optional<replay::Position> arrival_;
  int size_ = 0;
  int warp_shift_ = 0;
  const void* module_anchor_ = nullptr;  // of the module whose shared memory is watched

  // A block that nobody debugs or records starts by running its threads one after another on one
  // fiber, with no bookkeeping.
  bool back_to_back_ = false;
  bool has_bookkeeping_ = false;
  Row row_{};
  bool may_use_ring_ = false;  // until the books are first opened
  bool is_in_ring_ = false;
  Round round_ = Round::first;
  abi::Dim3 ring_shape_{};
  PerThread<Ring::Member> all_members_{};  // of a block of that shape
  PerThread<Ring::Member> held_members_{};

  int live_ = 0;
  int started_ = 0;  // a position in `start_order_`
  int at_barrier_ = 0;
  int at_grid_barrier_ = 0;
  int at_ranges_ = 0;
  int at_sites_ = 0;
  int spins_past_sites_ = 0;
  int followed_to_site_ = -1;
  Place barrier_place_{};  // empty if the threads may be at different barriers
  std::uint32_t barrier_result_ = 0;
  std::uint32_t votes_ = 0;
  std::uint32_t polls_ = 0;
  std::uint64_t runs_ = 0;
  std::uint32_t idle_rounds_ = 0;
  bool has_arrived_at_grid_ = false;
  bool needs_turn_ = false;
  Signal signal_;
  Random random_{0, 0};

  std::uint32_t queue_head_ = 0;
  std::uint32_t queue_tail_ = 0;
  PerThread<std::uint16_t> queue_{};
  PerThread<std::uint16_t> start_order_{};
  PerThread<abi::KernelThread> states_{};
  PerThread<Thread> threads_{};
  PerThread<std::uint64_t> ticks_{};  // in a recorded launch
  PerThread<char*> stack_of_{};
  PerThread<void*> slots_{};
  std::array<Warp, limits::block_warps> warps_{};
  std::array<NamedBarrier, 16> named_barriers_;

  Stacks stacks_;
  SignalStack signal_stack_;
  struct DynamicShared;
  std::unique_ptr<DynamicShared> dynamic_shared_;
  std::unique_ptr<Checker> checker_;
};

}  // namespace sonde_cpu
