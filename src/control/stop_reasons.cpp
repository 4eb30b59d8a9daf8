#include "control/stop_reasons.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/child.h"
#include "base/error.h"
#include "base/status.h"
#include "control/plans/catch_launch_plan.h"
#include "inferior/line_pads.h"
#include "inferior/uncaught_exception.h"
#include "stack/crash.h"

namespace sonde {
namespace {

// The frame that caught the exception may still be running, and calling a hook to report it.
void show_unwound(Stack& stack, const std::vector<StackFrame>& unwound) {
  const auto catcher = std::ranges::find_if(stack.frames, [&](const StackFrame& frame) {
    return frame.python && frame.python->address == unwound.back().python->address;
  });
  if (catcher != stack.frames.end()) stack.frames.erase(stack.frames.begin(), catcher + 1);
  stack.frames.insert(stack.frames.begin(), unwound.begin(), unwound.end());
}

void choose_frame(ProgramImage& image, StopInfo& info) {
  Stop& stop = info.stop;
  image.inferior.adjust_stack(stop.frame.thread, [info](Stack& stack) {
    if (!info.unwound.empty()) show_unwound(stack, info.unwound);
    if (info.inline_position) stand_at(stack, *info.inline_position);
    if (info.reveals_innermost) reveal_innermost(stack, info.signalled_itself);
  });
  const Stack& stack = image.inferior.stack(stop.frame.thread);
  // The line to look at is the user's, even when the fault is in a function that it called.
  const bool is_fault =
      info.is_fatal() || stop.reason == StopReason::exception || stop.reason == StopReason::fault;
  const bool is_anywhere = stop.reason == StopReason::runtime_error ||
                           stop.reason == StopReason::watch || info.is_system_event;
  stop.frame.index = is_fault || is_anywhere ? stack.first_of_users() : stack.first_shown();
  const std::string warning =
      image.session.user_code.warn_if_stale(stack.frames.at(stop.frame.index).shown);
  if (!warning.empty()) image.session.notifier.notice(warning);
}

// A hit of `catch launch` comes before a step's arrival, and the stop on entry does too.
std::optional<StopInfo> ask_plans(ProgramImage& image, const Halt& halt) {
  std::optional<StopInfo> arrival;
  const PlanStack::Plans plans = image.plans.all();
  for (auto plan = plans.rbegin(); plan != plans.rend(); ++plan) {
    std::optional<StopInfo> own = (*plan)->examine_halt(halt);
    if (own && (!arrival || arrival->stop.breakpoints.empty())) arrival = std::move(own);
  }
  return arrival;
}

// A launch is no stop by itself: a plan follows it into its kernel.
void catch_launches(ProgramImage& image, ThreadId thread, std::vector<Sites::Bound>& sites) {
  std::erase_if(sites, [&](const Sites::Bound& site) {
    const BreakpointRequest* request = image.session.table.enabled(site.breakpoint);
    if (request == nullptr || request->location.kind != Location::Kind::kernel_launch) return false;
    if (image.devices.of({}).is_launching(thread, request->location))
      image.plans.push(std::make_shared<CatchLaunchPlan>(image, thread, site.breakpoint));
    return true;
  });
}

std::optional<StopInfo> examine_address(ProgramImage& image, ThreadId thread,
                                        std::optional<StopInfo> arrival) {
  const Registers registers = image.inferior.registers(thread).general;
  const Address pc = registers.pc();
  image.watchpoints.notice_return(thread, pc);
  std::vector<Sites::Bound> sites = image.sites.at(pc, arrival.has_value());
  if (image.time_travel.takes_return_to_host(thread, pc)) sites.clear();
  catch_launches(image, thread, sites);
  std::optional<StopInfo> info = image.hits.at_sites(sites, {image.inferior.thread_ref(thread)});
  if (!sites.empty()) image.detours.note_hit(thread, info.has_value());
  if (info && arrival) info->stop.returned = arrival->stop.returned;
  if (!info) info = std::move(arrival);
  if (info) {
    skip_pad(image.inferior, thread, pc, registers.sp());
  } else {
    image.python.pass_safepoint(thread, pc);
  }
  return info;
}

std::optional<StopInfo> examine_trap(Inferior& inferior, AgentRequests& requests, ThreadId thread) {
  const Address trap = inferior.registers(thread).general.pc() - arch::pc_past_trap;
  if (inferior.agent && trap == inferior.agent->marker_trap) return requests.examine_marker(thread);
  return StopInfo{.stop = {StopReason::signal, FrameRef{inferior.thread_ref(thread)},
                           "SIGTRAP: the program asked for a debugger"}};
}

std::optional<StopInfo> find_reason(ProgramImage& image, AgentRequests& requests,
                                    const Halt& halt) {
  for (Device* device : image.devices.all()) {
    if (device->explains_halt()) return device->examine_halt(halt);
  }
  const bool is_claimed = std::ranges::any_of(
      image.plans.all(),
      [&](const std::shared_ptr<ThreadPlan>& plan) { return plan->claims(halt); });
  std::optional<StopInfo> arrival = ask_plans(image, halt);
  if (is_claimed) return arrival;
  switch (halt.kind) {
    case Halt::Kind::breakpoint:
    case Halt::Kind::stepped:
      return examine_address(image, halt.thread, std::move(arrival));
    case Halt::Kind::trap:
      return examine_trap(image.inferior, requests, halt.thread);
    case Halt::Kind::watchpoint: {
      std::optional<StopInfo> info = image.watchpoints.examine(halt, image.hits);
      return info ? info : arrival;
    }
    case Halt::Kind::system_call:
      return image.system_events.examine(halt);
    case Halt::Kind::signal: {
      if (image.system_events.explains(halt)) {
        std::optional<StopInfo> info = image.system_events.examine(halt);
        // With no agent, nothing else would report a crash.
        if (info || image.inferior.agent || !is_crash_signal(halt.number)) return info;
      }
      const auto [code, address] = image.inferior.backend->signal_details(halt.thread);
      return examine_crash(image.inferior, halt.thread, {halt.number, code, address});
    }
    default:
      return arrival;
  }
}

}  // namespace

std::optional<StopInfo> examine_halt(ProgramImage& image, AgentRequests& requests,
                                     const Halt& halt) {
  std::optional<StopInfo> info = find_reason(image, requests, halt);
  image.plans.pop_if(&ThreadPlan::is_done);
  if (!info && !image.plans.any(&ThreadPlan::holds_other_stops)) info = image.pending.take_stop();
  for (const std::shared_ptr<ThreadPlan>& plan : image.plans.all()) plan->review(info);
  return info;
}

StopInfo examine_crash(Inferior& inferior, ThreadId thread, const agent::Crash& crash) {
  const ThreadRef ref = inferior.thread_ref(thread);
  const Stack& stack = inferior.stack(ref);
  StopInfo info = kernel_fault(
      {ref}, describe_crash(crash, stack) + describe_uncaught_exception(inferior.memory, stack));
  info.reveals_innermost = true;
  info.signalled_itself = crash.code == SI_TKILL;
  if (ref.kernel) return info;
  info.stop.reason = StopReason::signal;
  info.outlook = crash.context != 0 ? StopInfo::Outlook::dies : StopInfo::Outlook::may_die;
  info.fatal_status = {status_for_signal(crash.signal), crash.signal};
  return info;
}

std::size_t show_exception(Inferior& inferior, const StopInfo& info, std::size_t number) {
  const ThreadRef& thread = info.stop.frame.thread;
  const std::vector<StackFrame>& frames = info.exceptions.at(number).frames;
  if (number > 0 && frames.empty()) {
    throw Error(ErrorCode::wrong_state, fmt::format("exception {} has no frames", number),
                "It was made, but never raised.");
  }
  inferior.adjust_stack(thread, [unwound = info.unwound, frames](Stack& stack) {
    if (!unwound.empty()) show_unwound(stack, unwound);
    if (frames.empty()) return;
    const auto is_catcher = [&](const StackFrame& frame) {
      return frame.python && frame.python->address == frames.back().python->address;
    };
    const bool has_callers = std::ranges::any_of(stack.frames, is_catcher);
    show_unwound(stack, frames);
    if (has_callers) return;
    stack.frames.resize(frames.size());
    stack.frames.back().shown.caveat =
        "it caught the exception and has returned, so its callers are unknown";
  });
  return inferior.stack(thread).first_of_users();
}

void prepare_to_show(ProgramImage& image, StopInfo& info) {
  Stop& stop = info.stop;
  const bool is_on_host = image.devices.of(stop.frame.thread).runs_on_host();
  image.inferior.forget_stop();
  image.queries.allowed = is_on_host && !info.is_fatal() && stop.reason != StopReason::fault;
  if (is_on_host) choose_frame(image, info);
  const ThreadRef thread = stop.frame.thread;
  for (Device* device : image.devices.all()) device->annotate(stop);
  if (is_on_host && stop.reason == StopReason::breakpoint && stop.description.empty())
    stop.description = image.queries.forward_line(thread);
}

}  // namespace sonde
