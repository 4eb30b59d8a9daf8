#pragma once

#include <cstddef>

namespace sonde_cpu {

// What a block may have without asking for more.
std::size_t default_shared_bytes(int warp_size);
int reported_warp_size();

}  // namespace sonde_cpu
