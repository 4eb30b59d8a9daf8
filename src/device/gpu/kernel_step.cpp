#include "device/gpu/kernel_step.h"

namespace sonde {

KernelStep::KernelStep(const StepRequest& request, const std::vector<Frame>& frames)
    : thread_(request.frame.thread.kernel.value()),
      kind_(request.kind),
      until_line_(request.line),
      depth_(frames.size() - (kind_ == StepKind::into ? 0 : request.frame.index)),
      start_(frames.front()) {
  // As on the host, a step in an outer frame waits for that frame to go on.
  if (depth_ < frames.size() && kind_ != StepKind::out) {
    kind_ = StepKind::out;
    ++depth_;
  }
}

KernelStep::Command KernelStep::next_command(const std::vector<Frame>& frames) {
  const std::size_t calls = frames.size() > depth_ ? frames.size() - depth_ : 0;
  if (kind_ == StepKind::out) return {"-exec-finish", calls};
  is_returning_ = calls > 0 && kind_ != StepKind::into && kind_ != StepKind::instruction;
  if (is_returning_) return {"-exec-finish", calls - 1};
  switch (kind_) {
    case StepKind::into:
      return {"-exec-step"};
    case StepKind::over:
      return {"-exec-next"};
    case StepKind::until:
      return {"-exec-until", 0, until_line_ > 0 ? std::to_string(until_line_) : ""};
    case StepKind::instruction:
      return {"-exec-step-instruction"};
    default:
      return {"-exec-next-instruction"};
  }
}

bool KernelStep::has_arrived(const std::vector<Frame>& frames) const {
  const Frame& now = frames.front();
  if (frames.size() < depth_) return true;
  if (frames.size() > depth_)
    return kind_ == StepKind::instruction || (kind_ == StepKind::into && now.line > 0);
  switch (kind_) {
    case StepKind::out:
      return false;
    case StepKind::until:
      return until_line_ > 0 ? now.line == until_line_ : now.line > start_.line;
    case StepKind::into:
    case StepKind::over:
      return now.line != start_.line && now.line > 0;
    default:
      return now.pc != start_.pc;
  }
}

}  // namespace sonde
