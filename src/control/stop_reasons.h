// Whether a halt is a stop, and how a stop is shown.
#pragma once

#include <optional>

#include "control/agent_requests.h"
#include "control/program_image.h"

namespace sonde {

// Asks the devices, the plans and the breakpoints, as thread_plan.h describes. Nothing if the
// process goes on.
std::optional<StopInfo> examine_halt(ProgramImage& image, AgentRequests& requests,
                                     const Halt& halt);

// `crash` is from the agent's handler if it has a context. Otherwise the back end has seen a signal
// that has not been delivered.
StopInfo examine_crash(Inferior& inferior, ThreadId thread, const agent::Crash& crash);

// Adjusts the thread's stack, picks the frame to show first, and completes the description.
void prepare_to_show(ProgramImage& image, StopInfo& info);

// Puts the frames of one of the stop's `exceptions` in the stack. Returns the index of the user's.
std::size_t show_exception(Inferior& inferior, const StopInfo& info, std::size_t number);

}  // namespace sonde
