// An OpenMP worker's stack, continued in the thread that began its parallel region.
#pragma once

#include "inferior/inferior.h"

namespace sonde {

// The thread's own stack, with the same indices. For a worker, the frames that began the region
// follow.
Stack stack_with_parents(Inferior& inferior, const ThreadRef& thread);

// A frame of such a stack, as the thread that has it numbers it.
FrameRef in_own_thread(Inferior& inferior, const FrameRef& frame);

}  // namespace sonde
