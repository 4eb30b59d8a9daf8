#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "check_kinds.h"

namespace sonde_cpu {

// From the agent if it has them, else from the SONDE_CPU_ variables. Read once.
struct Options {
  bool check = false;
  std::uint32_t checks = 0;
  // What is checked, if not everything. Launches count from 1 among the chosen kernels'.
  std::vector<std::string> kernels;
  std::vector<NumberRange> launches, blocks;
  std::uint64_t seed = 0;           // 0 keeps threads and blocks in order
  std::uint64_t history_bytes = 0;  // with 0, launches are not recorded
  bool tracks_writes = false;

  [[nodiscard]] bool wants(Check kind) const { return (checks & bit_of(kind)) != 0; }
};

const Options& options();

}  // namespace sonde_cpu
