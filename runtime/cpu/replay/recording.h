// The log of one launch. replay_abi.h tells how it is used.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>

#include "engine/context.h"
#include "replay/write_log.h"
#include "replay_abi.h"

extern "C" {
extern sonde_cpu::abi::Recording sonde_cpu_recording;
extern std::array<sonde_cpu::abi::Poke, sonde_cpu::abi::max_pokes> sonde_cpu_pokes;
extern __thread std::uint64_t sonde_cpu_ticks __attribute__((tls_model("initial-exec")));
}

namespace sonde_cpu::replay {

using abi::Position;

// What the debugger sees of the recording.
inline constexpr abi::Recording& shown = sonde_cpu_recording;

inline constexpr Position never = {UINT64_MAX, 0, 0};

// Where the scheduler did what the debugger wanted, and not what it would have done alone.
struct Decision {
  enum class Kind : std::uint8_t {
    // These end a slice.
    park,
    interrupt,  // parks the thread, which is then the next to run
    yield,
    // These come after one.
    force,         // runs this thread; with -1, the block's own choice
    release,       // of the threads at sites
    release_held,  // `thread` is a warp, and `position.pc` its lanes
    report,        // an event for this thread's warp; `position.pc` is the pad, or 0
  };

  Kind kind;
  int thread = -1;
  std::uint32_t block = 0;
  std::uint32_t count = 1;  // of slices in a row that end at the same ticks and pc
  Position position{};

  [[nodiscard]] bool ends_slice() const { return kind <= Kind::yield; }
};

// What a kernel got from outside, or gave back.
struct Input {
  enum class Kind : std::uint8_t { clock, allocation, release };
  using Function = std::uint64_t (*)(std::uint64_t, std::uint64_t);

  Kind kind;
  Function function = nullptr;
  std::array<std::uint64_t, 2> arguments{};
  std::uint64_t result = 0;
};

struct Checkpoint {
  std::uint64_t slice = 0, decisions = 0, inputs = 0, prints = 0, writes = 0, pokes = 0;
  std::uint64_t next_block = 0;       // a position in the order of starting
  std::set<std::uint64_t> adopted{};  // later blocks that have run out of turn

  [[nodiscard]] Position position() const {
    return {slice, abi::after_slice, decisions << abi::decision_shift};
  }
};

// A queue whose items keep their numbers when the oldest are dropped.
template <class T>
struct Log {
  std::deque<T> items;
  std::uint64_t first = 0;

  [[nodiscard]] std::uint64_t end() const { return first + items.size(); }
  [[nodiscard]] T* find(std::uint64_t number) {
    return number < end() ? &items[number - first] : nullptr;
  }
  void cut(std::uint64_t number) { items.erase(items.begin() + (number - first), items.end()); }
};

class Travel;

// Only the host thread that has the grid's turn may use it.
class Recording {
 public:
  explicit Recording(std::uint64_t budget);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  void begin_launch();
  [[nodiscard]] WriteLog& writes() { return writes_; }
  // Null unless the launch is being replayed.
  [[nodiscard]] Travel* travel() const { return travel_; }

  // Time.
  void begin_slice(abi::ThreadIndex thread, std::uint64_t ticks) {
    travel_ != nullptr ? begin_replayed_slice(thread, ticks) : count_slice(thread, ticks);
  }
  // Returns the thread's ticks.
  std::uint64_t end_slice() {
    shown.tick_counter = 0;
    return sonde_cpu_ticks;
  }
  // Of all the threads of a block that has ended.
  void count_ticks(std::uint64_t ticks) { ticks_since_checkpoint_ += ticks; }
  [[nodiscard]] abi::ThreadIndex thread() const { return sonde_cpu_recording.thread; }
  [[nodiscard]] static Position at(std::uint64_t pc) {
    return {sonde_cpu_recording.slice, sonde_cpu_ticks, pc};
  }
  // The same for a pc that may lie between a tick and its jump.
  [[nodiscard]] static Position at_instruction(std::uint64_t pc);
  [[nodiscard]] static Position between_slices();

  // Recording.
  void note(Decision decision);
  void note_block_start(std::uint64_t next_block, const std::set<std::uint64_t>& adopted);
  // Something has happened that a replay can't repeat.
  void forget_past();

  // Replaying. The next decision, if it is due.
  [[nodiscard]] const Decision* decision_between_slices();
  [[nodiscard]] const Decision* decision_at(Position position);
  // The earliest moment of this slice at which a decision or a poke is due.
  [[nodiscard]] Position next_due();
  void take_decision();
  // Returns whether there were any.
  static bool repeat_pokes(Position position);

  // Both. These give the recorded answer where there is one.
  std::uint64_t read_input(Input input, std::uint64_t (*ask)(const Input&));
  bool is_new_print();

  // Travelling.
  [[nodiscard]] const std::deque<Checkpoint>& checkpoints();
  // Puts memory and the logs back to the latest checkpoint that is not after `position`, or else to
  // the first, and starts a replay. Null if memory has gone.
  const Checkpoint* rewind(Position position, Travel& travel);
  [[nodiscard]] bool has_decisions() const {
    return decisions_.end() != 0 || sonde_cpu_recording.poke_count != 0;
  }
  void end_travel() { travel_ = nullptr; }
  // Drops what was recorded after the present moment.
  void go_live();

  // For the access hook, which has not saved the vector registers. False if it needs `inspect`.
  bool passes(const CallRegisters& registers, std::uint64_t stack_end);
  // False if the write is not the recorded one.
  bool inspect(const module_abi::Point& point, CallRegisters& registers, std::uint64_t stack_end);
  bool wants_inspection = false;  // set by `passes`
  std::uint64_t last_access = 0;  // the pc after the latest access hook

 private:
  bool passes(const module_abi::Point& point, const CallRegisters& registers,
              std::uint64_t stack_end);
  void count_slice(abi::ThreadIndex thread, std::uint64_t ticks) {
    shown.thread = thread;
    sonde_cpu_ticks = ticks;
    ++shown.slice;
    shown.tick_counter = reinterpret_cast<std::uint64_t>(&sonde_cpu_ticks);
  }
  void begin_replayed_slice(abi::ThreadIndex thread, std::uint64_t ticks);
  void keep_within_budget();
  void publish_checkpoint() const;
  void drop_before(const Checkpoint* checkpoint);
  void forget_inputs_ahead();
  void take_debuggers_changes();

  const std::uint64_t budget_;  // in bytes, for all but the writes
  WriteLog writes_;
  Log<Decision> decisions_;
  Log<Input> inputs_;
  std::deque<Checkpoint> checkpoints_;
  Travel* travel_ = nullptr;
  std::uint64_t ticks_since_checkpoint_ = 0;
  std::uint64_t next_decision_ = 0;  // in a replay
  std::uint32_t repeats_ = 0;        // how much of the next decision's `count` has been replayed
  std::uint64_t input_count_ = 0;
  std::uint64_t allocated_bytes_ = 0;  // in `inputs_`
  std::uint64_t print_count_ = 0, prints_made_ = 0;
};

void clear_frame(const module_abi::Point& point, const CallRegisters& registers);

}  // namespace sonde_cpu::replay
