// What a front end and a member say to each other. A member is a `sonde join`: it runs a session on
// its own host, and the front end calls that session's functions from afar.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "join/codec.h"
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
  call,               // serial, place in `Calls`, arguments. Serial 0 wants no answer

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
};

using Serial = std::uint64_t;

template <auto... functions>
struct CallList {
  template <auto wanted>
  static consteval std::size_t place_of() {
    std::size_t place = 0;
    const bool found = ((++place, std::is_same_v<CallList<wanted>, CallList<functions>>) || ...);
    return found ? place - 1 : throw "add the function to Calls";  // NOLINT(*exception*)
  }
};

using Calls =
    CallList<&Session::terminate, &Session::detach, &Session::send_signal, &Session::resume,
             &Session::step, &Session::pause, &Session::threads, &Session::libraries,
             &Session::launches, &Session::function_names, &Session::source_files, &Session::stack,
             &Session::kernels, &Session::focus, &Session::locals, &Session::globals,
             &Session::registers, &Session::children, &Session::evaluate, &Session::assign,
             &Session::disassemble, &Session::read_memory, &Session::write_memory,
             &Session::gdb_command, &Session::step_into, &Session::set_skipped, &Session::tasks,
             &Session::source>;

}  // namespace sonde::join
