// Where the threads of the selected block are, by warp and by lane.
#pragma once

#include <vector>

#include "frontends/commands/context.h"

namespace sonde::commands {

// The selected kernel thread; or else the one that the process stopped in, or any that is live.
ThreadRef current_kernel_thread(CommandContext& context);

std::vector<Variable> list_warps(CommandContext& context);
std::vector<Variable> list_lanes(CommandContext& context);

}  // namespace sonde::commands
