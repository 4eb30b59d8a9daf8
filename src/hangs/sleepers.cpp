#include "hangs/sleepers.h"

#include <sys/syscall.h>

#include <utility>

#include "target/freeze.h"
#include "target/procfs.h"
#include "target/system_calls.h"

namespace sonde {

bool Sleep::waits_for_io() const {
  const std::int64_t number = call.system_call;
  return is_receiving_call(number) || is_sending_call(number) ||
         (is_polling_call(number) && !is_plain());
}

bool Sleep::is_plain() const {
  const std::int64_t number = call.system_call;
  return number == SYS_nanosleep || number == SYS_clock_nanosleep ||
         ((number == SYS_select || number == SYS_pselect6 || number == SYS_poll ||
           number == SYS_ppoll) &&
          call.system_call_argument(0) == 0);
}

void Sleepers::look(ProcessId process, const Memory& memory) {
  const Sleep::Clock::time_point now = Sleep::Clock::now();
  const Sleep::Clock::duration interval = now - std::exchange(looked_at_, now);
  const bool was_paused = std::exchange(was_paused_, false);
  const std::map<ThreadId, Sleep> earlier = std::exchange(sleeps_, {});
  for (const ThreadId thread : procfs::threads(process)) {
    const std::optional<ThreadRegisters> call = registers_of_sleeper(process, thread);
    if (!call || call->system_call < 0) continue;
    Sleep sleep{*call, procfs::times_asleep(thread), now, timeout_of(memory, *call)};
    if (const auto found = earlier.find(thread); found != earlier.end()) {
      const Sleep& before = found->second;
      const bool is_same_place = before.call.general.sp() == call->general.sp() &&
                                 before.call.general.pc() == call->general.pc();
      if (sleep.count == before.count || (was_paused && is_same_place)) {
        sleep = {before.call, sleep.count, before.since, before.timeout};
      } else if (!was_paused && before.waits_for_io()) {
        // It may have begun just after the look before the one that found it.
        sleep.ended_early = !before.timeout || now < before.since + *before.timeout - 2 * interval;
      }
    }
    sleeps_[thread] = sleep;
  }
}

}  // namespace sonde
