#pragma once

#include <cstdint>
#include <optional>

namespace sonde::launches {

// Never 0, and the same whenever this thread's native and Python frames are. Nothing if its Python
// frames can't be found. `kernel` only helps to find the stack among those seen before.
std::optional<std::uint64_t> key_of_stack(const void* kernel);

}  // namespace sonde::launches
