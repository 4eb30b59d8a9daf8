// Fuses a multiplication with the additions that take its result, as nvcc does. GCC does so only
// when it optimises. Host code in the same file keeps both roundings: each fused addition asks at
// run time whether a kernel thread is running.
#pragma once

#include <string>
#include <string_view>

#include "cc/words.h"

namespace sonde::cc {

// The code must be compiled with `fusion_flags()`, which set registers aside and mark what is
// volatile.
std::string fuse_multiply_adds(std::string_view assembly);
Arguments fusion_flags();

}  // namespace sonde::cc
