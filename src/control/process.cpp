#include "control/process.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "control/start_backend.h"
#include "device/cpu/cpu_device.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr auto alone_tick = 20ms;
constexpr auto longest_deferral = 1s;
constexpr auto rest_from_thread_news = 3ms;

void report_lost_tracer(SessionState& context, Inferior& inferior) {
  try {
    if (inferior.tracer) inferior.tracer->client().check_alive();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost) context.fail(error.what(), 125);
  }
}

}  // namespace

Process::Process(SessionState& context, ProcessId id)
    : context_(context),
      inferior_(id, context.user_code),
      excursions_(context, inferior_),
      python_(context, inferior_, excursions_),
      sites_(inferior_, context.table),
      conditions_(context, inferior_),
      hits_(context, inferior_, excursions_),
      watchpoints_(context, inferior_),
      inspector_(inferior_, python_, excursions_),
      traps_(inferior_.memory) {
  excursions_.on_release = [this] {
    for (AgentCall& call : std::exchange(waiting_calls_, {})) serve_on_excursion(call);
  };
  python_.is_behind();
}

void Process::guarded(const std::function<void()>& task) {
  const std::shared_ptr<Process> self = shared_from_this();
  try {
    task();
  } catch (const Error& error) {
    // The new program takes this one's gdb over.
    if (inferior_.tracer && inferior_.tracer->has_replaced_image()) return tracer_input_.reset();
    // Its end is reported by itself, with gdb's as the cause if that came first.
    if (error.code() == ErrorCode::program_gone || procfs::has_ended(inferior_.id)) {
      tracer_input_.reset();
      report_lost_tracer(context_, inferior_);
      inferior_.tracer.reset();
      return;
    }
    const bool halted = inferior_.tracer && !inferior_.tracer->is_running();
    if (error.code() == ErrorCode::tracer_lost || error.code() == ErrorCode::attach_denied) {
      tracer_input_.reset();
      context_.fail(error.what(), 125);
      return;
    }
    context_.error(error.what());
    if (halted && !stopped_) {
      stopped_ = {.stop = {.frame = {{inferior_.id, inferior_.id}}}};
      context_.tell([stop = stopped_->stop](Listener& listener) { listener.on_stop(stop); });
    }
  }
}

void Process::post(void (Process::*task)()) {
  context_.loop.post([weak = weak_from_this(), task] {
    if (const auto self = weak.lock()) self->guarded([&] { (*self.*task)(); });
  });
}

void Process::after(std::chrono::milliseconds delay, EventLoop::Subscription& timer,
                    void (Process::*task)()) {
  timer = context_.loop.after(delay, [this, task] { guarded([&] { (this->*task)(); }); });
}

void Process::attach() {
  gpu_ = attach_with_gpu(context_, inferior_);
  keeps_tracer = keeps_tracer || context_.vendor != Vendor::none;
  listen_to_tracer();
}

// gdb writes three lines for each thread that comes and goes, while the program waits for it. It
// is quicker at that if they wake nobody.
void Process::listen_to_tracer() {
  const auto read = [this] {
    if (!inferior_.tracer) return;
    const auto before = inferior_.tracer->threads_seen();
    read_tracer();
    if (tracer_input_ && inferior_.tracer && inferior_.tracer->is_running() &&
        inferior_.tracer->threads_seen() != before) {
      after(rest_from_thread_news, tracer_input_, &Process::listen_to_tracer);
    }
  };
  if (!inferior_.tracer) return;
  tracer_input_ =
      context_.loop.on_readable(inferior_.tracer->client().fd(), [this, read] { guarded(read); });
}

void Process::while_halted(const std::function<void()>& task) {
  if (stopped_) {
    stopped_inferior();
    task();
    return;
  }
  gdb::Halt halt;
  if (inferior_.tracer) {
    inferior_.tracer->interrupt();
    halt = settle(inferior_.tracer->wait_for_halt());
    if (inferior_.tracer->has_ended())
      throw Error(ErrorCode::program_gone, "the program has ended");
  } else {
    attach();
  }
  try {
    task();
  } catch (const Error&) {
    handle(halt);
    throw;
  }
  handle(halt);
}

void Process::start_traced() {
  while_halted([&] {
    kill(inferior_.id, SIGCONT);
    plan_native_entry();
  });
}

// A program that has a main of the user's starts there, even if it goes on to run Python.
void Process::plan_native_entry() {
  const ModulePtr executable = inferior_.modules().executable();
  if (!context_.entry_pending || !executable || !context_.user_code.may_be_users(*executable))
    return;
  const Location main{.kind = Location::Kind::function, .name = "::main"};
  for (const NativePlace& place : find_in_module(main, *executable, context_.user_code).places) {
    if (place.site.line > 0) entry_ = place.site.address;
  }
}

void Process::clean_after_fork(const Process* parent) {
  const bool may_have_armed = parent == nullptr || parent->inferior_.tracer;
  if (may_have_armed && inferior_.cpu_runtime() != nullptr) inferior_.cpu_runtime()->reset();
  if (parent == nullptr) return;
  parent->traps_.lift_in(inferior_.memory);
  context_.table.inherit_sites(parent->inferior_.id, inferior_.id);
}

void Process::release() {
  if (!inferior_.tracer) return;
  try {
    inferior_.tracer->client().check_alive();
    if (!stopped_) {
      inferior_.tracer->interrupt();
      settle(inferior_.tracer->wait_for_halt());
    }
    tracer_input_.reset();
    if (!inferior_.tracer->has_ended()) {
      sites_.lift_all();
      if (inferior_.cpu_runtime() != nullptr) inferior_.cpu_runtime()->reset();
      // A thread that leaves a Python stop learns by itself that Sonde has gone.
      if (attachment_ && !doom_ && !(stopped_ && stopped_->in_python)) attachment_->dismiss_agent();
      inferior_.tracer->detach();
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::tracer_lost || !attachment_) throw;
    traps_.lift();
    attachment_->mend_after_lost_tracer();
    tracer_input_.reset();
    inferior_.tracer.reset();
    throw;
  }
  inferior_.tracer.reset();
}

void Process::breakpoints_changed() {
  const bool needs_halt = sites_.resolve() || watchpoints_.any_removed() || python_.is_behind();
  if (stopped_ && inferior_.tracer) conditions_.check(sites_, true);
  if (is_stopped_on_gpu()) return;  // no code may run, and `proceed` catches up
  if (!needs_halt && !wants_agent() && (gpu() == nullptr || !gpu_->is_behind())) return;
  while_halted([&] {
    if (wants_agent()) bring_agent();
    python_.deliver_breakpoints(stopped_ ? stopped_->stop.frame.thread.thread : inferior_.id);
  });
}

Inferior& Process::stopped_inferior() {
  if (!stopped_) throw Error(ErrorCode::wrong_state, "the program is running", "Pause it first.");
  if (!inferior_.tracer) throw Error(ErrorCode::program_gone, "the program has ended");
  return inferior_;
}

Inspector& Process::inspector() {
  stopped_inferior();
  return inspector_;
}

void Process::add_watchpoint(BreakpointId id, const BreakpointRequest& request,
                             const FrameRef& frame) {
  stopped_inferior();
  watchpoints_.drop_removed();
  watchpoints_.add(id, request, frame);
}

ThreadRef Process::focus(const ThreadRef& from, Coordinates block, Coordinates thread) {
  return focus_kernel_thread(stopped_inferior(), excursions_, from, block, thread);
}

void Process::leave_stop() {
  python_stop_left_ = stopped_ && stopped_->in_python;
  stopped_.reset();
  for (AgentCall& call : std::exchange(shown_calls_, {})) call.answer();
  inspector_.forget_handles();
  post(&Process::serve_waiting_calls);
}

// The thread is shown where it waits. If it had to take the GIL back first, the thread that has it
// could overtake it for ever.
bool Process::present_held_call() {
  while (!held_calls_.empty()) {
    shown_calls_.push_back(std::move(held_calls_.front()));
    held_calls_.pop_front();
    const agent::Request& request = shown_calls_.back().request;
    const std::vector<BreakpointId> stopping = hits_.in_python(request.hits);
    if (stopping.empty()) continue;
    present({.stop = {StopReason::breakpoint, {{inferior_.id, request.thread}}, {}, stopping},
             .in_python = stopped_->in_python});
    return true;
  }
  return false;
}

void Process::resume() {
  stopped_inferior();
  if (!std::exchange(inferior_.frozen, {}).empty()) {  // a crash where ptrace is denied
    inferior_.tracer.reset();
    held_calls_.clear();
    leave_stop();
    return;
  }
  std::erase_if(deferred_, [&](const StopInfo& info) {
    return std::ranges::none_of(info.stop.breakpoints, [&](BreakpointId id) {
      return context_.table.enabled(id) != nullptr;
    });
  });
  if (!deferred_.empty() && !doom_) {
    StopInfo next = std::move(deferred_.front());
    deferred_.pop_front();
    next.in_python = next.in_python || stopped_->in_python;
    present(std::move(next));
    return;
  }
  if (!doom_ && present_held_call()) return;
  if (inferior_.cpu_runtime() != nullptr) inferior_.cpu_runtime()->withdraw_order();
  leave_stop();
  proceed();
}

void Process::begin_step(const FrameRef& frame, StepKind kind, int line,
                         const std::string& target) {
  auto stepper =
      std::make_unique<Stepper>(inferior_, ++context_.last_serial, frame, kind, line, target);
  end_step();
  stepper_ = std::move(stepper);
  python_.set_step(stepper_->python_step(), stepper_->host_thread());
}

void Process::step(const FrameRef& from, StepKind kind, int line, const std::string& target) {
  if (is_on_gpu(from.thread)) return step_on_gpu(from, kind, line);
  if (stopped_ && !doom_) bring_agent();
  const Stack& stack = stopped_inferior().stack(from.thread);
  if (from.index >= stack.frames.size()) throw Error(ErrorCode::usage, "there is no such frame");
  if (doom_ || !stopped_->unwound.empty()) {
    resume();
    return;
  }
  const ThreadRef thread =
      from.thread.kernel ? from.thread : inferior_.thread_ref(from.thread.thread);
  const StackFrame frame = stack.frames[from.index];
  const Registers registers = stack.machine[frame.machine].registers;
  const bool by_instruction = kind == StepKind::instruction || kind == StepKind::instruction_over;
  if (by_instruction && !frame.python &&
      registers.sp() == inferior_.tracer->registers(thread.thread).general.sp()) {
    instruction_step_ = {thread.thread, kind == StepKind::instruction_over, registers.pc(),
                         registers.sp()};
  } else {
    begin_step({thread, from.index}, kind, line, target);
    if (stepper_->arrives_in_place()) {
      present({.stop = {StopReason::step, {thread}}, .inline_position = stepper_->inline_position});
      return;
    }
    python_stop_left_ = stopped_->in_python;
    if (!python_stop_left_) python_.open_gates();
  }
  if (CpuRuntime* device = inferior_.cpu_runtime()) {
    if (thread.kernel && frame.shown.kind == FrameKind::device) {
      device->follow(*thread.kernel);
      make_way_for(inferior_, *thread.kernel, device->locate(*thread.kernel)->host);
    } else {
      device->withdraw_order();
    }
  }
  if (!deferred_.empty()) run_alone();
  if (!held_calls_.empty()) after(longest_deferral, held_timer_, &Process::give_up_waiting);
  leave_stop();
  proceed();
}

void Process::end_step() {
  if (stepper_) stepper_->remove_watchpoint();
  if (gpu_) gpu_->end_step();
  stepper_.reset();
  instruction_step_.reset();
  catching_launch_.reset();
  returned_.reset();
  alone_since_.reset();
  alone_timer_.reset();
  held_timer_.reset();
  step_is_overdue_ = false;
  python_.set_step(std::nullopt, 0);
}

void Process::pause() {
  if (stopped_) return;
  pause_wanted_ = true;
  while_halted([] {});
}

void Process::run_alone() {
  if (!alone_since_) alone_since_ = Clock::now();
  after(alone_tick, alone_timer_, &Process::check_run_alone);
}

void Process::check_run_alone() {
  if (!stepper_ || !alone_since_) return;
  const auto call = procfs::system_call(inferior_.id, stepper_->host_thread());
  const bool waits_for_others = call && call->number == SYS_futex;
  if (!deferred_.empty() && !waits_for_others && Clock::now() < *alone_since_ + longest_deferral) {
    run_alone();
    return;
  }
  alone_since_.reset();
  step_is_overdue_ = !deferred_.empty();
  while_halted([] {});
}

void Process::give_up_waiting() {
  step_is_overdue_ = true;
  std::ranges::move(std::exchange(held_calls_, {}), std::back_inserter(waiting_calls_));
  serve_waiting_calls();
}

// A thread must not hit again the trap or the breakpoint that it stands on. gdb doesn't step over
// one that a thread was moved onto, and forgets to when another thread halts the process first.
// False if that has led to another halt, which has been handled.
bool Process::move_off_breakpoints() {
  gdb::Tracer& tracer = *inferior_.tracer;
  const std::optional<ThreadId> trapped = std::exchange(on_own_trap_, std::nullopt);
  for (const ThreadId thread : tracer.threads_to_settle()) {
    const auto is_its = [&](const StopInfo& each) {
      return each.stop.frame.thread.thread == thread;
    };
    if (std::ranges::any_of(deferred_, is_its)) continue;
    tracer.mark_settled(thread);
    const Address pc = tracer.registers(thread).general.pc();
    if (thread != trapped && !tracer.has_breakpoint(pc)) continue;
    gdb::Halt halt;
    for (int hits = 0; hits < 2 && halt.kind == gdb::Halt::Kind::interrupted;) {
      tracer.step_instruction(thread);
      halt = tracer.wait_for_halt();
      if (halt.kind != gdb::Halt::Kind::breakpoint || halt.thread != thread ||
          tracer.registers(thread).general.pc() != pc)
        continue;
      tracer.mark_settled(thread);
      halt = {};
      ++hits;
    }
    if (halt.kind == gdb::Halt::Kind::stepped || halt.kind == gdb::Halt::Kind::interrupted)
      continue;
    inferior_.forget_stop();
    handle(halt);
    return false;
  }
  return true;
}

void Process::proceed() {
  if (ends_when_resumed_) {
    // gdb can't be relied on to resume threads that are dying. The end is reported by itself.
    kill(inferior_.id, SIGKILL);
    tracer_input_.reset();
    inferior_.tracer.reset();
    return;
  }
  gdb::Tracer& tracer = *inferior_.tracer;
  // The GPU would run while the agent is loaded.
  if (wants_agent() && !(gpu_ && gpu_->is_stepping())) bring_agent();
  if (gpu_) gpu_->arm(stepper_ && stepper_->enters());
  if (std::exchange(libraries_changed_, false) || table_version_ != context_.table_version) {
    sites_.resolve();
  }
  table_version_ = context_.table_version;
  if (sites_.any_unplanted()) conditions_.check(sites_, false);
  sites_.plant();
  watchpoints_.drop_removed();
  if (inferior_.cpu_runtime() != nullptr)
    inferior_.cpu_runtime()->set_stepping(stepper_ != nullptr);
  if (!python_stop_left_) python_.open_gates();
  inferior_.crashes.clear();
  inferior_.forget_stop();
  if (instruction_step_) {
    tracer.mark_settled(instruction_step_->thread);
    tracer.step_instruction(instruction_step_->thread);
  } else {
    if (!move_off_breakpoints()) return;
    std::vector<Address> addresses = stepper_ ? stepper_->traps() : std::vector<Address>{};
    addresses.insert(addresses.end(), python_.gates().begin(), python_.gates().end());
    if (entry_) addresses.push_back(*entry_);
    // Where gdb has a breakpoint, that serves as the trap.
    traps_.plant(std::move(addresses));
    if (!gpu_ || !gpu_->resume_step())
      tracer.resume(stepper_ && alone_since_ ? std::optional(stepper_->host_thread())
                                             : std::nullopt);
  }
  // The next halt may have arrived together with gdb's answer.
  post(&Process::read_tracer);
}

}  // namespace sonde
