// The signs, seen from outside, that one process is advancing.
#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "hangs/progress.h"
#include "hangs/sleepers.h"
#include "hangs/traffic.h"
#include "inferior/inferior.h"

namespace sonde {

class WatchedProcess {
 public:
  using Clock = std::chrono::steady_clock;

  explicit WatchedProcess(ProcessId id) : inferior_(id, user_code_) {}

  // Since the last call.
  bool has_advanced();
  void start_period();
  // Native code can work for long with no sign of it in Python. Busy threads that only go round
  // are added to `spinning` instead.
  std::vector<ThreadId> computing_threads(std::chrono::nanoseconds period, const Sampler& sample,
                                          std::vector<ThreadId>& spinning);
  // The threads that have waited for another that long. Empty if they all had at the last call.
  std::vector<ThreadId> new_long_waits(std::chrono::nanoseconds limit);
  Sleepers& sleepers() { return sleepers_; }

 private:
  bool is_transferring();
  bool has_reached_new_sleep();
  std::optional<std::size_t> sleeper_digest(const ThreadRegisters& sleeper);

  UserCode user_code_;
  Inferior inferior_;
  int ticks_ = 0;
  std::string pulse_;
  Sleepers sleepers_;
  Traffic traffic_;
  std::map<ThreadId, std::size_t> native_digests_;
  std::set<std::pair<std::string, int>> sleeping_lines_;  // since the pulse last changed
  std::set<std::pair<ThreadId, Clock::time_point>> long_waits_;
  std::map<ThreadId, std::chrono::nanoseconds> times_;
};

}  // namespace sonde
