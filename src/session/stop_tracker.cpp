#include "session/stop_tracker.h"

#include <algorithm>

namespace sonde {

void StopTracker::add(const Stop& stop) {
  const ProcessId process = stop.frame.thread.process;
  Entry entry{stop};  // `stop` may be the one that is about to be removed
  remove(process);
  by_process_[process] = entries_.insert(entries_.end(), std::move(entry));
}

void StopTracker::remove(ProcessId process) {
  if (const auto found = by_process_.extract(process)) entries_.erase(found.mapped());
  if (focus_ && focus_->thread.process == process) set_focus(std::nullopt);
}

void StopTracker::clear() {
  entries_.clear();
  by_process_.clear();
  select_process(0);
}

const Stop* StopTracker::of(ProcessId process) const {
  const auto found = by_process_.find(process);
  return found == by_process_.end() ? nullptr : &found->second->stop;
}

const Stop* StopTracker::next_waiting() const {
  for (const Entry& entry : entries_) {
    if (!focus_ || entry.stop.frame.thread.process != focus_->thread.process) return &entry.stop;
  }
  return nullptr;
}

const Stop* StopTracker::current(const std::function<bool(ProcessId)>& accepts) const {
  const auto is_accepted = [&](const Stop& stop) {
    return !accepts || accepts(stop.frame.thread.process);
  };
  const Stop* focused = focus_ ? of(focus_->thread.process) : nullptr;
  if (focused != nullptr && is_accepted(*focused)) return focused;
  const auto newest = std::find_if(entries_.rbegin(), entries_.rend(),
                                   [&](const Entry& entry) { return is_accepted(entry.stop); });
  return newest == entries_.rend() ? nullptr : &newest->stop;
}

void StopTracker::mark_reported(ProcessId process) {
  const auto found = by_process_.find(process);
  if (found != by_process_.end()) found->second->reported = true;
}

bool StopTracker::has_unreported() const {
  return !std::ranges::all_of(entries_, &Entry::reported);
}

void StopTracker::set_focus(const std::optional<FrameRef>& frame) {
  focus_ = frame;
  if (focus_) selected_process_ = focus_->thread.process;
  ++focus_generation_;
}

void StopTracker::select_process(ProcessId process) {
  set_focus(std::nullopt);
  selected_process_ = process;
}

}  // namespace sonde
