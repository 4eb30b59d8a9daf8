#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "model/program.h"

namespace sonde {

// Has a launched program load the agent. It must live as long as the program may start others.
class Preload {
 public:
  // What the session wants of the agent. `socket` is the name of its `AgentServer`.
  struct Settings {
    std::string socket;
    bool records_launches = false;
    bool is_sanitized = false;  // under compute-sanitizer
    std::string companions;     // libraries that come and go with the agent, with spaces between
  };

  // The program's own, with the agent and its settings added.
  std::vector<std::string> environment_for(const Program& program, const Settings& settings);

 private:
  Descriptor file_;
};

}  // namespace sonde
