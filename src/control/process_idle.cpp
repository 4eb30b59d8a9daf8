// Letting gdb go from a process that has no more use for it.
#include <algorithm>

#include "control/process.h"

namespace sonde {

bool Process::has_idle_tracer() {
  // Without the agent, nothing would call gdb back.
  if (!inferior_.tracer || !inferior_.agent || keeps_tracer || stopped_ || doom_) return false;
  const bool is_heading_for_a_stop = stepper_ || instruction_step_ || entry_ || pause_wanted_ ||
                                     !expected_.empty() || !deferred_.empty() ||
                                     !held_calls_.empty() || !waiting_calls_.empty();
  const auto watches = [](const Breakpoint& each) {
    return each.request.location.kind == Location::Kind::watch;
  };
  return !is_heading_for_a_stop && !sites_.any_planted() && python_.gates().empty() &&
         std::ranges::none_of(context_.table.listed(), watches);
}

void Process::drop_idle_tracer() {
  inferior_.tracer->interrupt();
  const gdb::Halt halt = settle(inferior_.tracer->wait_for_halt());
  if (halt.kind != gdb::Halt::Kind::interrupted) {
    handle(halt);
    return;
  }
  tracer_input_.reset();
  inferior_.tracer->detach();
  inferior_.tracer.reset();
}

}  // namespace sonde
