#include "engine/gpu_warning.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstdio>
#include <cstring>

namespace sonde_cpu {
namespace {

int is_gpu_library(dl_phdr_info* library, std::size_t /*size*/, void* /*unused*/) {
  const char* path = library->dlpi_name;
  return static_cast<int>(std::strstr(path, "/libtorch_cuda.so") != nullptr ||
                          std::strstr(path, "/libtorch_hip.so") != nullptr);
}

// Under Sonde the runtime may be here for NumPy's sake alone, so there the first launch warns.
__attribute__((constructor)) void warn_on_load() {
  if (dlsym(RTLD_DEFAULT, "sonde_agent_option") == nullptr) warn_if_beside_gpu();
}

}  // namespace

void warn_if_beside_gpu() {
  static std::atomic<bool> has_warned = false;
  if (dl_iterate_phdr(is_gpu_library, nullptr) == 0 || has_warned.exchange(true)) return;
  std::fputs(
      "sonde: a library that was built for Sonde's CPU device has been loaded into a PyTorch for "
      "GPUs. Its kernels can't run on a GPU. Build it again without `sonde build` or `sonde cc`.\n",
      stderr);
}

}  // namespace sonde_cpu
