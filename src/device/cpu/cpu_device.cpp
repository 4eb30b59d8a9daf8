#include "device/cpu/cpu_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "inferior/line_pads.h"
#include "inferior/openmp.h"
#include "target/names.h"

namespace sonde {
namespace {

using State = CpuRuntime::ThreadState;

const char* name_of(State state) {
  switch (state) {
    case State::not_started:
      return "not started";
    case State::finished:
      return "finished";
    case State::waiting:
      return "waiting";
    default:
      return "stopped";
  }
}

bool is_live(const std::optional<CpuRuntime::KernelThreadState>& place) {
  return place && place->state != State::not_started && place->state != State::finished;
}

// The pad of the statement that the thread's innermost frame of the user's is in.
std::optional<std::pair<ModulePtr, Address>> current_pad(Inferior& inferior,
                                                         const ThreadRef& thread) {
  const Stack& stack = inferior.stack(thread);
  const MachineFrame& frame = stack.machine[stack.frames[stack.first_shown()].machine];
  DebugInfo* info = frame.module ? frame.module->debug_info() : nullptr;
  if (info == nullptr) return std::nullopt;
  const Address address = frame.registers.code_address();
  // At a stop, the pc is just past a pad.
  const Address stopped_at = frame.registers.pc() - CpuRuntime::kernel_exit(0);
  if (inferior.cpu_runtime()->is_pad(stopped_at)) return std::pair(frame.module, stopped_at);
  const std::vector<Address> statements =
      frame.module->loaded(info->statements_around(frame.module->in_file(address)));
  const auto after = std::ranges::upper_bound(statements, address);
  if (after == statements.begin()) return std::nullopt;
  return std::pair(frame.module, *(after - 1));
}

// Where lanes have come level with a thread, or have gone another way: the statements from its own
// on, in each of its frames. Unoptimised code lies in the order in which lanes take turns on a GPU.
// The step's first line is left out, since a loop's test lies after its body.
std::vector<std::pair<ModulePtr, Address>> pads_ahead(const Stack& stack, Address own,
                                                      const Frame& origin) {
  std::vector<std::pair<ModulePtr, Address>> pads;
  for (const StackFrame& each : stack.frames) {
    if (each.shown.kind != FrameKind::device || !each.is_users) continue;
    const MachineFrame& frame = stack.machine[each.machine];
    DebugInfo* info = frame.module ? frame.module->debug_info() : nullptr;
    if (info == nullptr) continue;
    const Address here = frame.registers.code_address();
    for (const Address pad :
         frame.module->loaded(info->statements_around(frame.module->in_file(here)))) {
      if (pad != own && pad < here) continue;
      const std::vector<Scope>& scopes = frame.module->scopes_at(pad);
      const bool is_origin = each.shown.function == origin.function &&
                             std::ranges::count(scopes, origin.line, &Scope::line) > 0;
      if (pad == own || !is_origin) pads.emplace_back(frame.module, pad);
    }
  }
  return pads;
}

}  // namespace

std::vector<Launch> CpuDevice::launches() {
  const CpuRuntime* runtime = inferior_.cpu_runtime();
  return runtime != nullptr ? runtime->launches() : std::vector<Launch>{};
}

std::vector<Frame> CpuDevice::stack(const ThreadRef& thread) {
  return stack_with_parents(inferior_, thread).plain_frames();
}

std::vector<RunningKernel> CpuDevice::kernels() {
  std::vector<RunningKernel> kernels;
  if (inferior_.cpu_runtime() == nullptr) return kernels;
  for (const CpuRuntime::KernelThreadState& place : inferior_.cpu_runtime()->resident_threads()) {
    const KernelThread& thread = place.thread;
    if (kernels.empty() || kernels.back().launch.id != thread.launch.id)
      kernels.push_back({thread.launch});
    KernelThreadRange range{thread.block, thread.thread, thread.thread, 1, name_of(place.state)};
    if (is_live(place)) {
      const Stack& stack = inferior_.stack({inferior_.id, place.host, thread});
      const Frame& frame = stack.frames[stack.first_shown()].shown;
      if (frame.kind == FrameKind::device)
        std::tie(range.file, range.line) = std::tie(frame.file, frame.line);
    }
    std::vector<KernelThreadRange>& ranges = kernels.back().threads;
    const auto key = [](const KernelThreadRange& each) {
      return std::tie(each.block, each.state, each.line, each.file);
    };
    if (ranges.empty() || key(ranges.back()) != key(range)) {
      ranges.push_back(range);
    } else {
      ranges.back().last = thread.thread;
      ++ranges.back().count;
    }
  }
  return kernels;
}

// Parks the kernel thread that is on its host's CPU, unless it is `wanted`, so that the scheduler
// gets to see the debugger's order.
void CpuDevice::make_way_for(const KernelThread& wanted, ThreadId host) {
  const std::optional<KernelThread> running = inferior_.cpu_runtime()->running_on(host);
  if (running && running != wanted) park_running_thread(inferior_, host);
}

ThreadRef CpuDevice::focus(const ThreadRef& from, Coordinates block, Coordinates thread) {
  const ThreadRef origin = inferior_.with_kernel(from);
  CpuRuntime* runtime = inferior_.cpu_runtime();
  if (!origin.kernel || runtime == nullptr) {
    throw Error(ErrorCode::wrong_state, "the program is not stopped in a kernel",
                "Break in one, or use `catch launch`.");
  }
  const KernelThread wanted{origin.kernel->launch, block, thread};
  check_within_launch(wanted);
  std::optional<CpuRuntime::KernelThreadState> place = runtime->locate(wanted);
  const bool may_start = !place || place->state == State::not_started;
  const auto pad = may_start && inferior_.crashes.empty() && inferior_.agent
                       ? current_pad(inferior_, origin)
                       : std::nullopt;
  if (pad && runtime->arm(*pad->first, pad->second)) {
    for (const CpuRuntime::KernelThreadState& each : runtime->resident_threads()) {
      if (each.state == State::running) make_way_for(wanted, each.host);
    }
    runtime->gather(wanted);
    runner_.run_until(
        [&](const agent::Request& request) {
          return request.event == agent::Event::device &&
                 runtime->read_event(request.address).kind == CpuRuntime::EventKind::gathered;
        },
        std::nullopt);
    runtime->disarm(pad->second);
    place = runtime->locate(wanted);
  }
  if (is_live(place)) return {inferior_.id, place->host, wanted};
  const bool finished = pad || !may_start;
  throw Error(
      ErrorCode::wrong_state,
      fmt::format("block {} thread {} {}", to_string(block), to_string(thread),
                  finished ? "has finished" : "has not started, and can't be from here"),
      "`kernels` lists the live threads; a breakpoint's condition can pick out any thread.");
}

std::optional<BreakpointId> CpuDevice::catching(CpuRuntime::EventKind event) const {
  for (const Breakpoint& each : table_.listed()) {
    const Location& location = each.request.location;
    const bool fits =
        event == CpuRuntime::EventKind::nan
            ? location.kind == Location::Kind::exception && location.caught == Caught::nan
            : location.kind == Location::Kind::gpu_error;
    if (fits && each.request.enabled && location.holds_in(inferior_.rank_mark.rank)) return each.id;
  }
  return std::nullopt;
}

CpuRuntime::Catches CpuDevice::wanted_catches() const {
  return {catching(CpuRuntime::EventKind::nan).has_value(),
          catching(CpuRuntime::EventKind::failed_call).has_value()};
}

bool CpuDevice::needs_halt() {
  const CpuRuntime::Catches wanted = wanted_catches();
  // Looking for the runtime after each library would slow every program's start.
  if (wanted == CpuRuntime::Catches{} && !has_armed_catches_) return false;
  const CpuRuntime* runtime = inferior_.cpu_runtime();
  return runtime != nullptr && runtime->catches() != wanted;
}

void CpuDevice::arm(bool stepping, bool /*entering*/) {
  CpuRuntime* runtime = inferior_.cpu_runtime();
  if (runtime == nullptr) return;
  runtime->set_stepping(stepping);
  if (const std::optional<BreakpointId> id = catching(CpuRuntime::EventKind::failed_call))
    table_.add_site(*id, {.process = inferior_.id});
  if (runtime->catches() != wanted_catches()) runtime->set_catches(wanted_catches());
  has_armed_catches_ = runtime->catches() != CpuRuntime::Catches{};
}

void CpuDevice::release() {
  if (CpuRuntime* runtime = inferior_.cpu_runtime()) runtime->reset();
}

bool CpuDevice::is_warning(const agent::Request& request) {
  const CpuRuntime* runtime = inferior_.cpu_runtime();
  return runtime != nullptr &&
         runtime->read_event(request.address).kind == CpuRuntime::EventKind::warning;
}

std::optional<StopInfo> CpuDevice::examine_request(const agent::Request& request) {
  if (request.event != agent::Event::device || inferior_.cpu_runtime() == nullptr)
    return std::nullopt;
  const CpuRuntime::Event event = inferior_.cpu_runtime()->read_event(request.address);
  if (event.kind == CpuRuntime::EventKind::gathered && step_) return step_->stop;
  std::vector<ThreadRef> threads;
  threads.reserve(event.threads.size());
  for (const KernelThread& each : event.threads)
    threads.push_back({inferior_.id, request.thread, each});
  if (event.kind == CpuRuntime::EventKind::site)
    return hits_.at_sites(sites_.at(event.site, true), threads);
  if (event.kind == CpuRuntime::EventKind::gathered) return std::nullopt;
  const ThreadRef thread =
      threads.empty() ? ThreadRef{inferior_.id, request.thread} : threads.front();
  if (event.kind == CpuRuntime::EventKind::fault || event.kind == CpuRuntime::EventKind::warning)
    return reports_.examine(inferior_, thread, request.address, event);
  const std::optional<BreakpointId> id = catching(event.kind);
  if (!id || !table_.count_hit(*id)) return std::nullopt;
  return StopInfo{.stop = {StopReason::exception, {thread}, event.description, {*id}}};
}

bool CpuDevice::is_launching(ThreadId thread, const Location& location) {
  const CpuRuntime* runtime = inferior_.cpu_runtime();
  return runtime != nullptr &&
         (location.name.empty() ||
          name_matches(runtime->launched_name(inferior_.registers(thread).general), location.name,
                       false));
}

// There is then no kernel thread to show, or one's index with another's frames.
bool CpuDevice::is_between_threads(ThreadId host) {
  constexpr std::size_t frames_of_scheduler = 12;
  if (inferior_.cpu_runtime() == nullptr || std::ranges::count(inferior_.threads(), host) == 0 ||
      inferior_.registers(host).is_blocked())
    return false;
  const std::vector<MachineFrame> frames = inferior_.machine_frames(host, frames_of_scheduler);
  const MachineFrame& innermost = frames.front();
  // A recording has no place for a moment in the glue that is compiled into the program.
  const CpuRecording* recording = inferior_.cpu_recording();
  if (contains(symbol_of(innermost), "sonde_cpu") && recording != nullptr && recording->is_open())
    return true;
  if (!innermost.module || UserCode::glue_of(*innermost.module) != "the CPU device") return false;
  return inferior_.thread_ref(host).kernel ||
         std::ranges::any_of(frames, [](const MachineFrame& frame) {
           return symbol_of(frame) == "sonde_cpu_launch";
         });
}

// The host's stepper does the step. The device's part is only to keep that thread running.
StepParts CpuDevice::split_step(const StepRequest& request) {
  StepRequest step = request;
  // `step` goes on from the innermost frame, whichever is selected.
  step.frame = in_own_thread(inferior_, request.frame);
  if (request.kind == StepKind::into && step.frame.thread.thread != request.frame.thread.thread)
    step.frame = {request.frame.thread};
  step.frame.thread = inferior_.with_kernel(step.frame.thread);
  const std::vector<StackFrame>& frames = inferior_.stack(step.frame.thread).frames;
  if (step.frame.index >= frames.size()) throw Error(ErrorCode::usage, "there is no such frame");
  const bool in_kernel =
      step.frame.thread.kernel && frames[step.frame.index].shown.kind == FrameKind::device;
  return {step, in_kernel ? std::optional(step) : std::nullopt};
}

void CpuDevice::begin_step(const StepRequest& request) {
  const KernelThread& thread = request.frame.thread.kernel.value();
  CpuRuntime& runtime = *inferior_.cpu_runtime();
  step_.reset();
  if (request.kind != StepKind::instruction && request.kind != StepKind::instruction_over) {
    const Stack& stack = inferior_.stack(request.frame.thread);
    step_ = {thread, stack.frames.at(stack.first_shown()).shown};
  }
  runtime.follow(thread);
  make_way_for(thread, runtime.locate(thread).value().host);
}

// A step that ends in the middle of a line, as `finish` does, leaves the other lanes for the next.
bool CpuDevice::gather_warp(const StopInfo& stop) {
  const ThreadRef& thread = stop.stop.frame.thread;
  if (!step_ || step_->stop || thread.kernel != step_->thread || !inferior_.agent ||
      threads_in(step_->thread.launch.block) == 1)
    return false;
  CpuRuntime& runtime = *inferior_.cpu_runtime();
  const Address own = inferior_.registers(thread.thread).general.pc() - CpuRuntime::kernel_exit(0);
  if (!runtime.is_pad(own)) return false;
  const auto pads = pads_ahead(inferior_.stack(thread), own, step_->origin);
  if (pads.empty() || !park_running_thread(inferior_, thread.thread)) return false;
  runtime.await(pads, own);
  runtime.gather(step_->thread);
  step_->stop = stop;
  return true;
}

void CpuDevice::end_step() {
  step_.reset();
  if (CpuRuntime* runtime = inferior_.cpu_runtime()) {
    runtime->withdraw_order();
    runtime->stop_awaiting();
  }
}

}  // namespace sonde
