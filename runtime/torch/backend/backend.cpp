// A CUDA back end for a PyTorch that was built without one. It must start before torch._C is
// imported, which looks for the hooks once. It is one unit, since ATen's headers are slow to read.
#include "device.h"
#include "memory.h"
#include "operators.h"
#include "profiler.h"

extern "C" void sonde_torch_start(int check) {
  using namespace sonde_torch;
  if (check != 0) {
    c10::SetCPUAllocator(new CheckedAllocator, /*priority=*/100);
    is_checking = true;
    sonde_cpu_name_memory(Labels::describe, pass_tensor);
  }
  c10::SetAllocator(c10::kCUDA, device_allocator());
  static const c10::impl::DeviceGuardImplRegistrar guard(c10::kCUDA, new Guard);
  at::CUDAHooksRegistry()->Register("CUDAHooks", [](at::CUDAHooksArgs arguments) {
    return std::unique_ptr<at::CUDAHooksInterface>(new Hooks(arguments));
  });
  torch::profiler::impl::registerCUDAMethods(new Profiler);
  register_operators();
}

extern "C" void sonde_torch_pass_tensor(const c10::TensorImpl* tensor) {
  sonde_torch::pass_view(*tensor);
}
