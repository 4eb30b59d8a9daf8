#pragma once

#include "build/flags.h"

namespace sonde::build {

// A host compiler's arguments, with those added by which it finds the CPU device where the build
// expects a toolkit in its usual place, the driver's library, or a PyTorch with CUDA.
Words with_cpu_toolkit(const Words& arguments);

}  // namespace sonde::build
