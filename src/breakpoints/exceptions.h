// Stops at Python's exceptions, C++ throws and Rust panics.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "breakpoints/breakpoint_policy.h"
#include "inferior/inferior.h"
#include "inferior/stop_info.h"

namespace sonde {

// With no `catch uncaught` in the table, enabled or not, every uncaught exception stops.
std::vector<agent::PythonCatch> python_catches(const BreakpointTable& table,
                                               const Inferior& inferior);
// The frames that the exception of that number has left; for -1, those that its stop shows.
std::vector<StackFrame> unwound_frames(const agent::Request& request, Inferior& inferior,
                                       int exception);
// For the agent's `raised`. Nothing if the thread goes on.
std::optional<StopInfo> examine_raise(const agent::Request& request, Inferior& inferior,
                                      BreakpointPolicy& policy);

// Where the module throws or panics.
std::vector<Address> throwing_entries(const Location& location, Module& module);
// For a thread at one of those: "Type: message", or nothing if its type is not wanted.
std::optional<std::string> describe_throw(const Location& location, Inferior& inferior,
                                          ThreadId thread);

// Whether it has bound in native code that seems part of PyTorch's backward pass, so that forward
// lines are worth recording. The agent judges Python's sites by itself.
bool is_for_backward(const Breakpoint& breakpoint);

}  // namespace sonde
