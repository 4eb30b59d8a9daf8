// A breakpoint's condition and message, in the frame that has reached it.
#pragma once

#include <optional>

#include "runtime/agent/protocol.h"
#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Nothing if the condition is false. `code` is that of the running frame.
std::optional<Hit> hit_of(const PythonBreakpoint& breakpoint, Object* code);

}  // namespace sonde::agent::python
