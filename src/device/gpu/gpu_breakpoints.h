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
  GpuBreakpoints(Inferior& inferior, BreakpointTable& table, Vendor vendor, const VendorGdb& gdb)
      : inferior_(inferior), table_(table), vendor_(vendor), gdb_(gdb) {}

  // Whether `plant` has work to do.
  [[nodiscard]] bool is_behind();
  void plant(gdb::Client& client);
  // Takes what gdb now says of one of its breakpoints. Returns the condition if gdb refuses it.
  std::string take_news(const gdb::MiValue& breakpoint);

  [[nodiscard]] bool empty() const { return planted_.empty(); }
  [[nodiscard]] std::vector<BreakpointId> at(Address pc) const;
  [[nodiscard]] bool has_condition_in_gdb(BreakpointId id) const;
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

  [[nodiscard]] std::optional<BreakpointId> with_number(int number) const;
  [[nodiscard]] std::string condition_for_gdb(BreakpointId id) const;
  std::map<BreakpointId, std::string> wanted();
  const Location& as_compiled(const Breakpoint& breakpoint);

  Inferior& inferior_;
  BreakpointTable& table_;
  Vendor vendor_;
  const VendorGdb& gdb_;
  // Conditions that gdb could not parse in a kernel. It disables such a site and says nothing, so
  // the site is planted again without, and Sonde's own test reports what is wrong.
  std::set<std::pair<BreakpointId, std::string>> refused_;
  std::map<BreakpointId, Planted> planted_;
  std::map<BreakpointId, Compiled> compiled_;
};

}  // namespace sonde
