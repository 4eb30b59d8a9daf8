#pragma once

#include <cstdint>

namespace sonde_cpu {

// From the agent if it has them, else from SONDE_CPU_CHECK and SONDE_CPU_SEED. Read once.
struct Options {
  bool check = false;
  std::uint64_t seed = 0;  // 0 keeps threads and blocks in order
};

const Options& options();

}  // namespace sonde_cpu
