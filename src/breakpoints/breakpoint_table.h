#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/model.h"

namespace sonde {

// What the user asked for, in all processes.
class BreakpointTable {
 public:
  // On the CPU device, a line of a Python file may be a kernel's.
  bool binds_in_strings = false;
  // Called when one binds, moves or comes unbound.
  std::function<void(BreakpointId)> on_change;
  // Called by `retire`.
  std::function<void(BreakpointId)> on_retire;
  // Told of a condition or message that a layer can't parse.
  std::function<void(BreakpointId, const std::string& problem)> on_malformed;

  // Grows with each change that a process must catch up with.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  void touch() { ++version_; }

  // These throw ErrorCode::usage.
  BreakpointId add(const BreakpointRequest& request);
  void change(BreakpointId id, const BreakpointRequest& request);
  void remove(BreakpointId id);
  // Removes one that the user has not asked to remove, such as a temporary one.
  void retire(BreakpointId id);
  [[nodiscard]] Breakpoint get(BreakpointId id) const;

  [[nodiscard]] std::vector<Breakpoint> all() const;
  // The same with no copying, and no `why_pending`.
  [[nodiscard]] std::vector<std::reference_wrapper<const Breakpoint>> listed() const;
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool has(BreakpointId id) const { return entries_.contains(id); }
  // Null if it is gone or disabled.
  [[nodiscard]] const BreakpointRequest* enabled(BreakpointId id) const;
  // Counts a hit whose condition held, and says whether the hit condition holds too.
  bool count_hit(BreakpointId id);

  void add_site(BreakpointId id, const Site& site);
  void remove_sites(const std::function<bool(BreakpointId, const Site&)>& unwanted);
  void remove_sites_in(ProcessId process);
  // Gives a forked child its parent's Python sites.
  void inherit_sites(ProcessId parent, ProcessId child);
  void set_problem(BreakpointId id, const std::string& problem);
  // Unbinds every one, and counts its hits from 0 again.
  void forget_run();
  // For saying why a breakpoint is pending.
  void note_library_without_debug_info(const std::string& path) { stripped_.insert(path); }
  void note_unsupported_python(const std::string& problem) { python_problem_ = problem; }
  // Whether that process's interpreter has yet to hear of a new breakpoint.
  void note_undelivered(ProcessId process, bool is_undelivered);

 private:
  struct Entry {
    Breakpoint breakpoint;
    std::string problem;
  };

  [[nodiscard]] const Entry& entry(BreakpointId id) const;
  [[nodiscard]] std::string why_pending(const Entry& entry) const;

  std::map<BreakpointId, Entry> entries_;
  std::uint64_t version_ = 0;
  BreakpointId last_id_ = 0;
  std::set<std::string> stripped_;
  std::string python_problem_;
  std::set<ProcessId> undelivered_;
};

bool may_be_python(const Location& location);
bool may_be_native(const Location& location);

}  // namespace sonde
