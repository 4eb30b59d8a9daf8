#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "agent_link/python_link.h"
#include "control/plans/thread_plan.h"

namespace sonde {

// The plans of one process. Changing it needs a halted process.
class PlanStack {
 public:
  using Plans = std::vector<std::shared_ptr<ThreadPlan>>;

  explicit PlanStack(PythonLink& python) : python_(python) {}

  void push(std::shared_ptr<ThreadPlan> plan);
  // Disarms and removes those that match.
  void pop_if(const std::function<bool(const ThreadPlan&)>& unwanted);
  void pop_steps() { pop_if(&ThreadPlan::is_step); }
  // Removes the plans of this type without disarming them, when what they armed has gone.
  template <class Plan>
  void forget() {
    std::erase_if(plans_,
                  [](const auto& each) { return dynamic_cast<Plan*>(each.get()) != nullptr; });
  }

  // From the bottom up. It is a copy, because a plan may push and pop others.
  [[nodiscard]] Plans all() const { return plans_; }
  [[nodiscard]] bool empty() const { return plans_.empty(); }
  [[nodiscard]] bool any(bool (ThreadPlan::*test)() const) const {
    return std::ranges::any_of(plans_, test);
  }
  // The topmost plan of this type, or null.
  template <class Plan>
  [[nodiscard]] Plan* find() const {
    for (auto each = plans_.rbegin(); each != plans_.rend(); ++each) {
      if (auto* found = dynamic_cast<Plan*>(each->get())) return found;
    }
    return nullptr;
  }

 private:
  void update_python_step();

  PythonLink& python_;
  Plans plans_;
};

}  // namespace sonde
