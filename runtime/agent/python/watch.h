// The configuration that the agent follows in the interpreter.
#pragma once

#include <memory>
#include <mutex>

#include "runtime/agent/protocol.h"

namespace sonde::agent::python {

// Guards the agent's tables where there is no GIL. Never held while Python runs.
std::mutex& table_lock();

std::shared_ptr<const TracingConfig> current_config();
// Changes whenever the events that some code needs may have changed.
std::uint64_t watch_epoch();

// The rest need the GIL.

// Asks Sonde, stops if told to, and then follows the newest configuration.
void converse(Request request);
void follow(TracingConfig config);
// Looks again at what each piece of code needs.
void watch_again();
// Makes this thread's interpreter watch for what another has already begun to.
void catch_up();

// The interpreter has ended. Should the program start another, that begins with no configuration.
void abandon_config();

}  // namespace sonde::agent::python
