// How long each thread of a process has slept, and in what. It only reads /proc and memory.
#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "target/memory.h"
#include "target/registers.h"

namespace sonde {

struct Sleep {
  using Clock = std::chrono::steady_clock;

  ThreadRegisters call;
  std::uint64_t count = 0;  // of all the thread's sleeps
  Clock::time_point since;  // when this one was first seen
  std::optional<std::chrono::nanoseconds> timeout;
  bool ended_early = false;  // the one before waited for input or output, and that came

  [[nodiscard]] bool waits_for_io() const;
  // Nothing but a timer or a signal ends it.
  [[nodiscard]] bool is_plain() const;
};

class Sleepers {
 public:
  void look(ProcessId process, const Memory& memory);
  // Sonde has just woken the threads itself, which the next look must not count.
  void note_pause() { was_paused_ = true; }
  [[nodiscard]] const std::map<ThreadId, Sleep>& all() const { return sleeps_; }

 private:
  std::map<ThreadId, Sleep> sleeps_;
  Sleep::Clock::time_point looked_at_;
  bool was_paused_ = false;
};

}  // namespace sonde
