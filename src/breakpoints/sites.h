#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "breakpoints/breakpoint_table.h"
#include "breakpoints/native_locations.h"
#include "inferior/inferior.h"

namespace sonde {

// Where the native and kernel breakpoints lie in one process.
class Sites {
 public:
  struct Bound {
    BreakpointId breakpoint = 0;
    ModulePtr module;
    NativePlace place;
    bool planted = false;
    bool on_pad = false;
    std::string condition;  // as the pad was armed with it
  };

  Sites(Inferior& inferior, BreakpointTable& table) : inferior_(inferior), table_(table) {}

  // Looks for new breakpoints in all modules, and for all in new modules. The process may be
  // running. True if `plant` has work to do.
  bool resolve();
  // Makes the halted process match what was resolved.
  void plant();
  void lift_all();
  [[nodiscard]] bool any_unplanted() const;
  [[nodiscard]] bool any_planted() const;

  // Those that a thread at `pc` has hit. A pad that starts at `pc` stops the thread by itself once
  // it goes on, so its sites count only `with_pad_ahead`.
  [[nodiscard]] std::vector<Bound> at(Address pc, bool with_pad_ahead) const;
  [[nodiscard]] std::vector<Bound> of(BreakpointId breakpoint) const;

 private:
  void bind(const Breakpoint& breakpoint, const Location& location, const ModulePtr& module);
  void search(const Breakpoint& breakpoint, const ModulePtr& module);
  [[nodiscard]] bool is_wanted(const Bound& bound) const;
  [[nodiscard]] bool is_outdated(const Bound& bound) const;
  [[nodiscard]] bool is_loaded(const ModulePtr& module) const;
  void lift(Bound& bound);

  Inferior& inferior_;
  BreakpointTable& table_;
  std::set<BreakpointId> searched_breakpoints_;
  std::set<ModulePtr> searched_modules_;
  std::multimap<Address, Bound> bound_;
};

}  // namespace sonde
