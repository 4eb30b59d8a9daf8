#pragma once

#include <optional>
#include <vector>

#include "inferior/inferior.h"
#include "inferior/stop_info.h"
#include "model/notifier.h"

namespace sonde {

// Decides what becomes of the CPU device's faults and warnings, in all the processes of a session.
class Reports {
 public:
  explicit Reports(Notifier& notifier) : notifier_(notifier) {}

  void start_run(std::vector<Suppression> suppressions);
  // Whether a report has been made that the program could go on from, and so may have hidden.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  // For a thread that has halted with the event at `address`. Nothing if it goes on.
  std::optional<StopInfo> examine(Inferior& inferior, const ThreadRef& thread, Address address,
                                  const CpuRuntime::Event& event);

 private:
  Notifier& notifier_;
  std::vector<Suppression> suppressions_;
  bool has_failed_ = false;
};

}  // namespace sonde
