#include "control/inferior_call.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/long_work.h"
#include "base/status.h"
#include "base/text.h"
#include "target/arch/arch.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr auto pause_between_cancels = 250ms;
constexpr auto patience_after_cancel = 10s;
constexpr int ticks_that_mean_blocked = 3;

constexpr const char* limit_variable = "SONDE_EVALUATION_SECONDS";

std::chrono::seconds time_limit() {
  constexpr std::int64_t usual = 60;
  constexpr std::int64_t longest = 1'000'000;
  const char* text = std::getenv(limit_variable);
  const std::int64_t seconds = text != nullptr ? parse_integer(text).value_or(0) : usual;
  return std::chrono::seconds(seconds > 0 ? std::min(seconds, longest) : usual);
}

}  // namespace

class Excursions::Scope {
 public:
  explicit Scope(Excursions& owner) : owner_(owner) {
    if (owner.depth_++ > 0) return;
    owner.context_.cancelled = false;
    owner.cancelled_at_.reset();
    owner.deadline_ = Clock::now() + time_limit();
    owner.blocked_ticks_ = 0;
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    --owner_.depth_;
    owner_.job_.reset();
    owner_.inferior_.tracer->client().meanwhile.on_tick = nullptr;
  }

 private:
  Excursions& owner_;
};

bool Excursions::is_blocked(ThreadId thread) {
  const std::optional<procfs::SystemCall> call = procfs::system_call(inferior_.id, thread);
  blocked_ticks_ = call && call->number == SYS_futex ? blocked_ticks_ + 1 : 0;
  return blocked_ticks_ >= ticks_that_mean_blocked;
}

void Excursions::watch_for_cancel(ThreadId thread) {
  LongWork::note("Running code in the program", true);
  const bool asked = context_.cancelled.exchange(false);
  if (!asked && Clock::now() < deadline_) return;
  // The signal is repeated: one that arrives together with the terminal's Ctrl-C ends no wait,
  // since the agent restarts the call that Ctrl-C interrupted.
  deadline_ = Clock::now() + pause_between_cancels;
  if (asked && cancelled_at_ && Clock::now() > *cancelled_at_ + patience_after_cancel) {
    const Error error(ErrorCode::tracer_lost,
                      "the evaluation is in code that can't be interrupted, and the program can't "
                      "go on without it",
                      "Start again.");
    context_.fail(error.what(), status_own_failure);
    throw Error(error);
  }
  if (!cancelled_at_ && !asked) {
    context_.notice(fmt::format("The evaluation reached its limit of {} s, which {} sets.",
                                time_limit().count(), limit_variable));
  }
  if (!cancelled_at_) cancelled_at_ = Clock::now();
  if (job_ && procfs::catches(inferior_.id, agent::cancel_signal)) {
    syscall(SYS_tgkill, inferior_.id, thread, agent::cancel_signal);
  }
}

void Excursions::run(std::optional<ThreadId> alone,
                     const std::function<bool(ThreadId, Address)>& done) {
  gdb::Tracer& tracer = *inferior_.tracer;
  const ThreadId thread = alone.value_or(inferior_.id);
  bool wants_release = false;
  tracer.client().meanwhile.on_tick = [&] {
    watch_for_cancel(thread);
    if (!alone || !(is_blocked(thread) || cancelled_at_)) return;
    wants_release = true;
    tracer.interrupt();
  };
  for (;;) {
    if (wants_release && std::exchange(alone, std::nullopt)) {
      if (procfs::threads(inferior_.id).size() > 1) {
        context_.notice("Other threads were let run, because the evaluation had to wait.");
      }
      on_release();
    }
    tracer.resume(alone);
    const gdb::Halt halt = tracer.wait_for_halt();
    if (halt.kind == gdb::Halt::Kind::ended) {
      throw Error(ErrorCode::program_gone, "the program ended during the evaluation");
    }
    if (halt.kind == gdb::Halt::Kind::trap &&
        done(halt.thread, tracer.registers(halt.thread).general.pc() - 1)) {
      break;
    }
  }
  // It refers to this call's variables, and more commands follow before the scope ends.
  tracer.client().meanwhile.on_tick = nullptr;
  inferior_.forget_stacks();
}

std::optional<agent::Evaluation> Excursions::run_job(ThreadId thread, const agent::Job& job) {
  const Scope scope(*this);
  const agent::Landmarks landmarks = inferior_.agent.value_or(agent::Landmarks{});
  job_ = job;
  run_code(thread, landmarks.trampoline, landmarks.trampoline_trap, inferior_.spare_stack(thread));
  return std::exchange(evaluation_, std::nullopt);
}

void Excursions::run_code(ThreadId thread, Address start, Address trap, Address sp) {
  const Scope scope(*this);
  gdb::Tracer& tracer = *inferior_.tracer;
  const ThreadRegisters before = tracer.registers(thread);
  // With a system call's number left in place, the kernel would restart it at the new pc.
  tracer.jump(thread, start, arch::store_return_path(inferior_.memory, before, sp), -1);
  run(thread, [&](ThreadId at, Address reached) { return at == thread && reached == trap; });
  tracer.jump(thread, before.general.pc(), before.general.sp(), before.system_call);
}

void Excursions::run_to_marker() {
  const Scope scope(*this);
  on_release();
  const Address marker = inferior_.agent.value_or(agent::Landmarks{}).marker_trap;
  run(std::nullopt, [&](ThreadId, Address trap) { return trap == marker; });
}

void Excursions::with_calls(const std::function<void()>& commands) {
  const Scope scope(*this);
  inferior_.tracer->client().meanwhile.on_tick = [this] {
    if (context_.cancelled.exchange(false) || Clock::now() > deadline_)
      inferior_.tracer->interrupt();
  };
  commands();
}

}  // namespace sonde
