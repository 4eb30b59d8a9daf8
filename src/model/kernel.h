#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace sonde {

using Coordinates = std::array<std::uint32_t, 3>;

struct Launch {
  std::uint64_t id = 0;
  std::string kernel;
  std::string device;  // "cpu", "cuda" or "rocm"
  Coordinates grid{};
  Coordinates block{};
  std::uint64_t stream = 0;
  std::uint32_t warp_size = 32;
  std::string file;  // the line of the user's that made the launch, if it was recorded
  int line = 0;
};

struct KernelThread {
  Launch launch;
  Coordinates block{};
  Coordinates thread{};

  bool operator==(const KernelThread& other) const {
    return launch.id == other.launch.id && block == other.block && thread == other.thread;
  }
};

// A block's threads are numbered along x first, and so they fall into warps.
inline std::size_t threads_in(const Coordinates& size) {
  return std::size_t{size[0]} * size[1] * size[2];
}

inline std::size_t number_in_block(const Coordinates& thread, const Coordinates& size) {
  return thread[0] + std::size_t{size[0]} * (thread[1] + std::size_t{size[1]} * thread[2]);
}

inline Coordinates thread_numbered(std::size_t number, const Coordinates& size) {
  const auto at = static_cast<std::uint32_t>(number);
  return {at % size[0], at / size[0] % size[1], at / size[0] / size[1]};
}

// "(1,0,0)"
std::string to_string(const Coordinates& coordinates);
// Throws ErrorCode::usage if its launch has no such block, or its blocks no such thread.
void check_within_launch(const KernelThread& thread);

}  // namespace sonde
