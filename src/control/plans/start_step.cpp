#include "control/plans/start_step.h"

#include "base/error.h"
#include "control/plans/instruction_step_plan.h"
#include "control/plans/kernel_step_plan.h"
#include "control/plans/line_step_plan.h"

namespace sonde {

std::optional<StopInfo> start_step(ProgramImage& image, const StepRequest& request) {
  image.plans.pop_steps();
  Device& device = image.devices.of(request.frame.thread);
  if (image.attachment && device.runs_on_host() && !image.has_undelivered_signal)
    image.attachment->load_agent();
  const StepParts parts = device.split_step(request);
  if (parts.on_host) image.pending.drop_stop_of(parts.on_host->frame.thread.thread);
  if (parts.on_host && InstructionStepPlan::can_make(image.inferior, *parts.on_host)) {
    image.plans.push(
        std::make_shared<InstructionStepPlan>(image, parts.on_host->frame.thread.thread,
                                              parts.on_host->kind == StepKind::instruction_over));
  } else if (parts.on_host) {
    auto plan = std::make_shared<LineStepPlan>(image, *parts.on_host);
    if (std::optional<StopInfo> arrival = plan->arrive_in_place()) return arrival;
    image.plans.push(std::move(plan));
  }
  if (!parts.on_device) return std::nullopt;
  try {
    // The safepoints are found from the stacks, which the device's part may change.
    if (device.runs_on_host()) image.python.choose_safepoints();
    image.plans.push(std::make_shared<KernelStepPlan>(image.plans, device, *parts.on_device));
  } catch (const Error&) {
    image.plans.pop_steps();
    throw;
  }
  return std::nullopt;
}

}  // namespace sonde
