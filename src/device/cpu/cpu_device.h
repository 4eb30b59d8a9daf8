// Listing the threads of running kernels, and moving among them.
#pragma once

#include <vector>

#include "control/inferior_call.h"
#include "inferior/inferior.h"

namespace sonde {

std::vector<RunningKernel> running_kernels(Inferior& inferior);

// As `Session::focus`.
ThreadRef focus_kernel_thread(Inferior& inferior, Excursions& excursions, const ThreadRef& from,
                              Coordinates block, Coordinates thread);

// Parks the kernel thread that is on its host's CPU, unless it is `wanted`, so that the scheduler
// gets to see the debugger's order.
void make_way_for(Inferior& inferior, const KernelThread& wanted, ThreadId host);

}  // namespace sonde
