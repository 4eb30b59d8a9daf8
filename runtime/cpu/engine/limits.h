// The size of the device: a compute capability 8.0 part, with a multiprocessor for each core.
#pragma once

#include <cstddef>

namespace sonde_cpu::limits {

inline constexpr int block_threads = 1024;
inline constexpr int block_depth = 64;
inline constexpr int grid_width = 0x7fffffff;
inline constexpr int grid_height = 0xffff;
inline constexpr int resident_threads = 2048;
inline constexpr int resident_blocks = 32;
inline constexpr int widest_warp = 64;
inline constexpr int block_warps = 32;
inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t shared_bytes = 48 * kibibyte;
inline constexpr std::size_t wide_warp_shared_bytes = 64 * kibibyte;
inline constexpr std::size_t opt_in_shared_bytes = 163 * kibibyte;
inline constexpr std::size_t resident_shared_bytes = 164 * kibibyte;
inline constexpr std::size_t local_bytes = 512 * kibibyte;

int multiprocessors();

}  // namespace sonde_cpu::limits
