#include "device/devices.h"

#include "base/error.h"

namespace sonde {

Device& Devices::of(const ThreadRef& thread) const {
  if (!thread.kernel || thread.kernel->launch.device == cpu_->name()) return *cpu_;
  if (thread.kernel->launch.device == simulator_->name()) return *simulator_;
  if (gpu_) return *gpu_;
  throw Error(ErrorCode::wrong_state, "that process has no kernel stopped on a GPU");
}

}  // namespace sonde
