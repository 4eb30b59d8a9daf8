// Where C++ exceptions were thrown, for those that a binding has turned into Python's.
#pragma once

#include <optional>

#include "runtime/agent/protocol.h"
#include "runtime/agent/python/api.h"

namespace sonde::agent::python {

// Listens in on the C++ runtimes that have been loaded. The loader's lock must be held, or the
// program have one thread.
void watch_throws();

// `message` is the first argument of a Python exception.
std::optional<Throw> throw_behind(Object* message);

}  // namespace sonde::agent::python
