// What a front end and a member say to each other. A member is a `sonde join`: it runs a session on
// its own host, and the front end calls that session's functions remotely.
#pragma once

#include <cstdint>
#include <string>

#include "join/remote_call.h"
#include "session/session.h"

namespace sonde::join {

// Both ends must have the same, since the session's structures travel as they are.
std::string version();

// A message is its kind and then these values. The first two never change, in any version.
enum class Kind : std::uint8_t {
  hello,    // version, host
  refused,  // why

  // To a member.
  welcome,            // Program, with no command in it; every Breakpoint; optional limit for a hang
  set_breakpoint,     // serial, BreakpointId, BreakpointRequest, optional FrameRef
  remove_breakpoint,  // BreakpointId
  call,               // serial, the name of a RemoteCall, arguments. Serial 0 wants no answer

  // To the front end. Breakpoints have its ids, and processes those of their host.
  processes,  // every ProcessInfo
  stop,       // Stop
  bound,      // Breakpoint
  removed,    // BreakpointId
  log,        // BreakpointId, message
  notice,     // message
  error,      // message
  ended,      // Exit
  answer,     // serial, result
  failure,    // serial, ErrorCode, cause, remedy
  stall,      // optional Stall; none when it advances again
  warning,    // Warning
};

using Serial = std::uint64_t;

// A call that wants no answer.
template <auto function, class... Arguments>
std::string one_way_call(const Arguments&... arguments) {
  return encode(Kind::call, Serial{0}) + RemoteCall<function>::request(arguments...);
}

}  // namespace sonde::join
