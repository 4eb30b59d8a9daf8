#include "control/reverse/seeker.h"

#include <algorithm>
#include <tuple>

namespace sonde {
namespace {

using AbiWatch = sonde_cpu::abi::Watch;

AbiWatch::Kind kind_of(WatchAccess access) {
  if (access == WatchAccess::write) return AbiWatch::Kind::change;
  return access == WatchAccess::read ? AbiWatch::Kind::read : AbiWatch::Kind::access;
}

}  // namespace

std::optional<StopInfo> stop_if_diverged(const Traveller& traveller) {
  if (traveller.state().has_diverged == 0) return std::nullopt;
  return StopInfo{
      .stop = {StopReason::step, FrameRef{traveller.thread_at(traveller.state().thread)},
               "The launch did not repeat itself after this point, since something outside the "
               "kernel has changed its memory. It will run on from here."}};
}

Seeker::Seeker(ProgramImage& image, Traveller& traveller, Errand direction,
               sonde_cpu::abi::ThreadIndex thread, LineGoal* goal)
    : image_(image),
      traveller_(traveller),
      goal_(goal),
      request_{.errand = direction, .thread = thread, .lists_sites = 1} {
  if (goal != nullptr) goal->describe(request_);
  // A hit count, a message or a condition that only Sonde can decide needs every thread.
  request_.lists_every_lane = image.inferior.cpu_runtime()->has_undecidable_condition() ? 1 : 0;
  for (const Breakpoint& each : image.session.table.all()) {
    if (!each.request.hit_condition.empty() || !each.request.log_message.empty())
      request_.lists_every_lane = 1;
  }
  for (const Watchpoints::Place& place : image.watchpoints.places()) {
    if (request_.watch_count == request_.watches.size()) break;
    request_.watches.at(request_.watch_count++) = {
        place.bytes.start, static_cast<std::uint32_t>(place.bytes.end - place.bytes.start),
        kind_of(place.access),
        place.owner ? Traveller::index_of(*place.owner) : sonde_cpu::abi::any_thread};
    watched_.push_back(place.id);
  }
}

void Seeker::ignore_breakpoints() {
  request_.lists_sites = 0;
  request_.watch_count = 0;
}

std::optional<StopInfo> Seeker::seek(Traveller::Position from) {
  const auto moment = [this](const Finding& each) {
    return is_backwards() ? each.position : each.after;
  };
  for (;;) {
    request_.position = from;
    std::vector<Finding> findings = traveller_.search(request_);
    if (std::optional<StopInfo> stop = stop_if_diverged(traveller_)) return stop;
    const bool is_last = traveller_.state().is_complete != 0 || findings.empty();
    for (const Finding& finding : findings)
      from = is_backwards() ? std::min(from, moment(finding)) : std::max(from, moment(finding));
    if (goal_ != nullptr) goal_->keep_stops(findings);
    // At one moment, a watchpoint or a breakpoint says more than a line.
    std::ranges::stable_sort(findings, [&](const Finding& a, const Finding& b) {
      if (moment(a) == moment(b)) return a.kind > b.kind;
      return is_backwards() == (moment(a) > moment(b));
    });
    for (const Finding& finding : findings) {
      std::optional<StopInfo> stop = finding.kind == Finding::Kind::watch  ? try_watch(finding)
                                     : finding.kind == Finding::Kind::site ? try_site(finding)
                                                                           : try_line(finding);
      if (std::optional<StopInfo> other = stop_if_diverged(traveller_)) return other;
      if (stop) return stop;
    }
    if (is_last) return std::nullopt;
  }
}

std::optional<StopInfo> Seeker::try_line(const Finding& finding) {
  const std::optional<InlinePosition> position = goal_->ends_step(finding);
  if (!position) return std::nullopt;
  traveller_.arrive(finding.position);
  return StopInfo{.stop = {StopReason::step, FrameRef{traveller_.thread_at(finding.thread)}},
                  .inline_position = position};
}

std::optional<StopInfo> Seeker::try_site(const Finding& finding) {
  const std::vector<Sites::Bound> sites = image_.sites.at(finding.pc, true);
  if (sites.empty()) return std::nullopt;
  traveller_.arrive(finding.position);
  if (traveller_.state().has_diverged != 0) return std::nullopt;
  std::vector<ThreadRef> threads;
  for (std::uint32_t lane = 0; lane < 64; ++lane) {
    if (((finding.lanes >> lane) & 1U) == 0) continue;
    const sonde_cpu::abi::ThreadIndex index = {finding.thread.block, finding.thread.thread + lane};
    const bool has_focus = is_backwards() && index == request_.thread;
    threads.insert(has_focus ? threads.begin() : threads.end(), traveller_.thread_at(index));
  }
  return image_.hits.at_sites(sites, threads, !is_backwards());
}

// The condition sees the new value in either direction. Going back, the stop is before the write.
std::optional<StopInfo> Seeker::try_watch(const Finding& finding) {
  const BreakpointId id = watched_.at(finding.watch);
  const auto value_at = [&](Traveller::Position position) {
    traveller_.arrive(position);
    return image_.watchpoints.value_now(id, traveller_.thread_at(finding.thread));
  };
  const std::optional<std::string> before = value_at(finding.position);
  const std::optional<std::string> after = value_at(finding.after);
  if (!before || !after) return std::nullopt;
  const ThreadRef thread = traveller_.thread_at(finding.thread);
  if (!(is_backwards() ? image_.hits.holds(id, thread) : image_.hits.stops(id, thread)))
    return std::nullopt;
  if (is_backwards()) traveller_.arrive(finding.position);
  const std::string name = image_.session.table.get(id).request.location.name;
  std::string description = name + " is " + *after;
  if (before != after) {
    description = name + (is_backwards() ? " is about to change from " : " changed from ") +
                  *before + " to " + *after;
  }
  return StopInfo{.stop = {StopReason::watch, FrameRef{thread}, description, {id}}};
}

}  // namespace sonde
