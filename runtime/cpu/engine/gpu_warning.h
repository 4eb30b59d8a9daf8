// Keeps a library that was built for the CPU device from reaching a GPU machine unnoticed.
#pragma once

namespace sonde_cpu {

// Prints once, if the process has a PyTorch for GPUs.
void warn_if_beside_gpu();

}  // namespace sonde_cpu
