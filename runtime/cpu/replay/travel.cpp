#include "replay/travel.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "check/modules.h"
#include "engine/limits.h"

namespace sonde_cpu::replay {
namespace {

using abi::Errand;
using abi::Finding;

constexpr std::size_t most_findings_back = 1 << 14;
constexpr std::size_t most_findings_ahead = 1 << 8;
constexpr std::uint64_t thread_bits = (1 << abi::decision_shift) - 1;

std::string_view bytes_of(const abi::Watch& watch) {
  return {reinterpret_cast<const char*>(watch.address), watch.size};
}

}  // namespace

Travel::Travel(Recording& recording, const abi::TravelRequest& request, Position limit,
               int warp_size)
    : recording_(recording),
      request_(request),
      limit_(limit),
      warp_size_(warp_size),
      has_watches_(request.watch_count != 0) {}

void Travel::start() {
  last_hook_ = last_moment_ = Recording::between_slices();
  forget_watched_values();
}

bool Travel::has_reached_limit(Position position) const {
  if (position.ticks == abi::after_slice) position.pc |= thread_bits;
  return position >= limit_;
}

bool Travel::is_followed(abi::ThreadIndex thread) const {
  return request_.lists_lines != 0 && request_.thread == thread;
}

void Travel::before_slice(abi::ThreadIndex thread) {
  if (request_.lists_lines != 0 && request_.thread == abi::any_thread) request_.thread = thread;
  observe_resumption(thread);
  follows_slice_ = is_followed(thread);
  if (follows_slice_) stands_at_last_line_ = false;
  last_moment_ = Recording::between_slices();
}

void Travel::look_ahead() {
  due_ = std::min(limit_, recording_.next_due());
}

void Travel::forget_watched_values() {
  watched_values_.clear();
  for (const abi::Watch& watch : std::span(request_.watches.data(), request_.watch_count))
    watched_values_.emplace_back(bytes_of(watch));
}

// Writes to a frame have no hook, so a change is found by looking at each hook that there is.
void Travel::observe_watches(Position position, const Hook& hook) {
  using Kind = abi::Watch::Kind;
  const abi::ThreadIndex thread = recording_.thread();
  for (Finding& begun : std::exchange(begun_accesses_, {})) {
    begun.after = begun.thread == thread ? position : begun.position;
    add(begun, position);
  }
  for (std::uint32_t index = 0; index < request_.watch_count; ++index) {
    const abi::Watch& watch = request_.watches[index];
    if (watch.thread != abi::any_thread && watch.thread != thread) continue;
    Finding finding = {Finding::Kind::watch, index, position, position, hook.pc,
                       hook.frame,           thread};
    const Extent extent = {watch.address, watch.address + watch.size};
    if (watch.kind != Kind::change) {
      if ((watch.kind != Kind::write && hook.read.meets(extent)) ||
          (watch.kind != Kind::read && hook.written.meets(extent)))
        begun_accesses_.push_back(finding);
    } else if (bytes_of(watch) != watched_values_[index]) {
      watched_values_[index] = bytes_of(watch);
      finding.position = last_moment_;
      add(finding, position);
    }
  }
}

// Whether the followed thread has come to another line than the one that this frame was on.
bool Travel::starts_line(const Hook& hook) {
  while (!lines_.empty() && lines_.back().first < hook.frame) lines_.pop_back();
  const std::uint64_t line = modules::line_of_pad(hook.pc - abi::pad.size());
  if (line == 0) return false;
  if (lines_.empty() || lines_.back().first != hook.frame) lines_.emplace_back(hook.frame, 0);
  const bool is_new = std::exchange(lines_.back().second, line) != line;
  return is_new && hook.frame >= request_.lowest_frame;
}

bool Travel::is_warps_first(abi::ThreadIndex thread, const Hook& hook) {
  Visits& visits = visits_[{thread.block, hook.pc}];
  visits.by_thread.resize(limits::block_threads);
  const std::uint32_t visit = visits.by_thread[thread.thread]++;
  if (!hook.is_due_site) return false;
  std::vector<bool>& listed = visits.listed_by_warp[thread.thread / warp_size_];
  listed.resize(std::max<std::size_t>(listed.size(), visit + 1));
  const bool is_first = !listed[visit];
  listed[visit] = true;
  return is_first;
}

void Travel::observe(Position position, const Hook& hook, bool parks) {
  const abi::ThreadIndex thread = recording_.thread();
  if (hook.kind != Hook::Kind::new_frame) last_hook_ = last_moment_ = position;
  if (follows_slice_) stands_at_last_line_ = false;
  if (hook.kind == Hook::Kind::new_frame && follows_slice_) {
    while (!lines_.empty() && lines_.back().first <= hook.frame) lines_.pop_back();
    if (hook.frame >= request_.lowest_frame)
      add({Finding::Kind::function_entry, 0, position, position, hook.pc, hook.frame, thread},
          position);
  }
  if (hook.kind == Hook::Kind::after_call && follows_slice_ && request_.lists_returns != 0 &&
      hook.frame >= request_.lowest_frame)
    add({Finding::Kind::line, 0, position, position, hook.pc - 1, hook.frame, thread}, position);
  if (hook.kind != Hook::Kind::pad) return;
  Parked here = {position, hook.pc - abi::pad.size(), hook.frame,
                 follows_slice_ && starts_line(hook), false};
  if (request_.lists_sites != 0 && (request_.lists_lines == 0 || follows_slice_)) {
    const bool is_first = is_warps_first(thread, hook);
    here.is_site = hook.is_due_site && (is_first || parks || thread == request_.thread ||
                                        request_.lists_every_lane != 0);
  }
  if (!here.is_line && !here.is_site) return;
  if (parks) {
    parked_[{thread.block, thread.thread}] = here;
  } else {
    list(thread, here, position);
  }
}

void Travel::list(abi::ThreadIndex thread, const Parked& parked, Position position) {
  if (parked.is_line) {
    add({Finding::Kind::line, 0, position, position, parked.pad, parked.frame, thread},
        parked.since);
    stands_at_last_line_ = position.ticks == abi::after_slice && !findings_.empty() &&
                           findings_.back().position == position;
  }
  if (!parked.is_site) return;
  const abi::ThreadIndex first = {thread.block, thread.thread - thread.thread % warp_size_};
  const std::uint64_t lane = std::uint64_t{1} << (thread.thread - first.thread);
  for (auto other = findings_.rbegin(); other != findings_.rend() && other->position == position;
       ++other) {
    if (other->kind != Finding::Kind::site || other->pc != parked.pad || other->thread != first)
      continue;
    other->lanes |= lane;
    return;
  }
  add({Finding::Kind::site, 0, position, position, parked.pad, parked.frame, first, lane},
      position);
}

void Travel::list_parked(Key first, Key last, std::uint64_t pad, bool at_one_moment) {
  for (auto each = parked_.lower_bound(first); each != parked_.end() && each->first <= last;) {
    const auto& [key, parked] = *each;
    if (pad != 0 && parked.pad != pad) {
      ++each;
      continue;
    }
    Position position = Recording::between_slices();
    if (!at_one_moment) position.pc |= 1 + key.second / warp_size_;
    list({key.first, key.second}, parked, position);
    each = parked_.erase(each);
  }
}

void Travel::observe_report(const Decision& report) {
  const std::uint32_t first = report.thread - report.thread % warp_size_;
  list_parked({report.block, first}, {report.block, first + warp_size_ - 1}, report.position.pc,
              true);
}

void Travel::observe_resumption(abi::ThreadIndex thread) {
  const Key key(thread.block, thread.thread);
  list_parked(key, key, 0, false);
}

void Travel::observe_release(std::uint32_t block) {
  list_parked({block, 0}, {block, UINT32_MAX}, 0, false);
}

void Travel::finish_block(std::uint32_t block) {
  visits_.erase(visits_.lower_bound({block, 0}), visits_.upper_bound({block, UINT64_MAX}));
}

void Travel::add(const Finding& finding, Position reached) {
  if (request_.errand == Errand::back ? finding.position >= request_.position
                                      : reached <= request_.position)
    return;
  findings_.push_back(finding);
  if (request_.errand == Errand::back && findings_.size() > most_findings_back) {
    findings_.pop_front();
    is_cut_ = true;
  }
  if (request_.errand == Errand::ahead && findings_.size() == most_findings_ahead) {
    limit_ = due_ = finding.after;
    is_cut_ = true;
  }
}

// Going back, the line on which the followed thread still stands is no earlier line.
std::vector<Finding> Travel::take_findings() {
  std::vector<Finding> found(findings_.begin(), findings_.end());
  if (request_.errand != Errand::back) return found;
  // An access that has begun lies before the limit, though no hook has followed it.
  for (const Finding& begun : begun_accesses_) {
    if (begun.position < request_.position) found.push_back(begun);
  }
  const auto line = std::find_if(found.rbegin(), found.rend(), [](const Finding& each) {
    return each.kind == Finding::Kind::line;
  });
  if (stands_at_last_line_ && line != found.rend()) {
    const Position current = line->position;
    std::erase_if(found, [&](const Finding& each) { return each.position == current; });
  }
  return found;
}

}  // namespace sonde_cpu::replay
