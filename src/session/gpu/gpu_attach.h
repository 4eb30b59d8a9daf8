#pragma once

#include <memory>

#include "session/gpu/gpu_control.h"

namespace sonde {

// Gives the debuggee its tracer, and returns its GPU if that can be debugged. Where the driver
// turns the vendor's gdb away, a plain one takes the host.
std::unique_ptr<GpuControl> attach_with_gpu(Context& context, Debuggee& debuggee);

}  // namespace sonde
