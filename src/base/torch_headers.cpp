#include "base/torch_headers.h"

#include "base/files.h"

namespace sonde {

std::vector<std::string> torch_header_flags(std::string_view include_folder) {
  const std::string cuda = std::string(include_folder) + "/c10/cuda";
  if (!is_regular_file(cuda + "/CUDAStream.h") || !is_regular_file(cuda + "/../core/Device.h") ||
      is_regular_file(cuda + "/impl/cuda_cmake_macros.h"))
    return {};
  return {"-I" + support_folder() + "/cpu/torch/include"};
}

}  // namespace sonde
