#pragma once

#include <optional>
#include <set>
#include <vector>

#include "inferior/inferior.h"
#include "runtime/cpu/replay_abi.h"

namespace sonde {

// Which of a kernel thread's recorded lines end a step, forwards or backwards. A forward step
// through a recording stops where the live stepper would.
class LineGoal {
 public:
  using Finding = sonde_cpu::abi::Finding;

  // For a step of a thread that has finished: any line will do.
  explicit LineGoal(Inferior& inferior) : inferior_(inferior) {}
  // Throws ErrorCode::wrong_state if there is no frame of the kernel to go back to.
  LineGoal(Inferior& inferior, const StepRequest& request, bool is_backwards);

  void describe(sonde_cpu::abi::TravelRequest& request) const;
  // Removes the lines that no step stops on. `findings` are in the order of time.
  void keep_stops(std::vector<Finding>& findings);
  // Call it for each line and function entry, in the order of travel.
  std::optional<InlinePosition> ends_step(const Finding& finding);

 private:
  struct Line {
    Address frame = 0;
    std::uint64_t scope = 0;
    int number = 0;
  };

  // The scope that a step would show at this pad.
  std::optional<Scope> scope_at(Address pad);
  [[nodiscard]] bool is_in_origin(Address frame) const { return frame >= sp_ && frame < cfa_; }

  Inferior& inferior_;
  StepRequest request_{.kind = StepKind::into};
  bool is_backwards_ = true;
  Address sp_ = 0, cfa_ = 0;  // of the frame that the step began in
  Address floor_ = 0;         // frame pointers below this belong to calls that are passed over
  std::set<std::uint64_t> open_scopes_;
  Line origin_;
  Line previous_;
};

}  // namespace sonde
