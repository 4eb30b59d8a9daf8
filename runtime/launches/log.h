// The record of recent launches that a program keeps, and Sonde reads from outside. Both always
// come from one build.
#pragma once

#include <array>
#include <cstdint>

namespace sonde::launches {

inline constexpr const char* library_name = "libsonde-agent-gpu.so";
inline constexpr const char* log_symbol = "sonde_agent_launches";
inline constexpr std::size_t most_launches = 256;
// The agent's option for a program that runs under compute-sanitizer.
inline constexpr const char* sanitize_option = "sanitize";
// After so many stacks the program starts afresh, and tells Sonde of each again.
inline constexpr std::size_t most_stacks = 4096;

using Size = std::array<std::uint32_t, 3>;

struct Record {
  std::uint64_t serial = 0;  // from 1; 0 while the record is being written
  std::uint64_t stack = 0;   // the same key means the same native and Python frames
  std::uint64_t name = 0;    // the address of the kernel's linker name, or 0
  std::uint64_t stream = 0;
  Size grid{};
  Size block{};
  std::int32_t thread = 0;
  bool is_graph = false;
  bool in_call = false;
  bool followed = false;  // its stream was empty, and the call lasts until the kernel ends
};

struct Log {
  // Sonde sets these two.
  bool follow = false;    // wait for each kernel
  bool announce = false;  // tell Sonde of each launch, not just of each new stack
  std::uint64_t count = 0;
  std::array<Record, most_launches> records{};
};

// What the agent's `launching` event points to, while the thread waits.
struct LaunchEvent {
  std::uint64_t stack = 0;
  std::uint64_t name = 0;
  std::uint64_t context = 0;  // a ucontext_t
  std::uint64_t pthread = 0;
  bool afresh = false;
  std::int32_t failure = 0;  // under compute-sanitizer: the status that the kernel has ended with
};

}  // namespace sonde::launches
