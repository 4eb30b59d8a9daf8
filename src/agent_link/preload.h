#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "control/session_state.h"

namespace sonde {

// Has a launched program load the agent. It must live as long as the program may start others.
class Preload {
 public:
  // The program's own, with the agent and its settings added.
  std::vector<std::string> environment_for(const Program& program, const SessionState& context);

 private:
  Descriptor file_;
};

}  // namespace sonde
