// The record of recent launches that a program keeps, and Sonde reads from outside. Both always
// come from one build.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

namespace sonde::launches {

inline constexpr const char* library_name = "libsonde-agent-gpu.so";
inline constexpr const char* log_symbol = "sonde_agent_launches";
// A training job can be about a thousand launches ahead of its GPU.
inline constexpr std::size_t most_launches = 2048;
// The agent's option for a program that runs under compute-sanitizer.
inline constexpr const char* sanitize_option = "sanitize";
// After so many stacks the program starts afresh, and tells Sonde of each again.
inline constexpr std::size_t most_stacks = 4096;

using Size = std::array<std::uint32_t, 3>;

// Where one of a kernel's parameters lies among them all, on the GPU.
struct Parameter {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  bool operator==(const Parameter&) const = default;
};

// A launch is told from others of the same kernel by a digest of its arguments. This adds one.
inline std::uint64_t digest_with(std::uint64_t digest, const void* argument, std::size_t size) {
  for (std::size_t at = 0; at < size; at += sizeof digest) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(argument) + at, std::min(size - at, sizeof word));
    digest = (digest ^ word ^ (digest >> 32U)) * 0x9e3779b97f4a7c15U + 1;
  }
  return digest;
}

// What a program can wait for: one stream of a context, or all of them.
inline constexpr std::uint64_t all_streams = ~std::uint64_t{0};

inline std::uint64_t queue_key(std::uint64_t context, std::uint64_t stream, std::int32_t thread) {
  constexpr std::uint64_t legacy_stream = 1;
  constexpr std::uint64_t per_thread_stream = 2;
  const std::array<std::uint64_t, 4> words = {
      context, stream == legacy_stream ? 0 : stream,
      stream == per_thread_stream ? static_cast<std::uint64_t>(thread) : 0, 0};
  return digest_with(0, words.data(), sizeof words);
}

// The latest wait that has succeeded for each queue. Waits are numbered from 1 as they begin. A
// queue that loses its slot to another only seems not to have been waited for.
class Waits {
 public:
  void note(std::uint64_t queue, std::uint64_t number) {
    std::atomic_ref(slots_[queue % slots_.size()]).store((queue & ~number_bits) | number);
  }
  [[nodiscard]] std::uint64_t latest(std::uint64_t queue) const {
    const std::uint64_t slot = slots_[queue % slots_.size()];
    return (slot ^ queue) <= number_bits ? slot & number_bits : 0;
  }

 private:
  static constexpr std::uint64_t number_bits = (std::uint64_t{1} << 40U) - 1;
  std::array<std::uint64_t, 251> slots_{};
};

struct Record {
  std::uint64_t serial = 0;  // from 1; 0 while the record is being written
  std::uint64_t stack = 0;   // the same key means the same native and Python frames
  std::uint64_t name = 0;    // the address of the kernel's linker name, or 0
  std::uint64_t stream = 0;
  std::uint64_t context = 0;          // CUDA's current one, or HIP's device
  std::uint64_t next_wait = 0;        // the first that can have begun after the call returned
  std::uint64_t arguments = 0;        // their digest
  std::uint64_t parameters = 0;       // the address of an array of Parameter
  std::uint32_t parameter_count = 0;  // 0 if the driver did not say, and then there is no digest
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
  std::uint64_t waits_begun = 0;
  Waits waits;
  std::array<Record, most_launches> records{};
};

// What the agent's `launching` event points to, while the thread waits.
struct LaunchEvent {
  std::uint64_t stack = 0;
  std::uint64_t name = 0;
  std::uint64_t context = 0;  // a ucontext_t
  std::uint64_t pthread = 0;
  std::uint64_t backward_caller = 0;  // the PyThreadState that may be waiting in `backward`
  bool afresh = false;
  std::int32_t failure = 0;  // under compute-sanitizer: the status that the kernel has ended with
};

}  // namespace sonde::launches
