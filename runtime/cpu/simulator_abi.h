// What Triton's and Numba's simulators are running, for the debugger to read. Their kernel threads
// are Python's. runtime/python_kernels/sonde_kernels/simulators.py writes it, with the same layout.
#pragma once

#include <array>
#include <cstdint>

namespace sonde_cpu::simulator_abi {

inline constexpr const char* symbol = "sonde_cpu_simulation";

using Dim3 = std::array<std::uint32_t, 3>;

enum class State : std::uint32_t { not_started, running, waiting, finished };

struct Thread {
  std::uint32_t host;  // 0 until it has started
  State state;
  Dim3 block;
  Dim3 thread;
};

// A simulator runs one launch at a time.
struct Launch {
  std::uint32_t id;
  std::uint32_t launcher;
  Dim3 grid;
  Dim3 block;
  std::array<char, 256> kernel;
  std::uint32_t thread_count;  // 0 between launches
};

struct Simulation {
  Launch launch;
  std::array<Thread, 1024> threads;  // Numba's current block, or Triton's live programs
};

}  // namespace sonde_cpu::simulator_abi
