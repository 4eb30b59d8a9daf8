#include "control/inferior_call.h"

#include "control/plans/call_plan.h"
#include "inferior/safe_threads.h"
#include "target/arch/arch.h"

namespace sonde {

// Keeps a call's plan on the stack, and gives it the back end's ticks.
class InferiorCall::Scope {
 public:
  Scope(InferiorCall& owner, CallPlan::Goal goal)
      : owner_(owner),
        backend_(*owner.image_.inferior.backend),
        state_before_(std::exchange(owner.state_, ProcessState::calling)),
        tick_before_(std::exchange(backend_.while_waiting.on_tick, [this] { tick(); })) {
    goal.is_at_stop = state_before_ == ProcessState::stopped;
    plan_ = std::make_shared<CallPlan>(owner.image_, std::move(goal));
    owner.image_.plans.push(plan_);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    owner_.image_.plans.pop_if([&](const ThreadPlan& each) { return &each == plan_.get(); });
    backend_.while_waiting.on_tick = std::move(tick_before_);
    owner_.state_ = state_before_;
  }

  CallPlan& plan() { return *plan_; }

 private:
  void tick() {
    owner_.image_.session.serve_processes();
    if (plan_->wants_halt()) backend_.interrupt();
  }

  InferiorCall& owner_;
  Backend& backend_;
  std::shared_ptr<CallPlan> plan_;
  ProcessState state_before_;
  std::function<void()> tick_before_;
};

std::optional<ThreadId> InferiorCall::python_runner_for(ThreadId wanted) {
  Inferior& inferior = image_.inferior;
  if (!inferior.backend->can_resume()) return std::nullopt;
  if (image_.attachment) image_.attachment->load_agent();
  if (!inferior.agent_runs_python || inferior.python() == nullptr) return std::nullopt;
  const std::optional<cpython::PythonThread> state = inferior.python_thread(wanted);
  const std::optional<ThreadId> holder = state && state->holds_gil ? wanted : gil_holder(inferior);
  if (holder && can_run_python(inferior, *holder)) return holder;
  return can_run_python(inferior, wanted) ? std::optional(wanted) : std::nullopt;
}

void InferiorCall::run_to_end(CallPlan& plan) {
  Backend& backend = *image_.inferior.backend;
  while (!plan.is_done()) {
    Resumption resumption;
    plan.arm(resumption);
    backend.resume(resumption.only);
    plan.examine_halt(backend.wait_for_halt());
  }
  image_.inferior.forget_stacks();
}

std::optional<agent::Evaluation> InferiorCall::run_from(ThreadId thread, Address start,
                                                        Address trap, Address sp,
                                                        const std::optional<agent::Job>& job) {
  Inferior& inferior = image_.inferior;
  Scope scope(*this, {thread, trap, job});
  const ThreadRegisters before = inferior.registers(thread);
  // With a system call's number left in place, the kernel would restart it at the new pc.
  inferior.backend->jump(thread, start, arch::store_return_path(inferior.memory, before, sp), -1);
  run_to_end(scope.plan());
  inferior.backend->jump(thread, before.general.pc(), before.general.sp(), before.system_call);
  return scope.plan().take_evaluation();
}

std::optional<agent::Evaluation> InferiorCall::run_job(ThreadId thread, const agent::Job& job) {
  const CpuRecording::Suspension suspension(image_.inferior.cpu_recording());
  const agent::Landmarks landmarks = image_.inferior.agent.value_or(agent::Landmarks{});
  return run_from(thread, landmarks.trampoline, landmarks.trampoline_trap,
                  image_.inferior.spare_stack(thread), job);
}

void InferiorCall::run_code(ThreadId thread, Address start, Address trap, Address sp) {
  run_from(thread, start, trap, sp, std::nullopt);
}

void InferiorCall::run_until(const std::function<bool(const agent::Request&)>& is_awaited,
                             std::optional<ThreadId> only) {
  const Address marker = image_.inferior.agent.value_or(agent::Landmarks{}).marker_trap;
  Scope scope(*this, {.thread = only, .trap = marker, .is_awaited = is_awaited});
  run_to_end(scope.plan());
}

void InferiorCall::with_calls(const std::function<void()>& evaluation) {
  if (!image_.inferior.backend->can_resume()) return evaluation();
  const CpuRecording::Suspension suspension(image_.inferior.cpu_recording());
  const Scope scope(*this, {});
  evaluation();
}

}  // namespace sonde
