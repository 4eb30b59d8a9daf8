// Decides which signals the program still needs to be sent.
//
// Nothing in a signal says whether it was sent to one process, or to a process group or a whole
// job. So this process stands beside the supervisor as a witness: a signal that it gets too has
// reached the program by itself.
#pragma once

#include <optional>

#include "base/descriptor.h"
#include "supervisor/job_state.h"
#include "supervisor/terminal_relay.h"

namespace sonde::supervisor {

// `SignalReport`s come over the two sockets. The relayed signals must be blocked.
[[noreturn]] void run_signal_relay(JobState& job, int supervisor_link, int debugger_link,
                                   std::optional<TerminalRelay>& terminal);

}  // namespace sonde::supervisor
