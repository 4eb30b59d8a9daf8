#pragma once

#include <memory>

#include "device/gpu/gpu_device.h"

namespace sonde {

// Gives the inferior its tracer, and returns its GPU if that can be debugged. Where the driver
// turns the vendor's gdb away, a plain one takes the host.
std::unique_ptr<GpuControl> attach_with_gpu(SessionState& context, Inferior& inferior);

}  // namespace sonde
