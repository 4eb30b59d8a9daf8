#include "control/plans/line_step_plan.h"

#include <sys/syscall.h>

#include "target/procfs.h"
#include "values/python.h"

namespace sonde {
namespace {

constexpr std::chrono::milliseconds alone_poll_interval{20};
constexpr std::chrono::seconds longest_deferral{1};

}  // namespace

LineStepPlan::LineStepPlan(ProgramImage& image, const StepRequest& request, StopReason reason)
    : image_(image),
      thread_(request.frame.thread),
      reason_(reason),
      stepper_(image.inferior, next_serial(), request) {
  if (image.pending.has_stops()) run_alone();
}

std::optional<StopInfo> LineStepPlan::arrive_in_place() {
  if (!stepper_.arrives_in_place()) return std::nullopt;
  return StopInfo{.stop = {reason_, {thread_}}, .inline_position = stepper_.inline_position};
}

void LineStepPlan::run_alone() {
  if (!alone_since_) alone_since_ = Clock::now();
}

void LineStepPlan::arm(Resumption& resumption) {
  std::vector<Address> traps = stepper_.traps();
  if (resumption.traps.size() < traps.size()) std::swap(resumption.traps, traps);
  resumption.traps.insert(resumption.traps.end(), traps.begin(), traps.end());
  if (const auto thread = std::exchange(on_own_trap_, std::nullopt))
    resumption.on_traps.push_back(*thread);
  if (alone_since_) resumption.only = stepper_.host_thread();
  // The child would run into the traps. An instruction step has none, and lasts until its exec.
  if (in_vfork_) resumption.by_instruction = std::exchange(in_vfork_, std::nullopt);
  resumption.stepping = true;
  resumption.entering = resumption.entering || stepper_.enters();
}

std::optional<ThreadPlan::PythonPart> LineStepPlan::python_part() const {
  std::optional<agent::PythonStep> step = stepper_.python_step();
  // A paused thread calls and returns until the agent hears of the step.
  if (step && reason_ == StopReason::pause)
    step->from_innermost = step->enters = step->any_code = true;
  return step ? std::optional(PythonPart{*step, stepper_.host_thread()}) : std::nullopt;
}

std::optional<std::chrono::milliseconds> LineStepPlan::poll_interval() const {
  if (alone_since_ || image_.pending.has_calls()) return alone_poll_interval;
  return std::nullopt;
}

bool LineStepPlan::wants_halt() {
  const Clock::time_point now = Clock::now();
  if (image_.pending.has_calls()) {
    if (!holding_calls_since_) holding_calls_since_ = now;
    is_overdue_ = is_overdue_ || now >= *holding_calls_since_ + longest_deferral;
  }
  if (!alone_since_) return false;
  const auto call = procfs::system_call(image_.inferior.id, stepper_.host_thread());
  const bool waits_for_others = call && call->number == SYS_futex;
  const bool has_time = !is_overdue_ && now < *alone_since_ + longest_deferral;
  if (image_.pending.has_stops() && !waits_for_others && has_time) return false;
  alone_since_.reset();
  is_overdue_ = is_overdue_ || image_.pending.has_stops();
  return true;
}

std::optional<StopInfo> LineStepPlan::examine_request(const agent::Request& request) {
  Inferior& inferior = image_.inferior;
  if (request.ended_step != stepper_.id()) return std::nullopt;
  if (request.event == agent::Event::reached) {
    return StopInfo{.stop = {.reason = reason_,
                             .frame = {{inferior.id, request.thread}},
                             .returned = returned_},
                    .in_python = true};
  }
  if (request.event == agent::Event::returned && inferior.python() != nullptr) {
    const cpython::PythonValue value = inferior.python()->describe(request.address);
    // A GPU's memory can't be read while the program runs.
    returned_ = {.text = inferior.gpu_memory != nullptr
                             ? value.text
                             : values::show(image_.inspector.scene(), value, {}).text,
                 .type = value.type};
  }
  return std::nullopt;
}

std::optional<StopInfo> LineStepPlan::examine_halt(const Halt& halt) {
  if (halt.kind == Halt::Kind::ended) has_thread_ended_ = true;
  if (halt.is_vfork) in_vfork_ = halt.thread;
  if (halt.kind == Halt::Kind::watchpoint) stepper_.on_watchpoint(halt.number);
  if (halt.kind != Halt::Kind::breakpoint && halt.kind != Halt::Kind::stepped) return std::nullopt;
  const Address pc = image_.inferior.registers(halt.thread).general.pc();
  return stepper_.has_trap_at(pc) ? examine_trap(halt.thread, pc) : std::nullopt;
}

std::optional<StopInfo> LineStepPlan::examine_trap(ThreadId thread, Address pc) {
  const Stepper::Verdict verdict = stepper_.on_trap(thread, pc);
  if (verdict == Stepper::Verdict::step_over) on_own_trap_ = thread;
  if (!stepper_.notice.empty()) image_.session.notifier.notice(std::exchange(stepper_.notice, {}));
  if (stepper_.take_wish_to_run_alone()) run_alone();
  if (stepper_.returned) returned_ = stepper_.returned;
  if (verdict != Stepper::Verdict::arrived) return std::nullopt;
  return StopInfo{.stop = {.reason = reason_,
                           .frame = FrameRef{image_.inferior.thread_ref(thread)},
                           .returned = returned_},
                  .inline_position = stepper_.inline_position};
}

void LineStepPlan::review(std::optional<StopInfo>& stop) {
  if (!stop || is_overdue_ || stop->stop.reason != StopReason::breakpoint) return;
  const ThreadRef& thread = stop->stop.frame.thread;
  // A thread can wait at its breakpoint only if the stepped one can run without it.
  if (thread.kernel || thread.thread == stepper_.host_thread() ||
      !image_.inferior.backend->can_run_alone())
    return;
  image_.pending.defer(*std::exchange(stop, std::nullopt));
  run_alone();
}

void LineStepPlan::disarm() {
  stepper_.remove_watchpoint();
}

}  // namespace sonde
