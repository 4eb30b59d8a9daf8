// Which processes are stopped, in what order they stopped, and which frame is selected. A front end
// owns one and feeds it the session's events; the commands read it and move the focus.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>

#include "model/model.h"

namespace sonde {

class StopTracker {
 public:
  // Replaces the process's earlier stop. The focus stays where it is, unless it was in that one.
  void add(const Stop& stop);
  // The process runs again or has ended. If it had the focus, nothing has.
  void remove(ProcessId process);
  void clear();

  // These return null if there is no such stop. A stop stays valid until it is removed.
  [[nodiscard]] const Stop* of(ProcessId process) const;
  // The oldest stop outside the focused process: the next one to show.
  [[nodiscard]] const Stop* next_waiting() const;
  // Among the processes that `accepts` (by default, all): the focused one's, or else the newest.
  [[nodiscard]] const Stop* current(const std::function<bool(ProcessId)>& accepts = {}) const;

  // Records that the user has been told of the process's stop.
  void mark_reported(ProcessId process);
  [[nodiscard]] bool has_unreported() const;

  // The selected frame. There is none while the selected process runs.
  [[nodiscard]] const std::optional<FrameRef>& focus() const { return focus_; }
  void set_focus(const std::optional<FrameRef>& frame);
  // The process that has the focus or had it last; 0 before any has.
  [[nodiscard]] ProcessId selected_process() const { return selected_process_; }
  // Selects a process, which may be running, and no frame.
  void select_process(ProcessId process);
  // Goes up whenever the focus is set or lost, so that what depends on it can tell.
  [[nodiscard]] std::uint64_t focus_generation() const { return focus_generation_; }

 private:
  struct Entry {
    Stop stop;
    bool reported = false;
  };

  std::list<Entry> entries_;  // oldest first
  std::map<ProcessId, std::list<Entry>::iterator> by_process_;
  std::optional<FrameRef> focus_;
  ProcessId selected_process_ = 0;
  std::uint64_t focus_generation_ = 0;
};

}  // namespace sonde
