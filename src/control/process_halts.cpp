// What each of gdb's halts means.
#include <algorithm>
#include <csignal>

#include "base/child.h"
#include "base/error.h"
#include "control/process.h"
#include "hangs/diagnosis.h"
#include "stack/crash.h"
#include "target/names.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;
using HaltKind = gdb::Halt::Kind;

constexpr int kernel_fault_status = 134;
constexpr Address longest_call = 15;
// A C function of the interpreter's can run for ever without reaching a bytecode.
constexpr auto patience_for_bytecode = 250ms;
constexpr auto longest_wait_for_bytecode = 2s;

// The frame that caught the exception may still be running, and calling a hook to report it.
void show_unwound(Stack& stack, const std::vector<StackFrame>& unwound) {
  const auto catcher = std::ranges::find_if(stack.frames, [&](const StackFrame& frame) {
    return frame.python && frame.python->address == unwound.back().python->address;
  });
  if (catcher != stack.frames.end()) stack.frames.erase(stack.frames.begin(), catcher + 1);
  stack.frames.insert(stack.frames.begin(), unwound.begin(), unwound.end());
}

}  // namespace

void Process::read_tracer() {
  if (!inferior_.tracer) return;
  inferior_.tracer->client().pump(false);
  if (const std::optional<gdb::Halt> halt = inferior_.tracer->take_halt()) handle(settle(*halt));
}

// Makes a hit on one of Sonde's traps look like a hit on a breakpoint.
gdb::Halt Process::settle(gdb::Halt halt) {
  traps_.lift();
  inferior_.forget_stop();
  if (attachment_ && halt.kind == HaltKind::interrupted) {
    inferior_.libraries_changed();
    libraries_changed_ = true;
  }
  if (halt.kind != HaltKind::trap || (gpu_ && gpu_->has_halt())) return halt;
  const Address trap = inferior_.tracer->registers(halt.thread).general.pc() - 1;
  if (traps_.was_at(trap)) {
    inferior_.tracer->set_pc(halt.thread, trap);
    halt.kind = HaltKind::breakpoint;
  }
  return halt;
}

void Process::handle(const gdb::Halt& halt) {
  if (inferior_.tracer->has_ended()) throw Error(ErrorCode::program_gone, "the program has ended");
  std::optional<StopInfo> info = examine(halt);
  // A thread can wait at its breakpoint only if the stepped one can run alone.
  if (info && stepper_ && inferior_.tracer->can_run_alone() && !step_is_overdue_ &&
      info->stop.reason == StopReason::breakpoint && !catching_launch_ &&
      !info->stop.frame.thread.kernel &&
      info->stop.frame.thread.thread != stepper_->host_thread()) {
    deferred_.push_back(*std::exchange(info, std::nullopt));
    run_alone();
  }
  if (!info && step_is_overdue_ && !deferred_.empty()) {
    info = std::move(deferred_.front());
    deferred_.pop_front();
  }
  if (!info && pause_wanted_ && gpu_) info = gpu_->pause_in_kernel();
  if (!info && pause_wanted_) info = examine_pause();
  if (info) {
    present(std::move(*info));
  } else {
    proceed();
  }
}

std::optional<StopInfo> Process::examine(const gdb::Halt& halt) {
  if (gpu_ && gpu_->has_halt()) return examine_gpu(halt);
  if (halt.kind == HaltKind::ended) {
    // Only the thread that was running alone.
    end_step();
    step_is_overdue_ = !deferred_.empty();
    return std::nullopt;
  }
  if (halt.kind == HaltKind::interrupted) return std::nullopt;
  if (halt.kind == HaltKind::signal) {
    const auto [code, address] = inferior_.tracer->signal_details(halt.thread);
    return examine_crash(halt.thread, {halt.number, code, address});
  }
  if (halt.kind == HaltKind::watchpoint) {
    if (stepper_ && stepper_->on_watchpoint(halt.number)) return std::nullopt;
    std::optional<StopInfo> info = watchpoints_.examine(halt, hits_);
    return info || !instruction_step_ ? info : examine_instruction_step(halt);
  }
  const Address pc = inferior_.tracer->registers(halt.thread).general.pc();
  if (halt.kind == HaltKind::trap && inferior_.agent && pc - 1 == inferior_.agent->marker_trap) {
    return examine_marker(halt.thread);
  }
  if (halt.kind == HaltKind::trap) {
    return StopInfo{.stop = {StopReason::signal, FrameRef{inferior_.thread_ref(halt.thread)},
                             "SIGTRAP: the program asked for a debugger"}};
  }
  return instruction_step_ ? examine_instruction_step(halt) : examine_address(halt.thread, pc);
}

std::optional<StopInfo> Process::examine_address(ThreadId thread, Address pc) {
  const ThreadRef ref = inferior_.thread_ref(thread);
  watchpoints_.notice_return(thread, pc);
  std::optional<StopInfo> arrival =
      stepper_ && stepper_->has_trap_at(pc) ? examine_step(thread, pc) : std::nullopt;
  if (entry_ == pc) {
    entry_.reset();
    if (std::exchange(context_.entry_pending, false))
      arrival = {.stop = {StopReason::entry, FrameRef{ref}}};
  }
  std::vector<Sites::Bound> sites = sites_.at(pc);
  // A thread that goes on into an armed pad is stopped by that.
  std::erase_if(sites, [&](const Sites::Bound& site) {
    return site.on_pad && site.place.site.address == pc && !arrival;
  });
  std::erase_if(sites, [&](const Sites::Bound& site) {
    const BreakpointRequest* request = context_.table.enabled(site.breakpoint);
    if (request == nullptr || request->location.kind != Location::Kind::kernel_launch) return false;
    catch_launch(thread, site.breakpoint);
    return true;
  });
  std::optional<StopInfo> info = hits_.at_sites(sites, {ref});
  if (info && arrival) info->stop.returned = arrival->stop.returned;
  if (!info) info = arrival;
  if (!info) {
    python_.pass_gate(thread, pc);
  } else if (inferior_.cpu_runtime() != nullptr && inferior_.cpu_runtime()->is_pad(pc)) {
    inferior_.tracer->set_pc(thread, CpuRuntime::kernel_exit(pc));
  }
  return info;
}

std::optional<StopInfo> Process::examine_step(ThreadId thread, Address pc) {
  const Stepper::Verdict verdict = stepper_->on_trap(thread, pc);
  if (verdict == Stepper::Verdict::step_over && !inferior_.tracer->has_breakpoint(pc))
    on_own_trap_ = thread;
  if (!stepper_->notice.empty()) context_.notice(std::exchange(stepper_->notice, {}));
  if (stepper_->take_wish_to_run_alone()) run_alone();
  if (stepper_->returned) returned_ = stepper_->returned;
  if (verdict != Stepper::Verdict::arrived) return std::nullopt;
  StopInfo info{.stop = {.reason = StopReason::step,
                         .frame = FrameRef{inferior_.thread_ref(thread)},
                         .returned = returned_},
                .inline_position = stepper_->inline_position};
  if (catching_launch_) {
    info.stop.reason = StopReason::breakpoint;
    info.stop.breakpoints.assign(1, *catching_launch_);
  }
  return info;
}

void Process::catch_launch(ThreadId thread, BreakpointId id) {
  const std::string wanted = context_.table.get(id).request.location.name;
  const std::string name =
      inferior_.cpu_runtime()->launched_name(inferior_.tracer->registers(thread).general);
  if ((!wanted.empty() && !name_matches(name, wanted, false)) || !context_.table.count_hit(id))
    return;
  begin_step({{inferior_.id, thread}}, StepKind::into, 0);
  catching_launch_ = id;
}

std::optional<StopInfo> Process::examine_instruction_step(const gdb::Halt& halt) {
  const InstructionStep from = instruction_step_.value_or(InstructionStep{});
  const Registers now = inferior_.tracer->registers(from.thread).general;
  // It had been moved onto a breakpoint, and has only hit that.
  if (halt.kind == HaltKind::breakpoint && now.pc() == from.pc) return std::nullopt;
  const ThreadRef thread = inferior_.thread_ref(from.thread);
  const Address pushed = inferior_.memory.try_read<Address>(now.sp()).value_or(0);
  const bool called =
      now.sp() == from.sp - 8 && pushed - from.pc - 1 < longest_call && pushed != now.pc();
  const bool on_pad =
      inferior_.cpu_runtime() != nullptr && inferior_.cpu_runtime()->is_pad(from.pc);
  if (called && on_pad)
    inferior_.tracer->jump(from.thread, CpuRuntime::kernel_exit(from.pc), from.sp, -1);
  if (!called || on_pad || !from.over_calls) {
    return StopInfo{.stop = {StopReason::step, FrameRef{thread}}, .reveals_innermost = true};
  }
  const std::vector<StackFrame>& frames = inferior_.stack(thread).frames;
  const auto caller = std::ranges::find(frames, 1, &StackFrame::machine);
  begin_step({thread, static_cast<std::size_t>(caller - frames.begin())}, StepKind::instruction, 0);
  return std::nullopt;
}

std::optional<StopInfo> Process::examine_marker(ThreadId thread) {
  auto node = expected_.extract(thread);
  if (node.empty()) return std::nullopt;
  const agent::Request& request = node.mapped().request;
  if (request.event == agent::Event::device) return examine_device_event(thread, request.address);
  if (request.event == agent::Event::launching) {  // compute-sanitizer has ended the kernel
    doom_ = kernel_fault_status;
    ends_when_resumed_ = true;
  }
  if (request.event != agent::Event::crashed) return node.mapped().info;
  inferior_.crashes[thread] = request.crash;
  return examine_crash(thread, request.crash);
}

std::optional<StopInfo> Process::examine_device_event(ThreadId thread, Address address) {
  const CpuRuntime::Event event = inferior_.cpu_runtime()->read_event(address);
  std::vector<ThreadRef> threads;
  for (const KernelThread& each : event.threads) threads.push_back({inferior_.id, thread, each});
  if (event.kind == CpuRuntime::EventKind::site)
    return hits_.at_sites(sites_.at(event.site), threads);
  if (event.kind != CpuRuntime::EventKind::fault) return std::nullopt;
  doom_ = kernel_fault_status;
  ends_when_resumed_ = true;
  return StopInfo{
      .stop = {StopReason::fault,
               FrameRef{threads.empty() ? ThreadRef{inferior_.id, thread} : threads.front()},
               event.description}};
}

StopInfo Process::examine_crash(ThreadId thread, const agent::Crash& crash) {
  const ThreadRef ref = inferior_.thread_ref(thread);
  ends_when_resumed_ = ref.kernel.has_value();
  doom_ = ref.kernel ? kernel_fault_status : 128 + crash.signal;
  return {.stop = {ref.kernel ? StopReason::fault : StopReason::signal, FrameRef{ref},
                   describe_crash(crash, inferior_.stack(ref))},
          .reveals_innermost = true,
          .signalled_itself = crash.code == SI_TKILL};
}

// In the middle of a bytecode nothing can be evaluated, so such a thread is let finish it.
std::optional<StopInfo> Process::examine_pause() {
  ThreadId thread = python_.gil_holder().value_or(inferior_.id);
  // The agent's short-lived thread can hold the GIL, and has nothing of the program's to show.
  if (std::ranges::all_of(inferior_.stack(inferior_.thread_ref(thread)).frames,
                          [](const StackFrame& each) { return each.shown.hidden(); })) {
    thread = inferior_.id;
  }
  const ThreadRef ref = inferior_.thread_ref(thread);
  if (std::exchange(pausing_at_bytecode_, true) || !python_.is_busy_in_interpreter(thread)) {
    const auto cause = cause_of_hang(inferior_, procfs::threads(inferior_.id));
    if (!cause) return StopInfo{.stop = {StopReason::pause, FrameRef{ref}}};
    const ThreadRef shown = cause->kind == "deadlock" ? inferior_.thread_ref(cause->thread) : ref;
    return StopInfo{.stop = {StopReason::pause, FrameRef{shown}, cause->message}};
  }
  const std::vector<StackFrame>& frames = inferior_.stack(ref).frames;
  const auto python =
      std::ranges::find_if(frames, [](const StackFrame& each) { return each.python.has_value(); });
  begin_step({ref, static_cast<std::size_t>(python - frames.begin())}, StepKind::instruction, 0);
  pause_wanted_ = false;
  python_stop_left_ = false;
  wait_for_bytecode(thread, procfs::cpu_time(inferior_.id, thread),
                    Clock::now() + longest_wait_for_bytecode);
  return std::nullopt;
}

// The patience is for the thread's own time, since a busy machine may give it none.
void Process::wait_for_bytecode(ThreadId thread, std::chrono::nanoseconds used_before,
                                Clock::time_point deadline) {
  pause_timer_ = context_.loop.after(patience_for_bytecode / 5, [=, this] {
    const auto used = procfs::cpu_time(inferior_.id, thread) - used_before;
    if (used < patience_for_bytecode && Clock::now() < deadline) {
      wait_for_bytecode(thread, used_before, deadline);
    } else {
      guarded([this] { pause(); });
    }
  });
}

void Process::choose_frame(StopInfo& info) {
  Stop& stop = info.stop;
  inferior_.adjust_stack(stop.frame.thread, [info](Stack& stack) {
    if (!info.unwound.empty()) show_unwound(stack, info.unwound);
    if (info.inline_position) stand_at(stack, *info.inline_position);
    if (info.reveals_innermost) reveal_innermost(stack, info.signalled_itself);
  });
  const Stack& stack = inferior_.stack(stop.frame.thread);
  stop.frame.index = stack.first_shown();
  if (doom_ || stop.reason == StopReason::exception) {
    // The line to look at is the user's, even when the fault is in a function that it called.
    const auto users = std::ranges::find_if(stack.frames, &StackFrame::is_users);
    if (users != stack.frames.end())
      stop.frame.index = static_cast<std::size_t>(users - stack.frames.begin());
  }
  if (const std::string warning =
          context_.user_code.warn_if_stale(stack.frames.at(stop.frame.index).shown);
      !warning.empty()) {
    context_.notice(warning);
  }
}

void Process::present(StopInfo info) {
  Stop& stop = info.stop;
  if (std::exchange(pausing_at_bytecode_, false) && stop.reason == StopReason::step)
    stop.reason = StopReason::pause;
  pause_wanted_ = false;
  pause_timer_.reset();
  on_own_trap_.reset();
  end_step();
  inferior_.forget_stop();
  if (!is_on_gpu(stop.frame.thread)) choose_frame(info);
  name_launch(stop);
  stopped_ = info;
  if (stop.description.empty()) stop.description = forward_line(stop);
  context_.tell([stop](Listener& listener) { listener.on_stop(stop); });
  for (const BreakpointId id : stop.breakpoints) {
    const BreakpointRequest* request = context_.table.enabled(id);
    if (request != nullptr && request->temporary) context_.retire(id);
  }
}

}  // namespace sonde
