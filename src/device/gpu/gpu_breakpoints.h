#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "breakpoints/breakpoint_table.h"
#include "device/gpu/vendor_gdb.h"
#include "inferior/inferior.h"

namespace sonde {

// The user's breakpoints in one process's kernels. Only the vendor's gdb sees a GPU's code, so it
// gets each location by name, pending, and tests the condition on each thread itself.
class GpuBreakpoints {
 public:
  GpuBreakpoints(Inferior& inferior, BreakpointTable& table, Vendor vendor)
      : inferior_(inferior), table_(table), vendor_(vendor) {}

  // Whether `plant` has work to do.
  [[nodiscard]] bool is_behind();
  void plant(gdb::Client& client);
  // Takes what gdb now says of one of its breakpoints.
  void take_news(const gdb::MiValue& breakpoint);

  [[nodiscard]] std::optional<BreakpointId> with_number(int number) const;
  // An enabled `catch` of that kind that names no kernel.
  [[nodiscard]] std::optional<BreakpointId> catching(Location::Kind kind) const;

 private:
  struct Planted {
    int number = 0;
    std::string command;
    std::vector<Address> sites;
  };

  // Where a breakpoint's line is in the code that was compiled.
  struct Compiled {
    std::set<ModulePtr> searched;
    std::optional<Location> copy;
  };

  std::map<BreakpointId, std::string> wanted();
  const Location& as_compiled(const Breakpoint& breakpoint);

  Inferior& inferior_;
  BreakpointTable& table_;
  Vendor vendor_;
  std::map<BreakpointId, Planted> planted_;
  std::map<BreakpointId, Compiled> compiled_;
};

}  // namespace sonde
