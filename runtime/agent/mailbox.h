// How the agent reaches Sonde when it can't use the socket: the program has no free descriptor, has
// left the network namespace, or has a seccomp filter of its own.
//
// The agent sends Sonde a signal that carries the address of a mailbox. Sonde reads the request
// from the program's memory and writes the reply there, while the agent polls.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>

namespace sonde::agent {

// Its default action is nothing. It is not queued, so the agent repeats it until the request is
// taken.
inline constexpr int doorbell_signal = SIGURG;

struct Mailbox {
  enum State : std::uint64_t { posted, taken, answered };

  std::array<char, 64> socket{};  // the name of the session's, as proof of what this is
  std::uint64_t serial = 0;       // tells it from a later mailbox at the same address
  std::uint64_t request = 0;
  std::uint64_t request_size = 0;
  std::uint64_t reply = 0;
  std::uint64_t reply_room = 0;
  // Sonde writes these two.
  std::uint64_t reply_size = 0;
  std::uint64_t state = posted;
};

}  // namespace sonde::agent
