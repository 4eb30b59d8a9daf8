#pragma once

#include <string>
#include <vector>

namespace sonde {

// Changes a program's environment so that the CPU device stands in for PyTorch's "cuda". With
// `check`, tensors get allocations whose bounds the device knows.
void stand_in_for_cuda(std::vector<std::string>& environment, bool check);

}  // namespace sonde
