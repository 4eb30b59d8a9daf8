// Launches of a module's kernels, and what the API says of those kernels.
#include <algorithm>
#include <array>
#include <cstring>

#include "driver/modules.h"
#include "driver/status.h"
#include "engine/limits.h"
#include "engine/text.h"

namespace sonde_cpu::driver {
namespace {

// A kernel's arguments, packed as the API defines it. Callers need not align theirs.
class ArgumentBuffer {
 public:
  explicit ArgumentBuffer(std::span<const ParameterLayout> parameters) : parameters_(parameters) {
    for (const ParameterLayout& parameter : parameters) {
      size_ = (size_ + parameter.alignment - 1) / parameter.alignment * parameter.alignment;
      offsets_.push_back(size_);
      size_ += parameter.size;
    }
    storage_.resize(size_ / sizeof(Unit) + 1);
    for (const std::size_t offset : offsets_)
      pointers_.push_back(reinterpret_cast<char*>(storage_.data()) + offset);
  }

  [[nodiscard]] std::size_t offset(std::size_t index) const { return offsets_[index]; }
  void** pointers() { return pointers_.data(); }

  CUresult fill(void** arguments, void** extra) {
    if (parameters_.empty()) return CUDA_SUCCESS;
    if ((arguments == nullptr) == (extra == nullptr)) return CUDA_ERROR_INVALID_VALUE;
    if (extra != nullptr) return unpack(extra);
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      if (arguments[index] == nullptr) return CUDA_ERROR_INVALID_VALUE;
      std::memcpy(pointers_[index], arguments[index], parameters_[index].size);
    }
    return CUDA_SUCCESS;
  }

 private:
  struct alignas(128) Unit {};

  CUresult unpack(void** extra) {
    const void* packed = nullptr;
    const std::size_t* size = nullptr;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
      if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
        packed = extra[1];
      } else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) {
        size = static_cast<const std::size_t*>(extra[1]);
      } else {
        return CUDA_ERROR_INVALID_VALUE;
      }
    }
    if (size == nullptr || (packed == nullptr && *size > 0)) return CUDA_ERROR_INVALID_VALUE;
    if (*size < size_ || packed == nullptr) {
      return refuse(
          CUDA_ERROR_INVALID_VALUE,
          format("a launch gives %zu bytes of arguments to a kernel whose parameters take "
                 "%zu. Check their number and their types.",
                 *size, size_));
    }
    std::memcpy(static_cast<void*>(storage_.data()), packed, size_);
    return CUDA_SUCCESS;
  }

  std::span<const ParameterLayout> parameters_;
  std::vector<std::size_t> offsets_;
  std::size_t size_ = 0;
  std::vector<Unit> storage_;
  std::vector<void*> pointers_;
};

template <class Call>
CUresult for_function(CUfunction function, Call call) {
  return parameters_of(function) ? in_context(call) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult launch_function(CUfunction function, const Config& config, void** arguments,
                         void** extra) {
  const auto parameters = parameters_of(function);
  if (!parameters) return CUDA_ERROR_INVALID_HANDLE;
  ArgumentBuffer buffer(*parameters);
  if (const CUresult result = buffer.fill(arguments, extra)) return result;
  const auto start = config.cooperative ? cudaLaunchCooperativeKernel : cudaLaunchKernel;
  return in_context([&] {
    return start(function, config.grid, config.block, buffer.pointers(), config.shared_bytes,
                 config.stream);
  });
}

}  // namespace
}  // namespace sonde_cpu::driver

using namespace sonde_cpu;
using namespace sonde_cpu::driver;

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
                        unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                        unsigned int block_z, unsigned int shared_bytes, CUstream stream,
                        void** arguments, void** extra) {
  const Config config({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream);
  return launch_function(function, config, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
                                   unsigned int grid_z, unsigned int block_x, unsigned int block_y,
                                   unsigned int block_z, unsigned int shared_bytes, CUstream stream,
                                   void** arguments) {
  Config config({grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream);
  config.cooperative = true;
  return launch_function(function, config, arguments, nullptr);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* wanted, CUfunction function, void** arguments,
                          void** extra) {
  if (wanted == nullptr) return CUDA_ERROR_INVALID_VALUE;
  Config config({wanted->gridDimX, wanted->gridDimY, wanted->gridDimZ},
                {wanted->blockDimX, wanted->blockDimY, wanted->blockDimZ}, wanted->sharedMemBytes,
                wanted->hStream);
  for (const CUlaunchAttribute& attribute : std::span(wanted->attrs, wanted->numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      config.cooperative = attribute.value.cooperative != 0;
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
        cluster.x * cluster.y * cluster.z > 1)
      return refuse(CUDA_ERROR_NOT_SUPPORTED,
                    "cuLaunchKernelEx can't launch clusters on the CPU device.");
  }
  return launch_function(function, config, arguments, extra);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size) {
  const auto parameters = parameters_of(function);
  if (!parameters) return CUDA_ERROR_INVALID_HANDLE;
  if (index >= parameters->size()) return CUDA_ERROR_INVALID_VALUE;
  answer(size, (*parameters)[index].size);
  return answer(offset, ArgumentBuffer(*parameters).offset(index));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  cudaFuncAttributes all{};
  if (const CUresult result =
          for_function(function, [&] { return cudaFuncGetAttributes(&all, function); }))
    return result;
  // In the order of CUfunction_attribute. The rest are of clusters.
  const std::array<int, CU_FUNC_ATTRIBUTE_MAX> values = {all.maxThreadsPerBlock,
                                                         static_cast<int>(all.sharedSizeBytes),
                                                         static_cast<int>(all.constSizeBytes),
                                                         static_cast<int>(all.localSizeBytes),
                                                         all.numRegs,
                                                         all.ptxVersion,
                                                         all.binaryVersion,
                                                         all.cacheModeCA,
                                                         all.maxDynamicSharedSizeBytes,
                                                         all.preferredShmemCarveout};
  return static_cast<std::size_t>(attribute) < values.size() ? answer(value, values[attribute])
                                                             : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return for_function(function, [&] {
    return cudaFuncSetAttribute(static_cast<const void*>(function),
                                static_cast<cudaFuncAttribute>(attribute), value);
  });
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache config) {
  return for_function(function, [&] {
    return cudaFuncSetCacheConfig(function, static_cast<cudaFuncCache>(config));
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function,
                                                     int block_size, size_t shared_bytes) {
  return for_function(function, [&] {
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, block_size,
                                                         shared_bytes);
  });
}

// Tries each multiple of a warp, and takes the largest that keeps the most threads resident.
CUresult cuOccupancyMaxPotentialBlockSize(int* grid_size, int* block_size, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int block_limit) {
  constexpr int warp = 32;
  int best_blocks = 0;
  int best_size = 0;
  for (int size = block_limit > 0 ? std::min(block_limit, limits::block_threads)
                                  : limits::block_threads;
       size > 0; size = (size - 1) / warp * warp) {
    int blocks = 0;
    const size_t bytes = shared_bytes_for != nullptr ? shared_bytes_for(size) : shared_bytes;
    if (const CUresult result =
            cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, size, bytes))
      return result;
    if (blocks * size <= best_blocks * best_size) continue;
    best_blocks = blocks;
    best_size = size;
  }
  answer(grid_size, best_blocks * limits::multiprocessors());
  return answer(block_size, best_size);
}
