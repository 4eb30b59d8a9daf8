#include "breakpoints/native_hits.h"

#include "breakpoints/cython_raises.h"
#include "breakpoints/exceptions.h"
#include "inspect/native_values.h"

namespace sonde {

BreakpointHit NativeHits::hit_by(const ThreadRef& thread) {
  const auto holds = [this, thread](const std::string& condition) {
    return condition.empty() || NativeValues(inferior_, &runner_).is_true({thread, 0}, condition);
  };
  const auto text_of = [this, thread](const std::string& expression) {
    return NativeValues(inferior_, &runner_).evaluate({thread, 0}, expression, true).text;
  };
  return {holds,
          [text_of](const std::string& pattern) { return fill_in_message(pattern, text_of); }};
}

std::optional<StopInfo> NativeHits::at_sites(const std::vector<Sites::Bound>& sites,
                                             const std::vector<ThreadRef>& threads, bool counts) {
  std::optional<StopInfo> info;
  for (const Sites::Bound& site : sites) {
    const BreakpointRequest* request = table_.enabled(site.breakpoint);
    if (request != nullptr && request->location.kind == Location::Kind::exception) {
      const ThreadRef& thread = threads.front();
      const bool in_cython = request->location.caught == Caught::raised;
      const auto raised = in_cython
                              ? examine_cython_raise(request->location, inferior_, runner_, thread)
                              : std::nullopt;
      std::optional<std::string> thrown =
          in_cython ? std::nullopt : describe_throw(request->location, inferior_, thread.thread);
      if (raised) {
        thrown = raised->description;
        inferior_.adjust_stack(
            thread, [position = raised->position](Stack& stack) { stand_at(stack, position); });
      }
      if (!thrown || !stops(site.breakpoint, threads.front())) continue;
      if (!info) info = {.stop = {StopReason::exception, FrameRef{threads.front()}, *thrown}};
      if (raised) info->inline_position = raised->position;
      info->stop.breakpoints.push_back(site.breakpoint);
      continue;
    }
    const ThreadId only = request != nullptr ? request->location.thread : 0;
    if (only != 0 && inferior_.launcher_of(threads.front()) != only) continue;
    const InlinePosition position = site.place.inline_position;
    std::vector<BreakpointHit> hits;
    for (const ThreadRef& thread : threads) {
      inferior_.adjust_stack(thread, [position](Stack& stack) { stand_at(stack, position); });
      hits.push_back(hit_by(thread));
    }
    const std::optional<std::size_t> stopped = policy_.first_to_stop(site.breakpoint, hits, counts);
    if (!stopped) continue;
    if (!info) {
      info = {.stop = {.reason = StopReason::breakpoint, .frame = FrameRef{threads[*stopped]}},
              .inline_position = position,
              .reveals_innermost = true};
    }
    info->stop.breakpoints.push_back(site.breakpoint);
  }
  return info;
}

}  // namespace sonde
