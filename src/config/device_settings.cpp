#include "config/device_settings.h"

#include "base/error.h"
#include "base/files.h"

namespace sonde {

std::vector<EnvironmentChange> device_settings(const Request& request) {
  std::vector<EnvironmentChange> settings;
  if (request.serialize) {
    settings = {
        {"CUDA_LAUNCH_BLOCKING", "1"}, {"AMD_SERIALIZE_KERNEL", "3"}, {"AMD_SERIALIZE_COPY", "3"}};
  }
  if (request.device == "cpu") {
    settings.insert(settings.end(), {{"TRITON_INTERPRET", "1"}, {"NUMBA_ENABLE_CUDASIM", "1"}});
  }
  if (request.gpu_core.empty()) return settings;
  if (request.device != "none") {
    throw Error(ErrorCode::usage, "a GPU writes no core while its kernels are being debugged",
                "With --gpu-core, leave out --device or choose none.");
  }
  const std::string file = absolute_path(request.gpu_core, current_folder());
  settings.insert(settings.end(), {{"CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1"},
                                   {"CUDA_COREDUMP_FILE", file},
                                   {"HSA_COREDUMP_PATTERN", file},
                                   {"HSA_ENABLE_DEBUG", "1"},
                                   {"HSA_DISABLE_COREDUMP_ON_EXCEPTION", std::nullopt}});
  return settings;
}

}  // namespace sonde
