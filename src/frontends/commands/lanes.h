// One expression in each thread of a kernel's warp or block.
#pragma once

#include <string>
#include <vector>

#include "session/session.h"

namespace sonde::commands {

struct Lane {
  Coordinates thread{};
  Value value;  // where there is none, its text says why, in angle brackets
};

struct LaneOptions {
  bool whole_block = false;
  // Runs a thread that has not started up to the frame's line. A view that refreshes by itself
  // must not, since that changes the program.
  bool starts_threads = false;
};

// Each thread evaluates it in its own call of `frame`'s function. Throws if `frame` is not a
// kernel's, or the expression fails there.
std::vector<Lane> read_lanes(Session& session, const FrameRef& frame, const std::string& expression,
                             LaneOptions options);

// For each thread of `own`'s block, such as "stopped at ops.cu:9" or "not started".
std::vector<std::string> states_in_block(Session& session, ProcessId process,
                                         const KernelThread& own);

}  // namespace sonde::commands
