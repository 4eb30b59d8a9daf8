#pragma once

#include "control/session_state.h"
#include "model/program.h"

namespace sonde {

// The program as a GPU's session starts it: under compute-sanitizer if the session has one, and
// with a place for the sources of kernels that it compiles.
Program program_for_gpu(Program program, SessionState& session);

}  // namespace sonde
