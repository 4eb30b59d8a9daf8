#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"

namespace sonde {

// NVIDIA's compute-sanitizer, which starts the program and checks its kernels' memory accesses. It
// ends the CUDA context at the first fault, and writes its report from a process of its own.
class Sanitizer {
 public:
  explicit Sanitizer(std::string path);

  // The words that run `program` under it. `arguments` has the program's own name first.
  [[nodiscard]] std::vector<std::string> command_for(
      const std::string& program, const std::vector<std::string>& arguments) const;
  // The first fault that has not been taken, without its host frames. Empty if there is none.
  std::string take_fault();
  // The same, for a kernel that is known to have failed, whose report may be on its way.
  std::string await_fault();

 private:
  [[nodiscard]] std::string log_path() const;

  std::string path_;
  Descriptor log_;
  std::size_t taken_ = 0;
};

}  // namespace sonde
