#include "control/plans/entry_plan.h"

#include "breakpoints/native_locations.h"

namespace sonde {

void EntryPlan::push_if_wanted(ProgramImage& image) {
  const ModulePtr executable = image.inferior.modules().executable();
  const UserCode& user_code = image.session.user_code;
  if (!image.wants_entry_stop() || !executable || !user_code.may_be_users(*executable)) return;
  const Location main{.kind = Location::Kind::function, .name = "::main"};
  for (const NativePlace& place : find_in_module(main, *executable, user_code).places) {
    if (place.site.line > 0)
      return image.plans.push(std::make_shared<EntryPlan>(image, place.site.address));
  }
}

std::optional<StopInfo> EntryPlan::examine_halt(const Halt& halt) {
  if (halt.kind != Halt::Kind::breakpoint && halt.kind != Halt::Kind::stepped) return std::nullopt;
  is_done_ = image_.inferior.registers(halt.thread).general.pc() == main_;
  if (!is_done_ || !image_.take_entry_stop()) return std::nullopt;
  return StopInfo{.stop = {StopReason::entry, FrameRef{image_.inferior.thread_ref(halt.thread)}}};
}

}  // namespace sonde
