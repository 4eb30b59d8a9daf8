#include "breakpoints/hits.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "breakpoints/exceptions.h"
#include "inspect/native_values.h"

namespace sonde {

void Hits::log(BreakpointId id, const std::string& message) {
  context_.tell([id, message](Listener& listener) { listener.on_log(id, message); });
}

void Hits::report_failure(BreakpointId id, const std::string& error) {
  context_.error(Error(ErrorCode::evaluation,
                       fmt::format("the condition of breakpoint {} failed: {}", id, error),
                       fmt::format("Change it with `condition {} EXPRESSION`.", id))
                     .what());
}

bool Hits::may_stop(const std::vector<agent::Hit>& hits) const {
  return std::ranges::any_of(hits, [&](const agent::Hit& hit) {
    const BreakpointRequest* request = context_.table.enabled(hit.breakpoint);
    return request != nullptr && request->log_message.empty();
  });
}

std::vector<BreakpointId> Hits::in_python(const std::vector<agent::Hit>& hits) {
  std::vector<BreakpointId> stopping;
  for (const agent::Hit& hit : hits) {
    const BreakpointRequest* request = context_.table.enabled(hit.breakpoint);
    if (request == nullptr) continue;
    if (!hit.error.empty()) {
      report_failure(hit.breakpoint, hit.error);
    } else if (!context_.table.count_hit(hit.breakpoint)) {
      continue;
    } else if (!request->log_message.empty()) {
      log(hit.breakpoint, hit.message);
      continue;
    }
    stopping.push_back(hit.breakpoint);
  }
  return stopping;
}

bool Hits::passes(const BreakpointRequest& request, const ThreadRef& thread) {
  bool holds = request.condition.empty();
  if (holds) return true;
  NativeValues values(inferior_);
  excursions_.with_calls([&] { holds = values.is_true({thread, 0}, request.condition); });
  values.release();
  return holds;
}

std::string Hits::message_for(const std::string& pattern, const ThreadRef& thread) {
  std::string message;
  NativeValues values(inferior_);
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool doubled = (pattern[i] == '{' || pattern[i] == '}') && pattern[i + 1] == pattern[i];
    const std::size_t end =
        pattern[i] == '{' && !doubled ? pattern.find('}', i) : std::string::npos;
    if (end == std::string::npos) {
      message += pattern[doubled ? i++ : i];
      continue;
    }
    const std::string expression = pattern.substr(i + 1, end - i - 1);
    try {
      excursions_.with_calls([&] {
        message += values.evaluate({thread, 0}, expression, true).text;
      });
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      message += fmt::format("<{}>", error.cause());
    }
    i = end;
  }
  values.release();
  return message;
}

std::optional<ThreadRef> Hits::first_to_stop(BreakpointId id,
                                             const std::vector<ThreadRef>& threads) {
  if (context_.table.enabled(id) == nullptr) return std::nullopt;
  const BreakpointRequest request = *context_.table.enabled(id);
  bool counted = false;
  for (const ThreadRef& thread : threads) {
    try {
      if (!passes(request, thread)) continue;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      report_failure(id, error.cause());
      return thread;
    }
    if (!std::exchange(counted, true) && !context_.table.count_hit(id)) break;
    if (request.log_message.empty()) return thread;
    log(id, message_for(request.log_message, thread));
  }
  return std::nullopt;
}

bool Hits::stops(BreakpointId id, const ThreadRef& thread) {
  return first_to_stop(id, {thread}).has_value();
}

std::optional<StopInfo> Hits::at_sites(const std::vector<Sites::Bound>& sites,
                                       const std::vector<ThreadRef>& threads) {
  std::optional<StopInfo> info;
  for (const Sites::Bound& site : sites) {
    const BreakpointRequest* request = context_.table.enabled(site.breakpoint);
    if (request != nullptr && request->location.kind == Location::Kind::exception) {
      const auto thrown = describe_throw(request->location, inferior_, threads.front().thread);
      if (!thrown || !stops(site.breakpoint, threads.front())) continue;
      if (!info) info = {.stop = {StopReason::exception, FrameRef{threads.front()}, *thrown}};
      info->stop.breakpoints.push_back(site.breakpoint);
      continue;
    }
    const InlinePosition inline_position = site.place.inline_position;
    for (const ThreadRef& thread : threads) {
      inferior_.adjust_stack(thread,
                             [inline_position](Stack& stack) { stand_at(stack, inline_position); });
    }
    const std::optional<ThreadRef> stopped = first_to_stop(site.breakpoint, threads);
    if (!stopped) continue;
    if (!info) {
      info = {.stop = {.reason = StopReason::breakpoint, .frame = FrameRef{*stopped}},
              .inline_position = inline_position,
              .reveals_innermost = true};
    }
    info->stop.breakpoints.push_back(site.breakpoint);
  }
  return info;
}

}  // namespace sonde
