#pragma once

#include "target/memory.h"

namespace sonde::values {

// A GPU's memory. The host can stop while kernels that it has launched are still to write there.
class GpuMemory : public Memory {
 public:
  [[nodiscard]] virtual bool has_unfinished_kernels() const = 0;
};

}  // namespace sonde::values
