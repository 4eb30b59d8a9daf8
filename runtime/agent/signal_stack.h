// Each thread gets a stack for signal handlers, so that a stack overflow can be reported.
#pragma once

namespace sonde::agent {

// For this thread, and those started later.
void use_signal_stacks();
bool on_signal_stack();

}  // namespace sonde::agent
