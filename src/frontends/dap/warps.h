// The few threads of a kernel that are worth a place in an editor's list.
#pragma once

#include <string>
#include <vector>

#include "model/model.h"

namespace sonde::dap {

// "saxpy block (1,0,0) thread (7,0,0)".
std::string name_of(const KernelThread& thread);
// Within its block.
std::size_t warp_of(const KernelThread& thread);

// The first thread under way in each warp of the focus's launch but its own, `limit` at most.
std::vector<KernelThread> other_stopped_warps(const std::vector<RunningKernel>& kernels,
                                              const KernelThread& focus, std::size_t limit);

}  // namespace sonde::dap
