// The value that fills memory which was never written. It is a quiet NaN as a half, a bfloat16, a
// float and a double, so arithmetic carries it to wherever the result is stored.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde_cpu::poison {

inline constexpr std::uint16_t half = 0x7ffb;
inline constexpr std::uint32_t word = 0x7ffb7ffb;

inline bool is_at_byte(std::uint64_t address) {
  return *reinterpret_cast<const std::uint8_t*>(address) == (half >> address % 2 * 8 & 0xff);
}

inline bool fills(std::uint64_t address, std::uint64_t size) {
  for (std::uint64_t at = address; at < address + size; ++at) {
    if (!is_at_byte(at)) return false;
  }
  return true;
}

inline void fill(std::uint64_t address, std::uint64_t size) {
  for (std::uint64_t at = address; at < address + size; ++at)
    *reinterpret_cast<std::uint8_t*>(at) = half >> at % 2 * 8 & 0xff;
}

// For the whole pages of a fresh allocation. A large one takes no memory until it is written.
void fill_pages(void* start, std::size_t size);

}  // namespace sonde_cpu::poison
