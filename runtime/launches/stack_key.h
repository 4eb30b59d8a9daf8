#pragma once

#include <cstdint>

namespace sonde::launches {

// The same whenever this thread's native and Python frames are, and 0 only if its Python frames
// can't be found. `kernel` only helps to find the stack among those seen before.
std::uint64_t key_of_stack(const void* kernel, std::uint64_t callers_key);

struct BackwardCall {
  std::uint64_t caller = 0;  // its PyThreadState
  std::uint64_t key = 0;     // of its Python frames
};

// Empty unless this thread is running PyTorch's backward pass for another. Call it at each launch.
BackwardCall backward_call();

}  // namespace sonde::launches
