#include "device/gpu/live_gpu.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/status.h"
#include "base/text.h"

namespace sonde {
namespace {

using DeviceHaltKind = DeviceHalt::Kind;

}  // namespace

LiveGpu::LiveGpu(Vendor vendor, std::unique_ptr<VendorGdb> vendor_gdb, const Parts& parts)
    : GpuDevice(vendor, std::move(vendor_gdb), parts.inferior.id),
      inferior_(parts.inferior),
      backend_(parts.backend),
      table_(parts.table),
      policy_(parts.policy),
      notifier_(parts.notifier),
      launches_(inferior_, std::string(device_name(vendor))),
      breakpoints_(inferior_, table_, vendor, gdb()),
      hits_({*this, breakpoints_, table_, policy_, notifier_}) {
  // A wave's fault is an ordinary signal, which no handler in the program would see.
  if (vendor == Vendor::rocm) backend_.stop_on_crashes();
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
    origins_.clear();
    forget_stop();
    if (!step_) hits_.note_resume();
  } else if (line.starts_with("*stopped")) {
    unread_stop_ = gdb::parse_mi(line).fields;
  } else if (line.starts_with("=breakpoint-modified")) {
    // The halt that plants it again may come too late for this launch.
    const std::string refused = breakpoints_.take_news(gdb::parse_mi(line).fields["bkpt"]);
    if (!refused.empty() && backend_.is_running()) {
      notifier_.notice(fmt::format(
          "gdb can't parse the condition `{}` in the kernel that has just been loaded, so launches "
          "that are under way may pass its breakpoint. Check the names in it.",
          refused));
      backend_.interrupt();
    }
  } else if (line.starts_with('~') || line.starts_with('&')) {
    const DeviceTrouble trouble = gdb().trouble_in(line);
    if (trouble.message.empty() || !troubles_.insert(trouble.message).second) return;
    if (!trouble.is_fatal) return notifier_.notice(trouble.message);
    const std::vector<Launch> recent = launches_.launches();
    if (!recent.empty() && recent.back().line > 0) {
      notifier_.notice(fmt::format("The latest launch was of {}, at {}:{}.", recent.back().kernel,
                                   recent.back().file, recent.back().line));
    }
    notifier_.fail(trouble.message, status_own_failure);
  }
}

bool LiveGpu::is_busy() {
  return is_halted() && (launches_.may_have_queued_kernels() || gdb().has_kernels());
}

LaunchOrigin LiveGpu::origin_of(const Launch& launch) {
  if (!origins_.contains(launch.id)) origins_[launch.id] = launches_.origin_of(launch, gdb());
  return origins_[launch.id];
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
  const std::optional<BreakpointId> errors = breakpoints_.catching(Location::Kind::gpu_error);
  gdb().prepare_to_resume(!breakpoints_.empty() || !entries_.empty() || errors);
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
  launches_.note_stop([this] { return gdb().has_kernels(); });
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
  const KernelThread& thread = request.frame.thread.kernel.value();
  const std::vector<Frame> frames = own_frames(thread);
  const bool by_lines = request.kind == StepKind::into || request.kind == StepKind::over;
  if (by_lines && frames.front().line == 0) {
    throw Error(ErrorCode::wrong_state, "this kernel has no line information",
                "Step by instruction with `stepi`, or rebuild it with -G (nvcc) or -g (hipcc).");
  }
  gdb().select(thread, 0);
  gdb().check_can_step();
  host_steps_too_ = split_step(request).on_host.has_value();
  step_.emplace(request, frames);
}

bool LiveGpu::resume_step() {
  if (step_ && !pc_of(step_->thread())) step_.reset();
  if (!step_) return false;
  const KernelStep::Command command = step_->next_command(own_frames(step_->thread()));
  const std::string options = gdb().select(step_->thread(), command.level);
  hits_.note_step(step_->thread());
  backend_.resume_by(fmt::format("{} {} {}", command.verb, options, command.argument));
  return true;
}

bool LiveGpu::explains_halt() {
  const std::optional<gdb::MiValue> stop = std::exchange(unread_stop_, std::nullopt);
  if (!stop || backend_.status() == Backend::Status::ended) return halt_.has_value();
  halt_ = gdb().read_halt(*stop);
  // When the thread that is stepped ends, gdb may have no kernel thread to name.
  const std::string& reason = (*stop)["reason"].text;
  if (!halt_ && step_ && (reason.empty() || reason == "end-stepping-range") &&
      !gdb().has_thread(step_->thread()))
    halt_ = DeviceHalt{DeviceHaltKind::stepped};
  return halt_.has_value();
}

bool LiveGpu::is_users(const Frame& frame) {
  return frame.line > 0 && inferior_.user_code.is_users_source(frame.file);
}

StopInfo LiveGpu::stop_in(const KernelThread& thread, StopReason reason) {
  const ThreadId waiting = origin_of(thread.launch).waiting;
  StopInfo info{.stop = {reason, {{inferior_.id, waiting != 0 ? waiting : inferior_.id, thread}}}};
  if (reason != StopReason::fault) return info;
  // The line to look at is the user's, even when the fault is in a function that it called.
  const std::vector<Frame> frames = own_frames(thread);
  const auto users =
      std::ranges::find_if(frames, [&](const Frame& each) { return is_users(each); });
  if (users != frames.end()) {
    info.stop.frame.index = users - frames.begin();
    return info;
  }
  // In a library's kernel, it is the user's line that launched the kernel.
  const std::vector<Frame> below = origin_of(thread.launch).frames;
  const auto launcher = std::ranges::find_if(
      below, [&](const Frame& each) { return each.glue.empty() && is_users(each); });
  if (launcher != below.end()) info.stop.frame.index = frames.size() + (launcher - below.begin());
  return info;
}

std::optional<StopInfo> LiveGpu::stop_for(const std::optional<WarpHits::Hit>& hit) {
  if (!hit) return std::nullopt;
  StopInfo info = stop_in(hit->thread, StopReason::breakpoint);
  info.stop.breakpoints = hit->breakpoints;
  return info;
}

std::optional<StopInfo> LiveGpu::take_waiting_stop() {
  return stop_for(hits_.take());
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
  if (halt.kind == DeviceHaltKind::fault) return examine_fault(halt, host);
  const bool is_at_site =
      halt.kind == DeviceHaltKind::breakpoint && !breakpoints_.at(halt.pc).empty();
  if (is_at_site) hits_.add(gdb().warps_at_breakpoints(halt));
  if (step_ && (halt.kind != DeviceHaltKind::unexplained || wants_entries_))
    return examine_step(halt, host);
  if (!halt.thread) return std::nullopt;
  if (is_at_site) return take_waiting_stop();
  if (halt.kind == DeviceHaltKind::stepped) return stop_in(*halt.thread, StopReason::step);
  if (wants_entries_) return examine_entry(*halt.thread);
  // Another wave's hit can be reported after its breakpoint has gone.
  if (halt.kind == DeviceHaltKind::breakpoint) return std::nullopt;
  StopInfo info = stop_in(*halt.thread, StopReason::signal);
  info.stop.description = "the GPU stopped, as it does at a trap instruction";
  return info;
}

std::optional<StopInfo> LiveGpu::examine_fault(const DeviceHalt& halt, ThreadId host) {
  if (!halt.thread)
    return kernel_fault({{inferior_.id, host}},
                        halt.description + describe_ended_warp(halt.fault_pc));
  // Each warp whose assertion fails halts the GPU again.
  const std::uint64_t launch = halt.thread->launch.id;
  if (halt.is_assertion && std::exchange(asserted_in_, launch) == launch) return std::nullopt;
  note_fault(halt);
  StopInfo info =
      kernel_fault(stop_in(*halt.thread, StopReason::fault).stop.frame, halt.description);
  if (halt.is_assertion) info.outlook = StopInfo::Outlook::has_failed;
  return info;
}

// Only the pc is left of it.
std::string LiveGpu::describe_ended_warp(Address pc) {
  if (pc == 0) return {};
  const Frame frame = frame_at(pc);
  std::string text = " in " + frame.function;
  if (frame.line > 0) text += fmt::format(" at {}:{}", frame.file, frame.line);
  const std::vector<ResidentKernel> resident = gdb().kernels();
  const Launch launch =
      resident.size() == 1 ? resident[0].launch : Launch{.kernel = frame.function};
  const LaunchOrigin origin = launches_.origin_of(launch, gdb());
  if (origin.place)
    text += fmt::format(", launched at {}:{}", origin.place->file, origin.place->line);
  text += ". Its warp had ended, so the thread is not known";
  return origin.place || origin.caveat.empty() ? text : text + "; " + origin.caveat;
}

// Other warps' breakpoints wait until the step is over.
std::optional<StopInfo> LiveGpu::examine_step(const DeviceHalt& halt, ThreadId host) {
  const KernelThread thread = step_->thread();
  if (!gdb().has_thread(thread)) {
    step_.reset();
    const std::string news =
        fmt::format("block {} thread {} of {} has ended", to_string(thread.block),
                    to_string(thread.thread), thread.launch.kernel);
    // The host's part of the step stops on the line of the launch, unless another warp stops first.
    std::optional<StopInfo> info = host_steps_too_ ? take_waiting_stop() : std::nullopt;
    if (!host_steps_too_) {
      if (halt.thread) info = stop_for(hits_.take_for(*halt.thread));
      if (!info && halt.thread) info = stop_in(*halt.thread, StopReason::step);
      if (!info) info = StopInfo{.stop = {StopReason::step, {{inferior_.id, host}}}};
    }
    if (info) info->stop.description = news;
    return info;
  }
  if (std::optional<StopInfo> info = stop_for(hits_.take_for(thread))) return info;
  if (halt.kind == DeviceHaltKind::stepped && !step_->is_returning()) {
    // cuda-gdb 12 may name the warp's first lane, though the stepped one has arrived with it.
    const KernelThread named = halt.thread.value_or(thread);
    const bool is_beside = named.block == thread.block && named.thread != thread.thread &&
                           pc_of(named) == pc_of(thread);
    return stop_in(is_beside ? thread : named, StopReason::step);
  }
  if (!pc_of(thread) || !step_->has_arrived(own_frames(thread))) return std::nullopt;
  return stop_in(thread, StopReason::step);
}

std::optional<StopInfo> LiveGpu::examine_entry(const KernelThread& thread) {
  const std::optional<BreakpointId> id = breakpoints_.catching(Location::Kind::kernel_launch);
  if (id && hits_.stops(*id, thread)) return stop_for(WarpHits::Hit{thread, {*id}});
  if (!entering_ || !is_users(own_frames(thread).back())) return std::nullopt;
  return stop_in(thread, StopReason::step);
}

std::optional<StopInfo> LiveGpu::pause_in_kernel() {
  const std::optional<KernelThread> thread = gdb().first_thread_in(
      [&](const std::string& file, int line) { return is_users({.file = file, .line = line}); });
  return thread ? std::optional(stop_in(*thread, StopReason::pause)) : std::nullopt;
}

}  // namespace sonde
