#pragma once

#include <string>
#include <vector>

#include "model/model.h"

namespace sonde {

// One step of a kernel thread, as commands of the vendor's gdb. A halt for any other reason cancels
// gdb's step, and by then the thread may have arrived, or be inside a call. So each command is
// chosen from the thread's frames as they are now.
class KernelStep {
 public:
  struct Command {
    std::string verb;
    std::size_t level = 0;  // of the frame that it is for
    std::string argument;
  };

  KernelStep(const StepRequest& request, const std::vector<Frame>& frames);

  [[nodiscard]] const KernelThread& thread() const { return thread_; }
  Command next_command(const std::vector<Frame>& frames);
  // Whether the end of the latest command only brings the thread back from a call.
  [[nodiscard]] bool is_returning() const { return is_returning_; }
  [[nodiscard]] bool has_arrived(const std::vector<Frame>& frames) const;

 private:
  KernelThread thread_;
  StepKind kind_;
  int until_line_;
  std::size_t depth_;  // of the frame that is stepped, where the kernel's own is 1
  Frame start_;
  bool is_returning_ = false;
};

}  // namespace sonde
