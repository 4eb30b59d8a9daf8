#include "control/plans/pause_plan.h"

#include <algorithm>
#include <utility>

#include "control/plans/line_step_plan.h"
#include "hangs/diagnosis.h"
#include "inferior/safe_threads.h"
#include "target/procfs.h"

namespace sonde {
namespace {

// A C function of the interpreter's can run for ever without reaching a bytecode. The first timeout
// counts the thread's CPU time, since a busy machine may give it none.
constexpr std::chrono::milliseconds bytecode_cpu_timeout{250};
constexpr std::chrono::seconds pause_timeout{2};
constexpr std::chrono::milliseconds handler_poll_interval{2};
constexpr std::size_t frames_of_agents_handler = 8;

// The agent's handler calls only libc, unless it passes the signal on to the program's.
bool is_in_agents_handler(const std::vector<MachineFrame>& frames) {
  const auto owner = [](const MachineFrame& frame) {
    return frame.module ? UserCode::glue_of(*frame.module) : std::string_view();
  };
  const auto delivery = std::ranges::find_if(frames, &MachineFrame::delivers_signal);
  if (delivery == frames.end()) return false;
  // With the handler over, only the return from the signal is left.
  if (delivery == frames.begin()) return true;
  return owner(*(delivery - 1)) == "Sonde" &&
         std::all_of(frames.begin(), delivery, [&](const MachineFrame& frame) {
           return owner(frame) == "Sonde" || owner(frame) == "libc";
         });
}

}  // namespace

std::optional<std::chrono::milliseconds> PausePlan::poll_interval() const {
  return phase_ == Phase::finishing_bytecode ? bytecode_cpu_timeout / 5 : handler_poll_interval;
}

bool PausePlan::wants_halt() {
  if (phase_ != Phase::finishing_bytecode) return true;
  const auto used = procfs::cpu_time(image_.inferior.id, busy_thread_) - its_cpu_time_;
  if (used >= bytecode_cpu_timeout || Clock::now() >= started_ + pause_timeout) {
    give_up_waiting();
  } else if (std::exchange(cpu_used_at_last_poll_, used) == used &&
             procfs::system_call(image_.inferior.id, busy_thread_)) {
    // The thread has gone to sleep, and another may be the busy one now.
    phase_ = Phase::looking;
  }
  return phase_ != Phase::finishing_bytecode;
}

// Ctrl-C at a terminal reaches the program as well as Sonde.
bool PausePlan::is_any_thread_in_agents_handler() {
  Inferior& inferior = image_.inferior;
  return inferior.agent && std::ranges::any_of(inferior.threads(), [&](ThreadId thread) {
           return is_in_agents_handler(inferior.machine_frames(thread, frames_of_agents_handler));
         });
}

// The agent's short-lived thread can hold the GIL, and has nothing of the program's to show.
bool PausePlan::is_agents_thread(ThreadId thread) {
  Inferior& inferior = image_.inferior;
  const auto is_hidden = [](const StackFrame& each) { return each.shown.hidden(); };
  return thread != inferior.id &&
         std::ranges::all_of(inferior.stack({inferior.id, thread}).frames, is_hidden);
}

bool PausePlan::is_bad_moment() {
  const std::optional<ThreadId> holder = gil_holder(image_.inferior);
  return is_any_thread_in_agents_handler() || is_gil_changing_hands(image_.inferior) ||
         (holder && is_agents_thread(*holder)) ||
         std::ranges::any_of(image_.devices.all(), [&](Device* device) {
           return device->is_between_threads(holder.value_or(image_.inferior.id));
         });
}

void PausePlan::finish_bytecode(ThreadId thread) {
  const ThreadRef ref = image_.inferior.thread_ref(thread);
  const Stack& stack = image_.inferior.stack(ref);
  const FrameRef frame{ref, static_cast<std::size_t>(stack.first_python() - stack.frames.data())};
  auto step = std::make_shared<LineStepPlan>(image_, StepRequest{frame, StepKind::instruction},
                                             StopReason::pause);
  image_.plans.pop_steps();
  image_.plans.push(std::move(step));
  image_.python.expect_fetch(false);
  phase_ = Phase::finishing_bytecode;
  if (std::exchange(busy_thread_, thread) == 0) started_ = Clock::now();
  its_cpu_time_ = procfs::cpu_time(image_.inferior.id, thread);
  cpu_used_at_last_poll_ = {};
}

void PausePlan::review(std::optional<StopInfo>& stop) {
  if (stop || phase_ == Phase::finishing_bytecode) return;
  for (Device* device : image_.devices.all()) {
    stop = device->pause_in_kernel();
    if (stop) return;
  }
  Inferior& inferior = image_.inferior;
  const bool may_wait = phase_ == Phase::looking;
  if (may_wait && Clock::now() < started_ + pause_timeout && is_bad_moment()) return;
  ThreadId thread = gil_holder(inferior).value_or(inferior.id);
  if (is_agents_thread(thread)) thread = inferior.id;
  if (may_wait && is_busy_in_interpreter(inferior, thread)) return finish_bytecode(thread);
  const std::optional<Diagnosis> cause = cause_of_hang(inferior, inferior.threads());
  if (cause && cause->kind == "deadlock") thread = cause->thread;
  stop = StopInfo{.stop = {StopReason::pause, FrameRef{inferior.thread_ref(thread)},
                           cause ? cause->message : ""}};
}

}  // namespace sonde
