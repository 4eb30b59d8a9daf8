#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "breakpoints/sites.h"
#include "target/arch/detour.h"

namespace sonde {

// Has the program itself decide the conditions of host breakpoints that keep being false
// (target/arch/detour.h). The jumps are in place only while the program runs freely. Each halt
// takes them out and moves every thread back into the program's own code, so nothing else in Sonde
// meets them. A site that can't safely be patched keeps the back end's breakpoint.
class Detours {
 public:
  Detours(Inferior& inferior, BreakpointTable& table, const Sites& sites)
      : inferior_(inferior), table_(table), sites_(sites) {}

  // Whether the running program is deciding a condition that has since been changed.
  [[nodiscard]] bool any_outdated() const;
  // The thread has hit the sites at its pc, which have been examined.
  void note_hit(ThreadId thread, bool has_stopped);
  // Just before every thread is resumed. `traps` are about to be planted.
  void plant(const std::vector<Address>& traps);
  // At every halt. A thread that has rung a stub's bell comes to stand at the site's breakpoint.
  void lift(const Halt& halt);
  // A halt that came while `lift` was moving a thread, and is still to be examined.
  std::optional<Halt> take_halt();
  // A forked child has its parent's jumps.
  void lift_in(Memory& child) const;

 private:
  struct HotSite {
    ModulePtr module;
    std::vector<std::string> conditions;
    int true_hits = 0;   // its breakpoints' count, at its last hit
    int false_hits = 0;  // in a row
    bool is_examined = false;
    std::optional<arch::Detour> detour;
    std::string original;  // the bytes under the jump
    Address bell = 0;
    std::size_t breakpoints = 0;  // how many of the back end's it stands in for, while planted
  };

  // A signal's handler may return into a stub long after its jump has gone, so its bell stays set.
  struct Placed {
    arch::Stub stub;
    Address bell = 0;
  };

  [[nodiscard]] std::vector<std::string> conditions_at(Address address) const;
  void prepare(Address address, HotSite& site, ThreadId thread);
  std::string own_code(Address address, std::size_t size);
  bool plant(HotSite& site, const std::vector<Address>& traps);
  void set_bells(bool wanted);
  [[nodiscard]] const Placed* stub_of(ThreadId thread) const;
  void move_out(ThreadId thread, const Placed& placed, bool is_examined);

  Inferior& inferior_;
  BreakpointTable& table_;
  const Sites& sites_;
  std::map<Address, HotSite> hot_;
  std::map<Address, Placed> stubs_;
  std::map<std::pair<Address, std::string>, std::string> originals_;  // of each jump ever planted
  bool is_wanted_ = false;
  std::deque<Halt> halts_;
};

}  // namespace sonde
