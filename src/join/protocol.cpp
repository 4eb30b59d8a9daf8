#include "join/protocol.h"

#include <fmt/format.h>

#include "hangs/hang_watch.h"

namespace sonde::join {

// Two builds between releases can differ too, and most such changes show in these sizes.
std::string version() {
  const std::size_t layout = encode(Program{}, Breakpoint{}, Site{}, Stop{}, Frame{}, Variable{},
                                    ProcessInfo{}, RunningKernel{}, ThreadInfo{}, Library{},
                                    Stall{}, Task{}, Instruction{}, Elements{}, KernelThreadRange{})
                                 .size();
  return fmt::format("{} (layout {})", SONDE_VERSION, layout);
}

}  // namespace sonde::join
