#include "device/gpu/warp_hits.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"

namespace sonde {
namespace {

// Each costs several exchanges with gdb, and a GPU holds some hundred thousand threads.
constexpr std::size_t most_evaluations = 4096;

}  // namespace

WarpHits::Key WarpHits::key_of(const KernelThread& thread) {
  return {thread.launch.id, thread.block,
          number_in_block(thread.thread, thread.launch.block) / thread.launch.warp_size};
}

BreakpointHit WarpHits::hit_of(const KernelThread& thread, bool is_tested) {
  FrameValues& values = *parts_.device.values();
  const FrameRef frame{{.kernel = thread}};
  const auto holds = [&values, frame, is_tested](const std::string& condition) {
    return is_tested || condition.empty() ||
           values.evaluate(frame, fmt::format("({}) ? 1 : 0", condition), false).text != "0";
  };
  const auto message = [&values, frame](const std::string& pattern) {
    return fill_in_message(pattern, [&](const std::string& expression) {
      return values.evaluate(frame, expression, true).text;
    });
  };
  return {holds, message};
}

bool WarpHits::stops(BreakpointId id, const KernelThread& thread) {
  const ActiveWarp alone{thread, 1};
  return judge({alone, {id}}, std::nullopt).has_value();
}

std::optional<WarpHits::Hit> WarpHits::judge(const Waiting& waiting,
                                             const std::optional<KernelThread>& preferred) {
  std::vector<KernelThread> threads = waiting.warp.threads();
  std::stable_partition(threads.begin(), threads.end(),
                        [&](const KernelThread& each) { return each == preferred; });
  std::vector<BreakpointHit> hits;
  hits.reserve(threads.size());
  for (const KernelThread& each : threads) hits.push_back(hit_of(each, waiting.is_tested));
  std::optional<Hit> hit;
  for (const BreakpointId id : waiting.breakpoints) {
    // Every warp passes a kernel's entry, and `catch launch` is for the launch.
    const BreakpointRequest* request = parts_.table.enabled(id);
    const bool is_catch =
        request != nullptr && request->location.kind == Location::Kind::kernel_launch;
    if (is_catch && caught_.contains({id, waiting.warp.first.launch.id})) continue;
    const std::optional<std::size_t> first = parts_.policy.first_to_stop(id, hits);
    if (!first) continue;
    if (is_catch) caught_.emplace(id, waiting.warp.first.launch.id);
    if (!hit) hit = Hit{threads[*first]};
    hit->breakpoints.push_back(id);
  }
  return hit;
}

bool WarpHits::needs_evaluation(const Waiting& waiting) const {
  return !waiting.is_tested && std::ranges::any_of(waiting.breakpoints, [&](BreakpointId id) {
    const BreakpointRequest* request = parts_.table.enabled(id);
    return request != nullptr && !request->condition.empty();
  });
}

void WarpHits::add(const std::vector<ActiveWarp>& warps) {
  std::vector<Waiting> arrivals;
  std::set<Key> keys;
  for (const ActiveWarp& warp : warps) {
    const std::vector<BreakpointId> ids = parts_.breakpoints.at(warp.pc);
    const Key key = key_of(warp.first);
    if (ids.empty() || (std::exchange(seen_[key], warp.pc) == warp.pc && !warp.has_reported))
      continue;
    keys.insert(key);
    const bool is_tested =
        warp.has_reported && ids.size() == 1 && parts_.breakpoints.has_condition_in_gdb(ids[0]);
    Waiting logs{warp, {}, is_tested};
    Waiting stops = logs;
    for (const BreakpointId id : ids) {
      const BreakpointRequest* request = parts_.table.enabled(id);
      const bool is_log = request != nullptr && !request->log_message.empty();
      (is_log ? logs : stops).breakpoints.push_back(id);
    }
    // A log message whose condition fails makes a stop, which is not worked out again.
    if (const std::optional<Hit> failed = judge(logs, std::nullopt)) failed_ = failed;
    if (!stops.breakpoints.empty()) arrivals.push_back(std::move(stops));
    if (failed_) break;
  }
  std::erase_if(waiting_,
                [&](const Waiting& each) { return keys.contains(key_of(each.warp.first)); });
  waiting_.insert(waiting_.end(), arrivals.begin(), arrivals.end());
  limit_evaluations();
}

// gdb has already searched them for the first that meets the condition, and that one is kept.
void WarpHits::limit_evaluations() {
  std::size_t threads = 0;
  std::erase_if(waiting_, [&](const Waiting& each) {
    if (!needs_evaluation(each)) return false;
    threads += static_cast<std::size_t>(std::popcount(each.warp.lanes));
    return threads > most_evaluations;
  });
  if (threads <= most_evaluations) return;
  parts_.notifier.notice(fmt::format(
      "{} threads reached a breakpoint with a condition together. Sonde tests {} of them, from the "
      "first that meets it, and lets the others pass. A log message is tested in every thread.",
      threads, most_evaluations));
}

std::optional<WarpHits::Hit> WarpHits::take() {
  std::optional<Hit> hit = std::exchange(failed_, std::nullopt);
  std::size_t passed = 0;
  const auto is_enabled = [&](BreakpointId id) { return parts_.table.enabled(id) != nullptr; };
  while (!hit && !waiting_.empty()) {
    const Waiting next = std::move(waiting_.front());
    waiting_.pop_front();
    if (std::ranges::none_of(next.breakpoints, is_enabled)) continue;
    if (parts_.device.pc_of(next.warp.threads().front()) == next.warp.pc) {
      hit = judge(next, std::nullopt);
    } else if (!needs_evaluation(next) && judge(next, std::nullopt)) {
      ++passed;
    }
  }
  if (passed > 0) {
    parts_.notifier.notice(fmt::format("{} other {} ran past a breakpoint during the step.", passed,
                                       passed == 1 ? "warp" : "warps"));
  }
  return hit;
}

std::optional<WarpHits::Hit> WarpHits::take_for(const KernelThread& thread) {
  if (failed_) return std::exchange(failed_, std::nullopt);
  const auto found = std::ranges::find_if(
      waiting_, [&](const Waiting& each) { return key_of(each.warp.first) == key_of(thread); });
  if (found == waiting_.end()) return std::nullopt;
  const Waiting own = std::move(*found);
  waiting_.erase(found);
  if (parts_.device.pc_of(own.warp.threads().front()) != own.warp.pc) return std::nullopt;
  return judge(own, thread);
}

}  // namespace sonde
