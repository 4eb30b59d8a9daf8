// Every PyTorch extension that is built for the CPU device loads this, so that none of them can
// reach a GPU machine unnoticed.
#include <link.h>

#include <cstdio>
#include <string_view>

namespace {

int is_gpu_library(dl_phdr_info* library, std::size_t /*size*/, void* /*unused*/) {
  const std::string_view path = library->dlpi_name;
  return path.ends_with("/libtorch_cuda.so") || path.ends_with("/libtorch_hip.so") ? 1 : 0;
}

}  // namespace

extern "C" __attribute__((constructor)) void sonde_torch_warning() {
  if (dl_iterate_phdr(is_gpu_library, nullptr) == 0) return;
  std::fputs(
      "sonde: an extension that was built for Sonde's CPU device has been loaded into a PyTorch "
      "for GPUs. Its kernels can't run on a GPU. Build it again without `sonde build`.\n",
      stderr);
}
