#pragma once

#include <array>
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

// "(1,0,0)"
std::string to_string(const Coordinates& coordinates);
// Throws ErrorCode::usage if its launch has no such block, or its blocks no such thread.
void check_within_launch(const KernelThread& thread);

}  // namespace sonde
