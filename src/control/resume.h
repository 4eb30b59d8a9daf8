// Setting a halted process running as its plans want, and taking its next halt.
#pragma once

#include <optional>

#include "control/program_image.h"

namespace sonde {

// Plants breakpoints and traps, and resumes. If a thread halts for another reason while it is being
// moved off a breakpoint, the process stays halted, and this returns that halt.
std::optional<Halt> arm_and_resume(ProgramImage& image);

// For each halt that the back end reports. Lifts the traps, and makes a hit on one look like a hit
// on a breakpoint. Throws ErrorCode::program_gone if the process has ended.
Halt take_in_halt(ProgramImage& image, Halt halt);

}  // namespace sonde
