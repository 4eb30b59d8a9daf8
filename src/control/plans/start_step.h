#pragma once

#include <optional>

#include "control/program_image.h"

namespace sonde {

// Pushes the plans for a step of any kind, in any layer. If the step ends where the thread already
// stands, it pushes none and returns that stop. It also pushes none if it throws.
std::optional<StopInfo> start_step(ProgramImage& image, const StepRequest& request);

}  // namespace sonde
