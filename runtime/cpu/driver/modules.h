// Modules: shared libraries that `sonde cc -cubin` built, loaded from the cache.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuda.h"
#include "sonde_cpu/module.h"

namespace sonde_cpu::driver {

// A function's handle is its kernel's address. Empty if that is no kernel of a loaded module.
std::optional<std::span<const ParameterLayout>> parameters_of(CUfunction function);

// Joins images into one that can be loaded. Empty after a failure, which `log` then explains.
std::string link_images(const std::vector<std::string>& images, std::string& log);

// Why an image that the CPU device did not build is refused.
CUresult refuse_gpu_code(const void* image);

}  // namespace sonde_cpu::driver
