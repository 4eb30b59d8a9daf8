// The driver's oldest way to launch: a function keeps its block, shared memory and arguments.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <vector>

#include "driver/modules.h"
#include "driver/status.h"
#include "engine/limits.h"
#include "engine/locked.h"

namespace sonde_cpu::driver {
namespace {

constexpr std::size_t most_staged_bytes = 4096;

struct StagedLaunch {
  dim3 block;
  unsigned int shared_bytes = 0;
  std::size_t size = 0;
  std::vector<char> arguments;
};

using StagedLaunches = Locked<std::map<CUfunction, StagedLaunch>>;

template <class Change>
CUresult stage(CUfunction function, bool is_valid, Change change) {
  if (!parameters_of(function)) return CUDA_ERROR_INVALID_HANDLE;
  return in_context([&] {
    if (is_valid) change((*StagedLaunches())[function]);
    return is_valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

}  // namespace
}  // namespace sonde_cpu::driver

using namespace sonde_cpu;
using namespace sonde_cpu::driver;

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  const bool is_valid = std::min({x, y, z}) > 0 && std::int64_t{x} * y <= limits::block_threads / z;
  return stage(function, is_valid, [&](StagedLaunch& launch) { launch.block = dim3(x, y, z); });
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned int bytes) {
  return stage(function, bytes <= limits::opt_in_shared_bytes,
               [&](StagedLaunch& launch) { launch.shared_bytes = bytes; });
}

CUresult cuParamSetSize(CUfunction function, unsigned int bytes) {
  return stage(function, bytes <= most_staged_bytes,
               [&](StagedLaunch& launch) { launch.size = bytes; });
}

CUresult cuParamSetv(CUfunction function, int offset, void* value, unsigned int bytes) {
  const std::size_t end = static_cast<std::size_t>(offset) + bytes;
  const bool is_valid = value != nullptr && offset >= 0 && end <= most_staged_bytes;
  return stage(function, is_valid, [&](StagedLaunch& launch) {
    launch.arguments.resize(most_staged_bytes);
    std::memcpy(launch.arguments.data() + offset, value, bytes);
  });
}

CUresult cuParamSeti(CUfunction function, int offset, unsigned int value) {
  return cuParamSetv(function, offset, &value, sizeof value);
}

CUresult cuParamSetf(CUfunction function, int offset, float value) {
  return cuParamSetv(function, offset, &value, sizeof value);
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
  StagedLaunch launch;
  if (const CUresult result =
          stage(function, width > 0 && height > 0, [&](StagedLaunch& kept) { launch = kept; }))
    return result;
  launch.arguments.resize(most_staged_bytes);
  std::array<void*, 5> extra = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch.arguments.data(),
                                CU_LAUNCH_PARAM_BUFFER_SIZE, &launch.size, CU_LAUNCH_PARAM_END};
  return cuLaunchKernel(function, width, height, 1, launch.block.x, launch.block.y, launch.block.z,
                        launch.shared_bytes, stream, nullptr, extra.data());
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return cuLaunchGridAsync(function, width, height, nullptr);
}

CUresult cuLaunch(CUfunction function) {
  return cuLaunchGrid(function, 1, 1);
}
