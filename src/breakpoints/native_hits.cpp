#include "breakpoints/native_hits.h"

#include "breakpoints/exceptions.h"
#include "inspect/native_values.h"

namespace sonde {

BreakpointHit NativeHits::hit_by(const ThreadRef& thread) {
  const auto holds = [this, thread](const std::string& condition) {
    bool is_true = condition.empty();
    if (is_true) return true;
    runner_.with_calls([&] { is_true = NativeValues(inferior_).is_true({thread, 0}, condition); });
    return is_true;
  };
  const auto text_of = [this, thread](const std::string& expression) {
    std::string text;
    runner_.with_calls([&] {
      text = NativeValues(inferior_).evaluate({thread, 0}, expression, true).text;
    });
    return text;
  };
  return {holds,
          [text_of](const std::string& pattern) { return fill_in_message(pattern, text_of); }};
}

std::optional<StopInfo> NativeHits::at_sites(const std::vector<Sites::Bound>& sites,
                                             const std::vector<ThreadRef>& threads) {
  std::optional<StopInfo> info;
  for (const Sites::Bound& site : sites) {
    const BreakpointRequest* request = table_.enabled(site.breakpoint);
    if (request != nullptr && request->location.kind == Location::Kind::exception) {
      const auto thrown = describe_throw(request->location, inferior_, threads.front().thread);
      if (!thrown || !stops(site.breakpoint, threads.front())) continue;
      if (!info) info = {.stop = {StopReason::exception, FrameRef{threads.front()}, *thrown}};
      info->stop.breakpoints.push_back(site.breakpoint);
      continue;
    }
    const InlinePosition position = site.place.inline_position;
    std::vector<BreakpointHit> hits;
    for (const ThreadRef& thread : threads) {
      inferior_.adjust_stack(thread, [position](Stack& stack) { stand_at(stack, position); });
      hits.push_back(hit_by(thread));
    }
    const std::optional<std::size_t> stopped = policy_.first_to_stop(site.breakpoint, hits);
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
