#include "control/plans/instruction_step_plan.h"

#include <algorithm>

#include "control/plans/line_step_plan.h"
#include "inferior/line_pads.h"
#include "target/arch/arch.h"

namespace sonde {

InstructionStepPlan::InstructionStepPlan(ProgramImage& image, ThreadId thread, bool over_calls)
    : image_(image),
      thread_(thread),
      over_calls_(over_calls),
      before_(image.inferior.registers(thread).general) {}

bool InstructionStepPlan::can_make(Inferior& inferior, const StepRequest& request) {
  if (request.kind != StepKind::instruction && request.kind != StepKind::instruction_over)
    return false;
  const Stack& stack = inferior.stack(request.frame.thread);
  const StackFrame& frame = stack.frames.at(request.frame.index);
  return !frame.python && stack.machine[frame.machine].registers.sp() ==
                              inferior.registers(request.frame.thread.thread).general.sp();
}

bool InstructionStepPlan::claims(const Halt& halt) const {
  return halt.thread == thread_ &&
         (halt.kind == Halt::Kind::stepped || halt.kind == Halt::Kind::breakpoint);
}

std::optional<StopInfo> InstructionStepPlan::examine_halt(const Halt& halt) {
  is_done_ = halt.kind == Halt::Kind::ended;
  if (!claims(halt) && (halt.kind != Halt::Kind::watchpoint || halt.thread != thread_))
    return std::nullopt;
  Inferior& inferior = image_.inferior;
  const Registers now = inferior.registers(thread_).general;
  // It had been moved onto a breakpoint, and has only hit that.
  if (halt.kind == Halt::Kind::breakpoint && now.pc() == before_.pc()) return std::nullopt;
  const ThreadRef thread = inferior.thread_ref(thread_);
  // The call of an armed pad is not the program's.
  const bool called = arch::has_just_called(inferior.memory, before_, now) &&
                      !skip_pad(inferior, thread_, before_.pc(), before_.sp());
  if (!called || !over_calls_)
    return StopInfo{.stop = {StopReason::step, FrameRef{thread}}, .reveals_innermost = true};
  const std::vector<StackFrame>& frames = inferior.stack(thread).frames;
  const auto caller = std::ranges::find(frames, 1, &StackFrame::machine);
  const FrameRef frame{thread, static_cast<std::size_t>(caller - frames.begin())};
  image_.plans.push(
      std::make_shared<LineStepPlan>(image_, StepRequest{frame, StepKind::instruction}));
  is_done_ = true;
  return std::nullopt;
}

}  // namespace sonde
