// Every PyTorch extension that is built for the CPU device holds this, so that none of them can
// reach a GPU machine unnoticed.
#include <link.h>

#include <cstdio>
#include <cstring>

namespace {

int is_gpu_library(dl_phdr_info* library, std::size_t /*size*/, void* /*unused*/) {
  const char* path = library->dlpi_name;
  return static_cast<int>(std::strstr(path, "/libtorch_cuda.so") != nullptr ||
                          std::strstr(path, "/libtorch_hip.so") != nullptr);
}

}  // namespace

extern "C" __attribute__((constructor)) void sonde_torch_warning() {
  if (dl_iterate_phdr(is_gpu_library, nullptr) == 0) return;
  std::fputs(
      "sonde: an extension that was built for Sonde's CPU device has been loaded into a PyTorch "
      "for GPUs. Its kernels can't run on a GPU. Build it again without `sonde build`.\n",
      stderr);
}
