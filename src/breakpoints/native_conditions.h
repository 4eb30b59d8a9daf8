#pragma once

#include <map>
#include <string>

#include "breakpoints/sites.h"

namespace sonde {

// Has the back end parse each condition where it has bound, so that a slip is found then and not
// hours later.
class NativeConditions {
 public:
  NativeConditions(Inferior& inferior, BreakpointTable& table)
      : inferior_(inferior), table_(table) {}

  // Needs a halted process. An unknown name is refused only when the user is there to correct it;
  // otherwise it stops the program at the first hit, as it does in Python.
  void check(const Sites& sites, bool refuse_unknown_names);

 private:
  std::string problem_at(const Sites::Bound& site, const std::string& condition);

  Inferior& inferior_;
  BreakpointTable& table_;
  std::map<BreakpointId, std::string> checked_;
};

}  // namespace sonde
