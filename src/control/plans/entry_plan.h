#pragma once

#include <memory>

#include "control/plans/thread_plan.h"
#include "control/program_image.h"

namespace sonde {

// The stop on entry, in a program that has a `main` of the user's. It starts there even if it goes
// on to run Python. Otherwise the agent makes that stop.
class EntryPlan final : public ThreadPlan {
 public:
  // Pushes one, if the stop is wanted and there is such a `main`.
  static void push_if_wanted(ProgramImage& image);
  EntryPlan(ProgramImage& image, Address main) : image_(image), main_(main) {}

  void arm(Resumption& resumption) override { resumption.traps.push_back(main_); }
  std::optional<StopInfo> examine_halt(const Halt& halt) override;
  [[nodiscard]] bool is_done() const override { return is_done_; }
  [[nodiscard]] bool outlasts_stops() const override { return true; }

 private:
  ProgramImage& image_;
  Address main_;
  bool is_done_ = false;
};

}  // namespace sonde
