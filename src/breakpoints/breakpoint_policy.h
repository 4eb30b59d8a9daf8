#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "breakpoints/breakpoint_table.h"
#include "model/notifier.h"
#include "runtime/agent/protocol.h"

namespace sonde {

// One thread at one breakpoint. Each layer evaluates in its own language, and reports a failure by
// throwing ErrorCode::evaluation.
struct BreakpointHit {
  std::function<bool(const std::string& condition)> holds;  // the condition may be empty
  std::function<std::string(const std::string& pattern)> message;
};

// A log message with each {expression} replaced by `text_of` it, or by <why that failed>.
std::string fill_in_message(std::string_view pattern,
                            const std::function<std::string(const std::string&)>& text_of);

// Conditions, hit counts and log messages, for Python, native code and every device.
class BreakpointPolicy {
 public:
  BreakpointPolicy(BreakpointTable& table, Notifier& notifier)
      : table_(table), notifier_(notifier) {}

  // Counts the hit if its condition holds, and logs it if it has a message. A condition that fails
  // is reported, and stops the thread.
  bool stops(BreakpointId id, const BreakpointHit& hit);
  // For threads that arrive together, such as the lanes of a warp. Every thread counts. Returns the
  // index of the first that stops. Unless it `counts`, as when going backwards, only the condition
  // decides.
  std::optional<std::size_t> first_to_stop(BreakpointId id, const std::vector<BreakpointHit>& hits,
                                           bool counts = true);

  // The agent has tested the conditions and made the messages. Returns the breakpoints that stop.
  std::vector<BreakpointId> stopping(const std::vector<agent::Hit>& hits);
  // Whether `stopping` might return any. This counts nothing.
  [[nodiscard]] bool may_stop(const std::vector<agent::Hit>& hits) const;

 private:
  BreakpointTable& table_;
  Notifier& notifier_;
};

}  // namespace sonde
