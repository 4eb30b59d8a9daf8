#pragma once

#include <array>

#include "base/descriptor.h"
#include "base/ids.h"

namespace sonde {

// Has the kernel kill a process if this one dies while the switch exists. Unlike PR_SET_PDEATHSIG,
// it can be taken back from outside.
class DeadMansSwitch {
 public:
  // A negative id is a process group's.
  explicit DeadMansSwitch(ProcessId victim);
  DeadMansSwitch(const DeadMansSwitch&) = delete;
  DeadMansSwitch& operator=(const DeadMansSwitch&) = delete;
  ~DeadMansSwitch();

 private:
  std::array<Descriptor, 2> ends_;
};

}  // namespace sonde
