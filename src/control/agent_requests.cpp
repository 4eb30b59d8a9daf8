#include "control/agent_requests.h"

#include <fmt/format.h>

#include <algorithm>

#include "agent_link/failed_import.h"
#include "agent_link/sanitizer_runtimes.h"
#include "breakpoints/exceptions.h"
#include "control/plans/entry_plan.h"
#include "control/runtime_errors.h"
#include "control/stop_reasons.h"
#include "device/cuda/sanitizer.h"
#include "runtime/launches/log.h"
#include "target/names.h"
#include "target/permission.h"

namespace sonde {
namespace {

using agent::Event;

// Reading the whole memory map for each library would take time that grows with their square.
void note_libraries(ProgramImage& image, const agent::Request& request) {
  std::vector<AddressRange> code;
  for (std::size_t at = 0; at + 1 < request.new_code.size(); at += 2)
    code.push_back({request.new_code[at], request.new_code[at + 1]});
  if (code.empty()) {
    image.inferior.libraries_changed();
  } else {
    image.inferior.libraries_added(code);
  }
  image.has_new_libraries = true;
}

void note_unsupported_python(SessionState& session, const std::string& version) {
  const std::string problem = fmt::format(
      "Python {} is not supported, so its breakpoints and steps won't work; native code and "
      "kernels can still be debugged. Choose another interpreter with --python.",
      version);
  session.table.note_unsupported_python(problem);
  session.notifier.notice(problem);
}

agent::Reply reply_with_config(ProgramImage& image, const agent::Request& request) {
  image.python.set_stop_on_entry(image.wants_entry_stop());
  return {.config = image.python.config_for(request)};
}

// Under compute-sanitizer each launch waits for its kernel, so the thread is still on its line.
std::string describe_failed_launch(ProgramImage& image, const agent::Request& request) {
  const Memory& memory = image.inferior.memory;
  const auto launch = memory.read<launches::LaunchEvent>(request.address);
  if (std::string fault = image.session.sanitizer->await_fault(); !fault.empty()) return fault;
  return fmt::format(
      "{} failed with CUDA error {}, and compute-sanitizer has not said why",
      launch.name != 0 ? function_name(memory.read_c_string(launch.name)) : "a kernel",
      launch.failure);
}

// Where ptrace is denied, the runtime prints its warnings itself.
bool is_untraceable_warning(ProgramImage& image, const agent::Request& request) {
  return !image.inferior.backend && !can_trace_children() &&
         std::ranges::any_of(image.devices.all(),
                             [&](Device* device) { return device->is_warning(request); });
}

}  // namespace

std::optional<agent::Reply> take_news(ProgramImage& image, const agent::Request& request) {
  switch (request.event) {
    case Event::python_started:
      image.inferior.agent_runs_python = true;
      [[fallthrough]];
    case Event::config_wanted:
      image.python.expect_fetch(false);
      return reply_with_config(image, request);
    case Event::python_unsupported:
      note_unsupported_python(image.session, request.text);
      break;
    case Event::notice:
      image.session.notifier.notice(request.text);
      break;
    case Event::import_failed:
      if (const std::string why = explain(request.failed_import.value_or(agent::FailedImport{}));
          !why.empty()) {
        image.session.notifier.notice(why);
      }
      break;
    case Event::libraries_changed:
      note_libraries(image, request);
      break;
    case Event::sanitizer_loaded:
      image.inferior.libraries_changed();
      for (const ModulePtr& module : image.inferior.modules().all()) {
        if (!image.inferior.user_code.may_be_users(*module)) continue;
        const std::string warning = note_late_sanitizer(
            *module, image.inferior.modules(), image.inferior.id, image.session.launch_folder);
        if (!warning.empty()) image.session.notifier.notice(warning);
      }
      break;
    case Event::bound:
      image.python.take_bindings(request.bindings);
      break;
    case Event::returned:
      for (const std::shared_ptr<ThreadPlan>& plan : image.plans.all())
        plan->examine_request(request);
      break;
    default:
      return std::nullopt;
  }
  return agent::Reply{};
}

bool AgentRequests::must_wait(const agent::Request& request) const {
  return request.event == Event::reached && request.may_wait &&
         image_.plans.any(&ThreadPlan::holds_other_stops) &&
         image_.session.policy.may_stop(request.hits);
}

AgentRequests::Response AgentRequests::stop_at_marker(const agent::Request& request,
                                                      std::optional<StopInfo> info) {
  expected_[request.thread] = {request, std::move(info)};
  return {{.stop = true}, !image_.inferior.backend};
}

AgentRequests::Response AgentRequests::respond_to_start(const agent::Request& request) {
  image_.inferior.agent = request.landmarks;
  image_.inferior.agent_runs_python = request.python_running;
  note_libraries(image_, request);
  if (request.event == Event::forked) return {.needs_halt = image_.bind_breakpoints()};
  EntryPlan::push_if_wanted(image_);
  // A vendor's gdb must be there before the driver starts.
  return {.needs_halt = image_.bind_breakpoints() || !image_.plans.empty() ||
                        image_.session.vendor != Vendor::none};
}

AgentRequests::Response AgentRequests::respond_to_launch(const agent::Request& request) {
  if (image_.session.sanitizer) {
    const FrameRef frame{{image_.inferior.id, request.thread}};
    return stop_at_marker(request, kernel_fault(frame, describe_failed_launch(image_, request)));
  }
  Response response;
  for (Device* device : image_.devices.all()) {
    device->note(request);
    response.needs_halt = response.needs_halt || device->needs_halt();
  }
  return response;
}

// A Python thread is at a breakpoint, at the end of a step or on its first line.
std::optional<StopInfo> AgentRequests::examine_arrival(const agent::Request& request) {
  std::optional<StopInfo> info;
  for (const std::shared_ptr<ThreadPlan>& plan : image_.plans.all()) {
    if (std::optional<StopInfo> own = plan->examine_request(request)) info = std::move(own);
  }
  if (std::optional<StopInfo> change = image_.watchpoints.examine(request)) return change;
  const std::vector<BreakpointId> stopping = image_.session.policy.stopping(request.hits);
  const bool at_entry = request.at_entry && image_.take_entry_stop();
  const bool breaks = !stopping.empty() || request.asked_to_stop;
  if (!breaks && !at_entry) return info;
  return StopInfo{.stop = {.reason = breaks ? StopReason::breakpoint : StopReason::entry,
                           .frame = {{image_.inferior.id, request.thread}},
                           .breakpoints = stopping,
                           .returned = info ? info->stop.returned : std::nullopt},
                  .in_python = true};
}

AgentRequests::Response AgentRequests::respond(const agent::Request& request) {
  if (std::optional<agent::Reply> reply = take_news(image_, request)) {
    if (request.event != Event::libraries_changed) return {std::move(*reply)};
    // A step may end in the new library.
    return {.needs_halt = image_.bind_breakpoints() || image_.plans.any(&ThreadPlan::may_enter)};
  }
  std::optional<StopInfo> info;
  switch (request.event) {
    case Event::started:
    case Event::forked:
      return respond_to_start(request);
    case Event::launching:
      return respond_to_launch(request);
    case Event::crashed:
      if (request.crash.only_in_kernel && !image_.inferior.thread_ref(request.thread).kernel)
        return {};
      return stop_at_marker(request, std::nullopt);
    case Event::device:
      if (is_untraceable_warning(image_, request)) return {};
      return stop_at_marker(request, std::nullopt);
    case Event::reached:
      info = examine_arrival(request);
      break;
    case Event::raised:
      info = examine_raise(request, image_.inferior, image_.session.policy);
      break;
    default:
      return {};
  }
  if (info) return stop_at_marker(request, std::move(info));
  // Popping a plan that has come to nothing needs a halt.
  return {reply_with_config(image_, request), image_.plans.any(&ThreadPlan::is_done)};
}

std::optional<StopInfo> AgentRequests::examine_marker(ThreadId thread) {
  auto node = expected_.extract(thread);
  if (node.empty()) return std::nullopt;
  const auto& [request, info] = node.mapped();
  if (info) return info;
  if (request.event == Event::crashed && request.crash.signal == 0)
    return examine_runtime_error(image_.inferior, thread, request.crash.address);
  if (request.event == Event::crashed) {
    image_.inferior.crashes[thread] = request.crash;
    return examine_crash(image_.inferior, thread, request.crash);
  }
  for (Device* device : image_.devices.all()) {
    if (std::optional<StopInfo> own = device->examine_request(request)) return own;
  }
  return std::nullopt;
}

}  // namespace sonde
