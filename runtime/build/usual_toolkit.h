// Many builds name the CUDA toolkit by its usual place. In a build for the CPU device, the nvcc
// there is Sonde's, whether or not a toolkit is installed.
#pragma once

#include <algorithm>
#include <string_view>

namespace sonde::build {

// Holds the path of Sonde's nvcc, in builds for the CPU device only.
inline constexpr const char* nvcc_variable = "SONDE_BUILD_NVCC";

// What follows /usr/local/cuda, /usr/local/cuda-VERSION or /opt/cuda and its slashes. Empty for
// any other path.
constexpr std::string_view inside_usual_toolkit(std::string_view path) {
  for (const std::string_view root : {"/usr/local/cuda", "/opt/cuda"}) {
    if (!path.starts_with(root)) continue;
    path.remove_prefix(root.size());
    if (path.starts_with('-'))
      path.remove_prefix(std::min(path.find_first_not_of("-.0123456789"), path.size()));
    if (!path.starts_with('/')) break;
    path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
    return path;
  }
  return {};
}

}  // namespace sonde::build
