#include "control/plans/call_plan.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/long_work.h"
#include "base/status.h"
#include "base/text.h"
#include "control/agent_requests.h"
#include "target/procfs.h"

namespace sonde {
namespace {

constexpr std::chrono::milliseconds time_between_cancels{250};
constexpr std::chrono::seconds timeout_after_cancel{10};
// A tick is about 10 ms.
constexpr int ticks_before_other_threads_run = 3;
constexpr int ticks_before_older_children_run = 200;

constexpr const char* limit_variable = "SONDE_EVALUATION_SECONDS";

std::chrono::seconds time_limit() {
  constexpr std::int64_t usual = 60;
  constexpr std::int64_t longest = 1'000'000;
  const char* text = std::getenv(limit_variable);
  const std::int64_t seconds = text != nullptr ? parse_integer(text).value_or(0) : usual;
  return std::chrono::seconds(seconds > 0 ? std::min(seconds, longest) : usual);
}

}  // namespace

CallPlan::CallPlan(ProgramImage& image, Goal goal)
    : image_(image),
      goal_(std::move(goal)),
      deadline_(started_ + time_limit()),
      is_alone_(goal_.thread.has_value()) {
  image.session.cancelled = false;
}

void CallPlan::answer(AgentCall& call) {
  const agent::Request& request = call.request;
  if (request.event == agent::Event::job_wanted) return call.answer({.job = goal_.job});
  if (request.event == agent::Event::evaluated) evaluation_ = request.evaluation;
  agent::Reply reply = take_news(image_, request).value_or(agent::Reply{});
  reply.stop = goal_.is_awaited && goal_.is_awaited(request);
  call.answer(std::move(reply));
}

void CallPlan::arm(Resumption& resumption) {
  if (wants_others_ && std::exchange(is_alone_, false) && goal_.is_at_stop &&
      image_.inferior.threads().size() > 1)
    image_.session.notifier.notice(
        "Other threads were let run, because the evaluation had to wait.");
  if (is_alone_) resumption.only = goal_.thread;
}

void CallPlan::cancel_if_due() {
  Notifier& notifier = image_.session.notifier;
  const bool asked = image_.session.cancelled.exchange(false);
  if (!asked && Clock::now() < deadline_) return;
  // The signal is repeated: one that arrives together with the terminal's Ctrl-C ends no wait,
  // since the agent restarts the call that Ctrl-C interrupted.
  deadline_ = Clock::now() + time_between_cancels;
  if (asked && cancelled_at_ && Clock::now() > *cancelled_at_ + timeout_after_cancel) {
    const Error error(ErrorCode::tracer_lost,
                      "the evaluation is in code that can't be interrupted, and the program can't "
                      "go on without it",
                      "Start again.");
    notifier.fail(error.what(), status_own_failure);
    throw Error(error);
  }
  if (!cancelled_at_ && !asked) {
    notifier.notice(fmt::format("The evaluation reached its limit of {} s, which {} sets.",
                                time_limit().count(), limit_variable));
  }
  if (!cancelled_at_) cancelled_at_ = Clock::now();
  const ProcessId process = image_.inferior.id;
  if (goal_.job && procfs::catches(process, agent::cancel_signal))
    syscall(SYS_tgkill, process, goal_.thread.value_or(process), agent::cancel_signal);
}

// The user can't be shown a child's stop until the call is over, and the call may be waiting for
// that child. A child of the call itself is let go at once, and an older one after a while.
void CallPlan::resume_awaited_processes(bool is_blocked) {
  if (!is_blocked) return;
  const bool takes_all = ++ticks_blocked_ >= ticks_before_older_children_run;
  image_.session.resume_descendants(image_.inferior.id, takes_all ? Clock::time_point() : started_);
}

bool CallPlan::wants_halt() {
  const Inferior& inferior = image_.inferior;
  if (!goal_.trap) {
    // The back end's calls run on a thread of its choice, and an interrupt abandons them.
    resume_awaited_processes(std::ranges::any_of(procfs::threads(inferior.id), [&](ThreadId each) {
      return !inferior.backend->is_frozen(each) && procfs::system_call(inferior.id, each);
    }));
    return image_.session.cancelled.exchange(false) || Clock::now() > deadline_;
  }
  LongWork::note("Running code in the program", true);
  cancel_if_due();
  const auto call = procfs::system_call(inferior.id, goal_.thread.value_or(inferior.id));
  resume_awaited_processes(call.has_value());
  ticks_on_futex_ = call && call->number == SYS_futex ? ticks_on_futex_ + 1 : 0;
  wants_others_ =
      wants_others_ || ticks_on_futex_ >= ticks_before_other_threads_run || cancelled_at_;
  return is_alone_ && wants_others_;
}

std::optional<StopInfo> CallPlan::examine_halt(const Halt& halt) {
  if (halt.kind == Halt::Kind::ended)
    throw Error(ErrorCode::program_gone, "the program ended during the evaluation");
  is_done_ = halt.kind == Halt::Kind::trap && halt.thread == goal_.thread.value_or(halt.thread) &&
             image_.inferior.registers(halt.thread).general.pc() - arch::pc_past_trap == goal_.trap;
  return std::nullopt;
}

}  // namespace sonde
