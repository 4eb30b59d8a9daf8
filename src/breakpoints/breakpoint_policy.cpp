#include "breakpoints/breakpoint_policy.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/brackets.h"
#include "base/error.h"
#include "breakpoints/log_fields.h"

namespace sonde {

std::string fill_in_message(std::string_view pattern,
                            const std::function<std::string(const std::string&)>& text_of) {
  std::string message;
  while (!pattern.empty()) {
    const bool doubled = pattern.starts_with("{{") || pattern.starts_with("}}");
    const std::size_t end =
        pattern.front() == '{' ? end_of_group(pattern, 0) : std::string_view::npos;
    if (doubled || end == std::string_view::npos) {
      message += pattern.front();
      pattern.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    try {
      message += fill_in_field(pattern.substr(1, end - 2), text_of);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      message += fmt::format("<{}>", error.cause());
    }
    pattern.remove_prefix(end);
  }
  return message;
}

std::optional<std::size_t> BreakpointPolicy::first_to_stop(BreakpointId id,
                                                           const std::vector<BreakpointHit>& hits,
                                                           bool counts) {
  if (table_.enabled(id) == nullptr) return std::nullopt;
  const BreakpointRequest request = *table_.enabled(id);
  std::optional<std::size_t> first;
  for (std::size_t index = 0; index < hits.size(); ++index) {
    try {
      if (!hits[index].holds(request.condition)) continue;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      if (first) break;
      const std::string cause =
          fmt::format("the condition of breakpoint {} failed: {}", id, error.cause());
      const std::string remedy = fmt::format("Change it with `condition {} EXPRESSION`.", id);
      notifier_.error(Error(ErrorCode::evaluation, cause, remedy).what());
      return index;
    }
    if (!counts) return request.log_message.empty() ? std::optional(index) : std::nullopt;
    if (!table_.count_hit(id)) continue;
    if (!request.log_message.empty()) {
      notifier_.tell([id, message = hits[index].message(request.log_message)](Listener& listener) {
        listener.on_log(id, message);
      });
    } else if (!first) {
      first = index;
    }
  }
  return first;
}

bool BreakpointPolicy::stops(BreakpointId id, const BreakpointHit& hit) {
  return first_to_stop(id, {hit}).has_value();
}

std::vector<BreakpointId> BreakpointPolicy::stopping(const std::vector<agent::Hit>& hits) {
  std::vector<BreakpointId> ids;
  for (const agent::Hit& hit : hits) {
    const auto holds = [&](const std::string& /*condition*/) {
      if (!hit.error.empty()) throw Error(ErrorCode::evaluation, hit.error);
      return true;
    };
    const auto message = [&](const std::string& /*pattern*/) { return hit.message; };
    if (stops(hit.breakpoint, {holds, message})) ids.push_back(hit.breakpoint);
  }
  return ids;
}

bool BreakpointPolicy::may_stop(const std::vector<agent::Hit>& hits) const {
  return std::ranges::any_of(hits, [&](const agent::Hit& hit) {
    const BreakpointRequest* request = table_.enabled(hit.breakpoint);
    return request != nullptr && request->log_message.empty();
  });
}

}  // namespace sonde
