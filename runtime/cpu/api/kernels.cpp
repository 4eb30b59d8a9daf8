// Launches, and what the API says of kernels.
#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <thread>
#include <tuple>

#include "api/device.h"
#include "api/streams.h"
#include "check/arena.h"
#include "check/host.h"
#include "check/launch.h"
#include "engine/context.h"
#include "engine/gpu_warning.h"
#include "engine/grid.h"
#include "engine/limits.h"
#include "engine/locked.h"
#include "engine/options.h"
#include "engine/signals.h"
#include "engine/text.h"
#include "replay/launches.h"

namespace sonde_cpu {
namespace {

struct KnownKernel {
  const char* name = nullptr;
  LaunchByAddress launch = nullptr;
  std::size_t allowed_shared_bytes = 0;
  int carveout = cudaSharedmemCarveoutDefault;
};

struct Kernels {
  std::map<const void*, KnownKernel> by_address;
  std::size_t most_allowed_shared_bytes = 0;  // stands in when a launch does not know its address
  std::set<std::string> unchecked;
};

KnownKernel known(const void* kernel) {
  const Locked<Kernels> kernels;
  const auto found = kernels->by_address.find(kernel);
  return found != kernels->by_address.end() ? found->second : KnownKernel{};
}

// The least of sm_80's sizes that holds both the preferred percentage and one block.
std::size_t carved_out_bytes(int carveout, std::size_t shared_bytes) {
  if (carveout == cudaSharedmemCarveoutDefault) return limits::resident_shared_bytes;
  const std::size_t wanted = std::max(limits::resident_shared_bytes * carveout / 100, shared_bytes);
  for (const std::size_t size : {8, 16, 32, 64, 100, 132}) {
    if (size * limits::kibibyte >= wanted) return size * limits::kibibyte;
  }
  return limits::resident_shared_bytes;
}

int resident_blocks(int threads, std::size_t shared_bytes,
                    int carveout = cudaSharedmemCarveoutDefault) {
  if (threads > limits::block_threads) return 0;
  const int warp = reported_warp_size();
  const int blocks = std::min(limits::resident_blocks,
                              limits::resident_threads / ((threads + warp - 1) / warp * warp));
  return static_cast<int>(std::min<std::size_t>(
      blocks, carved_out_bytes(carveout, shared_bytes) / std::max<std::size_t>(shared_bytes, 1)));
}

struct Refusal {
  cudaError_t error = cudaSuccess;
  std::string limit{};
};

Refusal validate_size(const char* name, dim3 size, dim3 most) {
  for (const auto& [axis, given, limit] :
       {std::tuple('x', size.x, most.x), std::tuple('y', size.y, most.y),
        std::tuple('z', size.z, most.z)}) {
    if (given - 1 < limit) continue;
    return {cudaErrorInvalidConfiguration,
            format("%s.%c is %u, and must be from 1 to %u", name, axis, given, limit)};
  }
  return {};
}

Refusal validate(const Kernel& kernel, const Config& config) {
  for (const Refusal& refusal :
       {validate_size("gridDim", config.grid,
                      dim3(limits::grid_width, limits::grid_height, limits::grid_height)),
        validate_size("blockDim", config.block,
                      dim3(limits::block_threads, limits::block_threads, limits::block_depth))}) {
    if (refusal.error != cudaSuccess) return refusal;
  }
  const unsigned int threads = config.block.x * config.block.y * config.block.z;
  if (threads > limits::block_threads) {
    return {cudaErrorInvalidConfiguration,
            format("a block has %u threads, and the limit is %d", threads, limits::block_threads)};
  }
  if (const std::size_t usual = default_shared_bytes(kernel.warp_size);
      config.shared_bytes > usual) {
    const std::size_t allowed = kernel.address != nullptr
                                    ? known(kernel.address).allowed_shared_bytes
                                    : Locked<Kernels>()->most_allowed_shared_bytes;
    if (config.shared_bytes > allowed) {
      return {cudaErrorInvalidValue,
              format("it asks for %zu bytes of dynamic shared memory, and the limit is %zu. "
                     "cudaFuncAttributeMaxDynamicSharedMemorySize can raise it to %zu",
                     config.shared_bytes, std::max(usual, allowed), limits::opt_in_shared_bytes)};
    }
  }
  if (!config.cooperative) return {};
  const std::uint64_t room = static_cast<std::uint64_t>(limits::multiprocessors()) *
                             resident_blocks(static_cast<int>(threads), config.shared_bytes);
  const std::uint64_t blocks = std::uint64_t{config.grid.x} * config.grid.y * config.grid.z;
  if (blocks <= room) return {};
  return {cudaErrorCooperativeLaunchTooLarge,
          format("a cooperative grid has %lu blocks, and %lu can be resident", blocks, room)};
}

void warn_unchecked(const Kernel& kernel) {
  arena::assume_all_written();
  if (!Locked<Kernels>()->unchecked.insert(kernel.name).second) return;
  std::fprintf(stderr,
               "sonde: the memory accesses of kernel %s are not checked. Rebuild it with -g -G.\n",
               kernel.name);
}

cudaError_t run(const Kernel& kernel, const Config& config, std::unique_ptr<CheckedLaunch> check) {
  catch_kernel_crashes();
  if (options().check && !kernel.is_checkable) warn_unchecked(kernel);
  const arena::Opened opened;
  const cudaError_t error = replay::run(kernel, config, std::move(check));
  if (error != cudaSuccess && error != cudaErrorLaunchOutOfResources && !is_in_test())
    set_sticky_error(error);
  return error;
}

cudaError_t launch_by_address(const void* kernel, const Config& config, void** arguments) {
  const KnownKernel found = known(kernel);
  if (found.launch != nullptr) return found.launch(kernel, found.name, config, arguments);
  std::fputs(
      "sonde: a launch by address names a kernel whose parameters are unknown. Cast the kernel to "
      "void* in a file that sonde cc compiles.\n",
      stderr);
  return noted(cudaErrorInvalidDeviceFunction);
}

template <class Call>
cudaError_t for_kernel(const void* kernel, Call call) {
  return on_device([&] { return kernel != nullptr ? call() : cudaErrorInvalidDeviceFunction; });
}

}  // namespace
}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t sonde_cpu_launch(const Kernel* kernel, const Config* config) {
  // PyTorch may have been imported after the library.
  static std::once_flag once;
  std::call_once(once, warn_if_beside_gpu);
  if (const Refusal refusal = validate(*kernel, *config);
      refusal.error != cudaSuccess && sticky_error() == cudaSuccess) {
    report_refused_launch(kernel->name, refusal.limit);
    return noted(refusal.error, refusal.limit.c_str());
  }
  return in_stream(config->stream, [&] {
    std::unique_ptr<CheckedLaunch> check = CheckedLaunch::begin(*kernel, *config);
    cudaError_t error = cudaSuccess;
    if (sonde_cpu_running == nullptr) {
      error = run(*kernel, *config, std::move(check));
      finish_reports();
      return error;
    }
    // A launch from a kernel needs a host thread that is not in the middle of a block.
    std::thread([&] { error = run(*kernel, *config, std::move(check)); }).join();
    return error;
  });
}

void sonde_cpu_remember_kernel(const void* kernel, const char* name, LaunchByAddress launch) {
  const Locked<Kernels> kernels;
  KnownKernel& entry = kernels->by_address[kernel];
  entry.name = name;
  entry.launch = launch;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return launch_by_address(kernel, Config(grid, block, shared_bytes, stream), arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  Config config(grid, block, shared_bytes, stream);
  config.cooperative = true;
  return launch_by_address(kernel, config, arguments);
}

// Launches never overlap, so the attributes that let them do nothing.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* kernel,
                                void** arguments) {
  if (launch == nullptr) return noted(cudaErrorInvalidValue);
  Config config(launch->gridDim, launch->blockDim, launch->dynamicSmemBytes, launch->stream);
  for (const auto& [id, value] : std::span(launch->attrs, launch->numAttrs)) {
    if (id == cudaLaunchAttributeCooperative) config.cooperative = value.cooperative != 0;
    const auto& cluster = value.clusterDim;
    if (id != cudaLaunchAttributeClusterDimension || cluster.x * cluster.y * cluster.z <= 1)
      continue;
    std::fputs("sonde: cudaLaunchKernelEx can't launch clusters on the CPU device.\n", stderr);
    return noted(cudaErrorInvalidClusterSize);
  }
  return launch_by_address(kernel, config, arguments);
}

cudaError_t cudaFuncGetName(const char** name, const void* kernel) {
  const char* found = known(kernel).name;
  return noted(found != nullptr ? give(name, found) : cudaErrorInvalidDeviceFunction);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return for_kernel(kernel, [&] {
    const KnownKernel found = known(kernel);
    const std::size_t shared_bytes =
        std::max(found.allowed_shared_bytes, default_shared_bytes(reported_warp_size()));
    return give(attributes,
                cudaFuncAttributes{.maxThreadsPerBlock = limits::block_threads,
                                   .numRegs = 32,
                                   .ptxVersion = 80,
                                   .binaryVersion = 80,
                                   .maxDynamicSharedSizeBytes = static_cast<int>(shared_bytes),
                                   .preferredShmemCarveout = found.carveout});
  });
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return for_kernel(kernel, [&] {
    const Locked<Kernels> kernels;
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout && value >= -1 &&
        value <= 100) {
      return give(&kernels->by_address[kernel].carveout, value);
    }
    const auto bytes = static_cast<std::size_t>(value);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
        bytes > limits::opt_in_shared_bytes)
      return cudaErrorInvalidValue;
    kernels->most_allowed_shared_bytes = std::max(kernels->most_allowed_shared_bytes, bytes);
    return give(&kernels->by_address[kernel].allowed_shared_bytes, bytes);
  });
}

// Preferences, which hardware may ignore too.
cudaError_t cudaFuncSetCacheConfig(const void* kernel, cudaFuncCache /*config*/) {
  return for_kernel(kernel, [] { return cudaSuccess; });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* kernel, cudaSharedMemConfig /*config*/) {
  return for_kernel(kernel, [] { return cudaSuccess; });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int block_size, size_t shared_bytes) {
  return for_kernel(kernel, [&] {
    const int carveout = known(kernel).carveout;
    return block_size > 0 ? give(blocks, resident_blocks(block_size, shared_bytes, carveout))
                          : cudaErrorInvalidValue;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int block_size,
                                                                   size_t shared_bytes,
                                                                   unsigned int /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, block_size, shared_bytes);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* shared_bytes, const void* kernel,
                                                      int blocks, int block_size) {
  return for_kernel(kernel, [&] {
    if (blocks <= 0 || block_size <= 0 || blocks > resident_blocks(block_size, 0))
      return cudaErrorInvalidValue;
    return give(shared_bytes,
                std::min(limits::opt_in_shared_bytes, limits::resident_shared_bytes / blocks));
  });
}
