// Where the threads of the selected block are, by warp and by lane.
#pragma once

#include <vector>

#include "frontends/commands/context.h"

namespace sonde::commands {

// The selected kernel thread; or else the one that the process stopped in, or any that is live.
ThreadRef kernel_thread_at_hand(Context& context);

std::vector<Variable> list_warps(Context& context);
std::vector<Variable> list_lanes(Context& context);

}  // namespace sonde::commands
