// The agent's side of the conversation with Sonde.
#pragma once

#include "runtime/agent/protocol.h"

namespace sonde::agent {

// Makes this process known to Sonde. `event` is `started` or `forked`.
void introduce(Event event, bool python_running);
// The same with no word to Sonde, which knows already.
Landmarks link_quietly();
// Does nothing. Sonde may have a trap in it.
void pass_safepoint();
// False once Sonde is gone or has lost interest, and in the child of a vfork.
bool is_followed();
// The same, but quick: it doesn't notice a vfork.
bool is_linked();

// With nobody to ask, the reply is `dismissed`.
Reply ask(Request request);
// Asks, and stops if told to. Returns whether it stopped.
bool report(Request request);
// It allocates nothing, so it is safe in a signal handler.
bool report_crash(const Crash& crash);

// Stops the process in gdb. Only for when a reply said `stop`.
void stop_in_debugger();
bool is_marker_trap(std::uint64_t address);

}  // namespace sonde::agent
