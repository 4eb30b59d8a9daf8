#include "device/gpu/live_gpu.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/status.h"
#include "base/text.h"

namespace sonde {
namespace {

using DeviceHaltKind = DeviceHalt::Kind;

std::string command_for(StepKind kind, int line) {
  switch (kind) {
    case StepKind::into:
      return "-exec-step {}";
    case StepKind::over:
      return "-exec-next {}";
    case StepKind::out:
      return "-exec-finish {}";
    case StepKind::until:
      return line > 0 ? fmt::format("-exec-until {{}} {}", line) : "-exec-until {}";
    case StepKind::instruction:
      return "-exec-step-instruction {}";
    default:
      return "-exec-next-instruction {}";
  }
}

}  // namespace

LiveGpu::LiveGpu(Vendor vendor, std::unique_ptr<VendorGdb> vendor_gdb, const Parts& parts)
    : GpuDevice(vendor, std::move(vendor_gdb), parts.inferior.id),
      inferior_(parts.inferior),
      backend_(parts.backend),
      table_(parts.table),
      policy_(parts.policy),
      notifier_(parts.notifier),
      launches_(inferior_, std::string(device_name(vendor))),
      breakpoints_(inferior_, table_, vendor) {
  gdb().leave();
  gdb().prepare(launches_.is_serialized());
  inferior_.gpu_memory = &memory();
  gdb().client().on_line = [this](std::string_view line) { take_line(line); };
}

LiveGpu::~LiveGpu() {
  gdb().client().on_line = nullptr;
  inferior_.gpu_memory = nullptr;
}

void LiveGpu::take_line(std::string_view line) {
  if (line.starts_with("*running")) {
    // Only an evaluation runs on past a halt that was not read, and the GPU runs with it.
    if (unread_stop_ && (*unread_stop_)["signal-name"].text.starts_with("CUDA_EXCEPTION")) {
      const gdb::MiValue& frame = (*unread_stop_)["frame"];
      notifier_.notice(fmt::format("A kernel faulted during the evaluation: {}, in {} at {}:{}.",
                                   (*unread_stop_)["signal-meaning"].text, frame["func"].text,
                                   frame["fullname"].text, frame["line"].text));
    }
    unread_stop_.reset();
    halt_.reset();
    forget_stop();
  } else if (line.starts_with("*stopped")) {
    unread_stop_ = gdb::parse_mi(line).fields;
  } else if (line.starts_with("=breakpoint-modified")) {
    breakpoints_.take_news(gdb::parse_mi(line).fields["bkpt"]);
  } else if (line.starts_with('~') || line.starts_with('&')) {
    const DeviceTrouble trouble = gdb().trouble_in(line);
    if (trouble.is_fatal) notifier_.fail(trouble.message, status_own_failure);
    if (!trouble.message.empty() && troubles_.insert(trouble.message).second) {
      notifier_.notice(trouble.message);
    }
  }
}

bool LiveGpu::needs_halt() {
  const bool catches_launches = breakpoints_.catching(Location::Kind::kernel_launch).has_value();
  const bool lacks_entry =
      std::ranges::any_of(entries_, [](const auto& each) { return !each.second; });
  return lacks_entry || breakpoints_.is_behind() ||
         wants_entries_ != (entering_ || catches_launches) ||
         stops_at_failed_calls_ != breakpoints_.catching(Location::Kind::gpu_error).has_value();
}

void LiveGpu::arm(bool /*stepping*/, bool entering) {
  gdb::Client& client = gdb().client();
  // gdb would take the host's addresses for the GPU's while it is looking at a kernel thread.
  gdb().leave();
  breakpoints_.plant(client);
  entering_ = entering;
  const bool wanted = entering || breakpoints_.catching(Location::Kind::kernel_launch);
  if (std::exchange(wants_entries_, wanted) != wanted) {
    stops_at_entries_ = gdb().stop_at_entries(wanted);
  }
  for (auto& [kernel, number] : entries_) {
    if (!wanted) {
      if (number) client.run(fmt::format("-break-delete {}", *number));
    } else if (!number) {
      number = client.run("-break-insert -f --function " + gdb::mi_quote(kernel))
                   .fields["bkpt"]["number"]
                   .number();
    }
  }
  if (!wanted) entries_.clear();
  launches_.set_watch(entering, wanted && !stops_at_entries_);
  const std::optional<BreakpointId> errors = breakpoints_.catching(Location::Kind::gpu_error);
  if (std::exchange(stops_at_failed_calls_, errors.has_value()) == errors.has_value()) return;
  const bool can = gdb().stop_at_failed_calls(errors.has_value());
  if (errors && can) table_.add_site(*errors, {.process = inferior_.id});
  if (errors && !can) table_.set_problem(*errors, "It needs a newer gdb from the GPU's vendor.");
}

void LiveGpu::note(const agent::Request& request) {
  if (request.event != agent::Event::launching) return;
  const std::string kernel = launches_.take_launch_event(request.address);
  if (wants_entries_ && !stops_at_entries_ && !kernel.empty()) entries_.try_emplace(kernel);
}

void LiveGpu::annotate(Stop& stop) {
  const std::string kernel =
      stop.frame.thread.kernel ? "" : launches_.under_way(stop.frame.thread.thread);
  if (kernel.empty()) return;
  stop.description += (stop.description.empty() ? "launching " : ", launching ") + kernel;
}

// While the host waits in the launch, it is stepped too: a step that runs off the kernel's end then
// stops on the line that launched it.
StepParts LiveGpu::split_step(const StepRequest& request) {
  const std::size_t index = request.frame.index;
  const KernelThread& thread = request.frame.thread.kernel.value();
  const std::size_t own = own_frames(thread).size();
  const ThreadRef launcher{inferior_.id, origin_of(thread.launch).waiting};
  const bool in_kernel = index < own || request.kind == StepKind::into;
  const bool leaves_kernel = !in_kernel || (request.kind == StepKind::out && index + 1 == own);
  if (leaves_kernel && launcher.thread == 0) {
    throw Error(ErrorCode::wrong_state, "the host has gone on since this kernel was launched",
                "Use `continue`, or run with --serialize to keep the host in the launch.");
  }
  if (!in_kernel)
    return {.on_host = StepRequest{{launcher, index - own}, request.kind, request.line}};
  StepParts parts;
  if (!leaves_kernel) parts.on_device = request;
  if (launcher.thread == 0) return parts;
  const Stack& stack = inferior_.stack(launcher);
  if (stack.frames[stack.first_of_users()].is_users)
    parts.on_host = StepRequest{{launcher, stack.first_of_users()}, StepKind::instruction};
  return parts;
}

void LiveGpu::begin_step(const StepRequest& request) {
  const FrameRef& frame = request.frame;
  const StepKind kind = request.kind;
  const KernelThread& thread = frame.thread.kernel.value();
  // As on the host, a step in an outer frame first waits for that frame to go on.
  const bool comes_back = frame.index > 0 && kind != StepKind::out && kind != StepKind::into;
  const std::size_t level = kind == StepKind::into ? 0 : frame.index - (comes_back ? 1 : 0);
  if (kind == StepKind::into || kind == StepKind::over) {
    if (own_frames(thread).front().line == 0) {
      throw Error(ErrorCode::wrong_state, "this kernel has no line information",
                  "Step by instruction with `stepi`, or rebuild it with -G (nvcc) or -g (hipcc).");
    }
  }
  gdb().select(thread, 0);
  gdb().check_can_step();
  step_ = {{frame.thread, level}, command_for(comes_back ? StepKind::out : kind, request.line)};
}

// A halt for some other end cancels gdb's step, so this may send it more than once.
bool LiveGpu::resume_step() {
  if (!step_) return false;
  std::string options;
  try {
    options = gdb().select(step_->frame.thread.kernel.value(), step_->frame.index);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost) throw;
    step_.reset();  // the thread has finished
    return false;
  }
  backend_.resume_by(fmt::format(fmt::runtime(step_->command), options));
  return true;
}

bool LiveGpu::explains_halt() {
  if (const auto stop = std::exchange(unread_stop_, std::nullopt)) {
    if (backend_.status() != Backend::Status::ended) halt_ = gdb().read_halt(*stop);
  }
  return halt_.has_value();
}

bool LiveGpu::is_users(const Frame& frame) {
  return frame.line > 0 && inferior_.user_code.is_users_source(frame.file);
}

StopInfo LiveGpu::stop_in(const KernelThread& thread, StopReason reason) {
  const ThreadId waiting = launches_.origin_of(thread.launch).waiting;
  StopInfo info{.stop = {reason, {{inferior_.id, waiting != 0 ? waiting : inferior_.id, thread}}}};
  if (reason != StopReason::fault) return info;
  // The line to look at is the user's, even when the fault is in a function that it called.
  const std::vector<Frame> frames = own_frames(thread);
  const auto users =
      std::ranges::find_if(frames, [&](const Frame& each) { return is_users(each); });
  if (users != frames.end()) info.stop.frame.index = users - frames.begin();
  return info;
}

std::optional<StopInfo> LiveGpu::examine_halt(const Halt& host_halt) {
  const ThreadId host = host_halt.thread != 0 ? host_halt.thread : inferior_.id;
  const DeviceHalt halt = std::exchange(halt_, std::nullopt).value();
  if (halt.kind == DeviceHaltKind::failed_call) {
    const std::optional<BreakpointId> id = breakpoints_.catching(Location::Kind::gpu_error);
    if (!id || !table_.count_hit(*id)) return std::nullopt;
    return StopInfo{
        .stop = {StopReason::exception, {{inferior_.id, host}}, halt.description, {*id}}};
  }
  if (halt.kind == DeviceHaltKind::fault) {
    return kernel_fault(halt.thread ? stop_in(*halt.thread, StopReason::fault).stop.frame
                                    : FrameRef{{inferior_.id, host}},
                        halt.description);
  }
  if (!halt.thread) return std::nullopt;
  if (const std::optional<BreakpointId> id = breakpoints_.with_number(halt.breakpoint)) {
    if (std::optional<StopInfo> info = examine_hit(*id, *halt.thread, true)) return info;
    if (!step_ || step_->frame.thread.kernel != halt.thread) return std::nullopt;
    return stop_in(*halt.thread, StopReason::step);
  }
  if (halt.kind == DeviceHaltKind::stepped) return stop_in(*halt.thread, StopReason::step);
  if (wants_entries_) return examine_entry(*halt.thread);
  StopInfo info = stop_in(*halt.thread, StopReason::signal);
  info.stop.description = "the GPU stopped, as it does at a trap instruction";
  return info;
}

std::optional<StopInfo> LiveGpu::examine_hit(BreakpointId id, const KernelThread& thread,
                                             bool is_condition_tested) {
  const FrameRef frame{{inferior_.id, inferior_.id, thread}};
  const auto holds = [&](const std::string& condition) {
    return is_condition_tested || condition.empty() ||
           values()->evaluate(frame, fmt::format("({}) ? 1 : 0", condition), false).text != "0";
  };
  const auto message = [&](const std::string& pattern) {
    return fill_in_message(pattern, [&](const std::string& expression) {
      return values()->evaluate(frame, expression, true).text;
    });
  };
  if (!policy_.stops(id, {holds, message})) return std::nullopt;
  StopInfo info = stop_in(thread, StopReason::breakpoint);
  info.stop.breakpoints.assign(1, id);
  return info;
}

std::optional<StopInfo> LiveGpu::examine_entry(const KernelThread& thread) {
  if (const std::optional<BreakpointId> id = breakpoints_.catching(Location::Kind::kernel_launch)) {
    if (std::optional<StopInfo> info = examine_hit(*id, thread, false)) return info;
  }
  if (!entering_ || !is_users(own_frames(thread).back())) return std::nullopt;
  return stop_in(thread, StopReason::step);
}

std::optional<StopInfo> LiveGpu::pause_in_kernel() {
  for (const ResidentKernel& kernel : gdb().kernels()) {
    for (const ThreadSpan& span : kernel.threads) {
      if (!is_users({.file = span.file, .line = span.line})) continue;
      return stop_in({kernel.launch, span.block, span.first}, StopReason::pause);
    }
  }
  return std::nullopt;
}

}  // namespace sonde
