#include "device/gpu/gpu_device.h"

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

std::unique_ptr<GpuControl> GpuControl::create(SessionState& context, Inferior& inferior) {
  if (context.vendor == Vendor::none) return nullptr;
  if (auto device = VendorGdb::create(context.vendor, inferior.tracer->client())) {
    return std::make_unique<GpuControl>(context, inferior, std::move(device));
  }
  context.notice(fmt::format(
      "The gdb in use is not a {} that Sonde can drive, so Python and native code can be debugged "
      "and kernels can't. Check SONDE_GDB, or install a newer one.",
      gdb_name(std::exchange(context.vendor, Vendor::none))));
  return nullptr;
}

GpuControl::GpuControl(SessionState& context, Inferior& inferior, std::unique_ptr<VendorGdb> device)
    : context_(context),
      inferior_(inferior),
      device_(std::move(device)),
      memory_([this](Address address, std::size_t size) {
        const bool halted = inferior_.tracer && !inferior_.tracer->is_running();
        return halted ? device_->read_global(address, size) : std::string();
      }),
      threads_(*device_, inferior.id),
      launches_(inferior, std::string(device_name(context.vendor))),
      breakpoints_(context, inferior) {
  threads_.origin_of = [this](const Launch& launch) { return launches_.origin_of(launch); };
  inferior.gpu_memory = &memory_;
  device_->leave();
  device_->prepare(launches_.is_serialized());
  device_->client().on_line = [this](std::string_view line) { take_line(line); };
}

void GpuControl::take_line(std::string_view line) {
  if (line.starts_with("*running")) {
    // Only an evaluation runs on past a halt that was not read, and the GPU runs with it.
    if (unread_stop_ && (*unread_stop_)["signal-name"].text.starts_with("CUDA_EXCEPTION")) {
      const gdb::MiValue& frame = (*unread_stop_)["frame"];
      context_.notice(fmt::format("A kernel faulted during the evaluation: {}, in {} at {}:{}.",
                                  (*unread_stop_)["signal-meaning"].text, frame["func"].text,
                                  frame["fullname"].text, frame["line"].text));
    }
    unread_stop_.reset();
    halt_.reset();
    threads_.forget();
  } else if (line.starts_with("*stopped")) {
    unread_stop_ = gdb::parse_mi(line).fields;
  } else if (line.starts_with("=breakpoint-modified")) {
    breakpoints_.take_news(gdb::parse_mi(line).fields["bkpt"]);
  } else if (line.starts_with('~') || line.starts_with('&')) {
    const DeviceTrouble trouble = device_->trouble_in(line);
    if (trouble.is_fatal) context_.fail(trouble.message, status_own_failure);
    if (!trouble.message.empty() && troubles_.insert(trouble.message).second) {
      context_.notice(trouble.message);
    }
  }
}

bool GpuControl::is_behind() {
  const bool catches_launches = breakpoints_.catching(Location::Kind::kernel_launch).has_value();
  return breakpoints_.is_behind() || wants_entries_ != (entering_ || catches_launches) ||
         stops_at_failed_calls_ != breakpoints_.catching(Location::Kind::gpu_error).has_value();
}

void GpuControl::arm(bool entering) {
  gdb::Client& client = device_->client();
  // gdb would take the host's addresses for the GPU's while it is looking at a kernel thread.
  device_->leave();
  breakpoints_.plant(client);
  entering_ = entering;
  const bool wanted = entering || breakpoints_.catching(Location::Kind::kernel_launch);
  if (std::exchange(wants_entries_, wanted) != wanted) {
    stops_at_entries_ = device_->stop_at_entries(wanted);
  }
  for (auto& [kernel, number] : entries_) {
    if (!wanted) {
      client.run(fmt::format("-break-delete {}", number));
    } else if (number == 0) {
      number = client.run("-break-insert -f --function " + gdb::mi_quote(kernel))
                   .fields["bkpt"]["number"]
                   .number();
    }
  }
  if (!wanted) entries_.clear();
  launches_.set_watch(entering, wanted && !stops_at_entries_);
  const std::optional<BreakpointId> errors = breakpoints_.catching(Location::Kind::gpu_error);
  if (std::exchange(stops_at_failed_calls_, errors.has_value()) == errors.has_value()) return;
  const bool can = device_->stop_at_failed_calls(errors.has_value());
  if (errors && can) context_.table.add_site(*errors, {.process = inferior_.id});
  if (errors && !can)
    context_.table.set_problem(*errors, "It needs a newer gdb from the GPU's vendor.");
}

bool GpuControl::needs_entry_of(const std::string& kernel) const {
  return wants_entries_ && !stops_at_entries_ && !kernel.empty() && !entries_.contains(kernel);
}

void GpuControl::begin_step(const FrameRef& frame, StepKind kind, int line) {
  const KernelThread& thread = frame.thread.kernel.value();
  // As on the host, a step in an outer frame first waits for that frame to go on.
  const bool comes_back = frame.index > 0 && kind != StepKind::out && kind != StepKind::into;
  const std::size_t level = kind == StepKind::into ? 0 : frame.index - (comes_back ? 1 : 0);
  if (kind == StepKind::into || kind == StepKind::over) {
    if (threads_.own_frames(thread).front().line == 0) {
      throw Error(ErrorCode::wrong_state, "this kernel has no line information",
                  "Step by instruction with `stepi`, or rebuild it with -G (nvcc) or -g (hipcc).");
    }
  }
  device_->select(thread, 0);
  device_->check_can_step();
  step_ = {{frame.thread, level}, command_for(comes_back ? StepKind::out : kind, line)};
}

// A halt for some other end cancels gdb's step, so this may send it more than once.
bool GpuControl::resume_step() {
  if (!step_) return false;
  std::string options;
  try {
    options = device_->select(step_->frame.thread.kernel.value(), step_->frame.index);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost) throw;
    step_.reset();  // the thread has finished
    return false;
  }
  inferior_.tracer->resume_by(fmt::format(fmt::runtime(step_->command), options));
  return true;
}

bool GpuControl::has_halt() {
  if (const auto stop = std::exchange(unread_stop_, std::nullopt)) {
    if (!inferior_.tracer->has_ended()) halt_ = device_->read_halt(*stop);
  }
  return halt_.has_value();
}

bool GpuControl::is_users(const Frame& frame) {
  return frame.line > 0 && context_.user_code.is_users_source(frame.file);
}

StopInfo GpuControl::stop_in(const KernelThread& thread, StopReason reason) {
  const ThreadId waiting = launches_.origin_of(thread.launch).waiting;
  StopInfo info{.stop = {reason, {{inferior_.id, waiting != 0 ? waiting : inferior_.id, thread}}}};
  if (reason != StopReason::fault) return info;
  // The line to look at is the user's, even when the fault is in a function that it called.
  const std::vector<Frame> frames = threads_.own_frames(thread);
  const auto users =
      std::ranges::find_if(frames, [&](const Frame& each) { return is_users(each); });
  if (users != frames.end()) info.stop.frame.index = users - frames.begin();
  return info;
}

std::optional<StopInfo> GpuControl::examine(ThreadId host) {
  const DeviceHalt halt = std::exchange(halt_, std::nullopt).value();
  if (halt.kind == DeviceHaltKind::failed_call) {
    const std::optional<BreakpointId> id = breakpoints_.catching(Location::Kind::gpu_error);
    if (!id || !context_.table.count_hit(*id)) return std::nullopt;
    return StopInfo{
        .stop = {StopReason::exception, {{inferior_.id, host}}, halt.description, {*id}}};
  }
  if (halt.kind == DeviceHaltKind::fault) {
    StopInfo info = halt.thread ? stop_in(*halt.thread, StopReason::fault)
                                : StopInfo{.stop = {StopReason::fault, {{inferior_.id, host}}}};
    info.stop.description = halt.description;
    return info;
  }
  if (!halt.thread) return std::nullopt;
  if (const std::optional<BreakpointId> id = breakpoints_.with_number(halt.breakpoint)) {
    if (std::optional<StopInfo> info = examine_hit(*id, *halt.thread)) return info;
    if (!step_ || step_->frame.thread.kernel != halt.thread) return std::nullopt;
    return stop_in(*halt.thread, StopReason::step);
  }
  if (halt.kind == DeviceHaltKind::stepped) return stop_in(*halt.thread, StopReason::step);
  if (wants_entries_) return examine_entry(*halt.thread);
  StopInfo info = stop_in(*halt.thread, StopReason::signal);
  info.stop.description = "the GPU stopped, as it does at a trap instruction";
  return info;
}

std::optional<StopInfo> GpuControl::examine_hit(BreakpointId id, const KernelThread& thread) {
  const BreakpointRequest* request = context_.table.enabled(id);
  if (request == nullptr || !context_.table.count_hit(id)) return std::nullopt;
  StopInfo info = stop_in(thread, StopReason::breakpoint);
  info.stop.breakpoints.assign(1, id);
  if (request->log_message.empty()) return info;
  context_.tell([id, message = message_for(request->log_message, info.stop.frame)](
                    Listener& listener) { listener.on_log(id, message); });
  return std::nullopt;
}

std::optional<StopInfo> GpuControl::examine_entry(const KernelThread& thread) {
  if (const std::optional<BreakpointId> id = breakpoints_.catching(Location::Kind::kernel_launch)) {
    const std::string condition = context_.table.get(*id).request.condition;
    const FrameRef frame{{inferior_.id, inferior_.id, thread}};
    if (condition.empty() ||
        threads_.evaluate(frame, fmt::format("({}) ? 1 : 0", condition), false).text != "0") {
      if (std::optional<StopInfo> info = examine_hit(*id, thread)) return info;
    }
  }
  if (!entering_ || !is_users(threads_.own_frames(thread).back())) return std::nullopt;
  return stop_in(thread, StopReason::step);
}

std::string GpuControl::message_for(std::string_view pattern, const FrameRef& frame) {
  std::string message;
  while (!pattern.empty()) {
    const bool doubled = pattern.starts_with("{{") || pattern.starts_with("}}");
    const std::size_t end = pattern.find('}');
    if (doubled || pattern.front() != '{' || end == std::string_view::npos) {
      message += pattern.front();
      pattern.remove_prefix(doubled ? 2 : 1);
      continue;
    }
    try {
      message += threads_.evaluate(frame, std::string(pattern.substr(1, end - 1)), true).text;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      message += fmt::format("<{}>", error.cause());
    }
    pattern.remove_prefix(end + 1);
  }
  return message;
}

std::optional<StopInfo> GpuControl::pause_in_kernel() {
  for (const ResidentKernel& kernel : device_->kernels()) {
    for (const ThreadSpan& span : kernel.threads) {
      if (!is_users({.file = span.file, .line = span.line})) continue;
      return stop_in({kernel.launch, span.block, span.first}, StopReason::pause);
    }
  }
  return std::nullopt;
}

}  // namespace sonde
