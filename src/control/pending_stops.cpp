#include "control/pending_stops.h"

#include <algorithm>

namespace sonde {

bool PendingStops::has_stop_of(ThreadId thread) const {
  return std::ranges::any_of(
      stops_, [&](const StopInfo& each) { return each.stop.frame.thread.thread == thread; });
}

void PendingStops::drop_stop_of(ThreadId thread) {
  std::erase_if(stops_,
                [&](const StopInfo& each) { return each.stop.frame.thread.thread == thread; });
}

std::optional<StopInfo> PendingStops::take_stop() {
  const auto is_enabled = [&](BreakpointId id) { return table_.enabled(id) != nullptr; };
  while (!stops_.empty()) {
    StopInfo info = std::move(stops_.front());
    stops_.pop_front();
    if (std::ranges::any_of(info.stop.breakpoints, is_enabled)) return info;
  }
  return std::nullopt;
}

std::optional<StopInfo> PendingStops::take_python_stop() {
  while (!calls_.empty()) {
    const AgentCall& call = shown_calls_.emplace_back(std::move(calls_.front()));
    calls_.pop_front();
    const std::vector<BreakpointId> stopping = policy_.stopping(call.request.hits);
    if (stopping.empty()) continue;
    return StopInfo{
        .stop = {StopReason::breakpoint, {{call.process, call.request.thread}}, {}, stopping}};
  }
  return std::nullopt;
}

void PendingStops::answer_shown_calls() {
  for (AgentCall& call : std::exchange(shown_calls_, {})) call.answer();
}

}  // namespace sonde
