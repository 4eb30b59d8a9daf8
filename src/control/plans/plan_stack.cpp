#include "control/plans/plan_stack.h"

namespace sonde {

void PlanStack::push(std::shared_ptr<ThreadPlan> plan) {
  plans_.push_back(std::move(plan));
  update_python_step();
}

void PlanStack::pop_if(const std::function<bool(const ThreadPlan&)>& unwanted) {
  Plans popped;
  std::erase_if(plans_, [&](const std::shared_ptr<ThreadPlan>& plan) {
    if (!unwanted(*plan)) return false;
    popped.push_back(plan);
    return true;
  });
  if (popped.empty()) return;
  update_python_step();
  for (const std::shared_ptr<ThreadPlan>& plan : popped) plan->disarm();
}

// The agent follows one step at a time, and the user's own is the lowest.
void PlanStack::update_python_step() {
  for (const std::shared_ptr<ThreadPlan>& plan : plans_) {
    if (const auto part = plan->python_part()) return python_.set_step(part->step, part->thread);
  }
  python_.set_step(std::nullopt, 0);
}

}  // namespace sonde
