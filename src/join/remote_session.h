#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "session/session.h"

namespace sonde::join {

// A session whose processes are those of every `sonde join` that connects to `address`. The program
// that it launches, if it has a path, is the job's launcher and is not debugged. The session ends
// with that launcher or else with the last member, and members outlive it.
std::unique_ptr<Session> make_remote_session(EventLoop& loop, Listener& listener,
                                             const std::string& address,
                                             std::optional<std::chrono::milliseconds> hang_limit);

}  // namespace sonde::join
