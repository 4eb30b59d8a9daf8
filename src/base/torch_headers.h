#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// If an include folder is that of a CPU-only PyTorch, whose CUDA headers don't compile, the flags
// that put the CPU device's forms of them first. Otherwise nothing.
std::vector<std::string> torch_header_flags(std::string_view include_folder);

}  // namespace sonde
