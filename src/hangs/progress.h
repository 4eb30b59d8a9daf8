// Tells a running program that is advancing from one that only goes round.
#pragma once

#include <functional>
#include <optional>

#include "inferior/inferior.h"

namespace sonde {

// A digest of the Python frames and their variables: of one thread, or with 0 of all.
std::size_t python_digest(Inferior& inferior, Address pthread = 0);
// A digest of a stopped thread's registers and the top of its stack.
std::size_t native_digest(const Memory& memory, const Registers& registers);

// Stops a thread for a moment and gives its `native_digest`, if it can.
using Sampler = std::function<std::optional<std::size_t>(ThreadId)>;
std::optional<std::size_t> sample_untraced(ProcessId process, ThreadId thread);

// Whether the thread, having run, comes back to the very same state. Any change in Python's
// variables means that it doesn't.
bool is_spinning(Inferior& inferior, ThreadId thread, const Sampler& sample);

}  // namespace sonde
