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

// What follows the int3 of a trampoline: pop rax; pop rsp; ret 128. Should Sonde be gone, this
// takes the thread back to where it was stopped.
inline constexpr std::array<std::uint8_t, 5> way_back = {0x58, 0x5c, 0xc2, 0x80, 0x00};

}  // namespace sonde::agent
