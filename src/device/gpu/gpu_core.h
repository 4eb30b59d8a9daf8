#pragma once

#include <memory>
#include <string>

#include "device/gpu/gpu_device.h"

namespace sonde {

bool is_gpu_core(const std::string& path);
// Whether a host's core holds a GPU's state as well.
bool holds_gpu_too(const std::string& path);

struct GpuCore {
  std::unique_ptr<GpuDevice> device;
  DeviceHalt halt;  // the thread that faulted or, with no fault, any that there is
};

// `host_core` and `executable` are empty if there is no host's core. Throws ErrorCode::usage if the
// core can't be read.
GpuCore open_gpu_core(const std::string& path, const std::string& host_core,
                      const std::string& executable, ProcessId process);

}  // namespace sonde
