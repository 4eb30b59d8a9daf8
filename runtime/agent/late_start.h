// How Sonde brings the agent into a program that it did not start.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/agent/protocol.h"

namespace sonde::agent {

// `void sonde_agent_attach(LateStart*)`. It asks Sonde nothing and needs no GIL.
inline constexpr const char* late_start_function = "sonde_agent_attach";

struct LateStart {
  // From Sonde.
  std::int32_t sonde = 0;  // its process id, or -1 if it is outside the program's namespace
  std::array<char, 108> socket{};
  // From the agent.
  Landmarks landmarks;
  bool python_running = false;
};

}  // namespace sonde::agent
