// Enters __syncthreads by a jump instead of a call. The call never returns as the processor
// expects, since another thread goes on, and it writes to a stack that is seldom in the cache. Code
// with debug information keeps its calls, which is what a step looks for.
#pragma once

#include <string>
#include <string_view>

namespace sonde::cc {

std::string jump_to_barriers(std::string_view assembly);

}  // namespace sonde::cc
