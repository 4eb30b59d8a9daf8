// Where a GPU's halts and steps meet the host's.
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "control/process.h"
#include "device/cuda/sanitizer.h"
#include "target/names.h"

namespace sonde {
namespace {

constexpr int gpu_fault_status = 134;

}  // namespace

GpuControl* Process::gpu() {
  return inferior_.tracer ? gpu_.get() : nullptr;
}

bool Process::is_stopped_on_gpu() const {
  return stopped_ && is_on_gpu(stopped_->stop.frame.thread);
}

std::optional<StopInfo> Process::examine_gpu(const gdb::Halt& halt) {
  std::optional<StopInfo> info = gpu_->examine(halt.thread != 0 ? halt.thread : inferior_.id);
  if (info && info->stop.reason == StopReason::fault) {
    doom_ = gpu_fault_status;
    ends_when_resumed_ = true;
  }
  return info;
}

// While the host waits in the launch, it is stepped too: a step that runs off the kernel's end then
// stops on the line that launched it.
void Process::step_on_gpu(const FrameRef& from, StepKind kind, int line) {
  if (doom_) {
    resume();
    return;
  }
  const KernelThread& thread = from.thread.kernel.value();
  const std::size_t own = gpu_->threads().own_frames(thread).size();
  const ThreadRef launcher{inferior_.id, gpu_->launches().origin_of(thread.launch).waiting};
  const bool in_kernel = from.index < own || kind == StepKind::into;
  const bool leaves_kernel = !in_kernel || (kind == StepKind::out && from.index + 1 == own);
  if (leaves_kernel && launcher.thread == 0) {
    throw Error(ErrorCode::wrong_state, "the host has gone on since this kernel was launched",
                "Use `continue`, or run with --serialize to keep the host in the launch.");
  }
  if (!in_kernel) {
    step({launcher, from.index - own}, kind, line);
    return;
  }
  if (launcher.thread != 0) {
    const std::vector<StackFrame>& frames = inferior_.stack(launcher).frames;
    const auto users = std::ranges::find_if(frames, &StackFrame::is_users);
    if (users != frames.end()) {
      begin_step({launcher, static_cast<std::size_t>(users - frames.begin())},
                 StepKind::instruction, 0);
    }
  }
  try {
    if (!leaves_kernel) gpu_->begin_step(from, kind, line);
  } catch (const Error&) {
    end_step();
    throw;
  }
  leave_stop();
  proceed();
}

void Process::name_launch(Stop& stop) {
  if (gpu() == nullptr || stop.frame.thread.kernel) return;
  const std::string kernel = gpu_->launches().under_way(stop.frame.thread.thread);
  if (kernel.empty()) return;
  stop.description += (stop.description.empty() ? "launching " : ", launching ") + kernel;
}

// Under compute-sanitizer each launch waits for its kernel, so the thread is still on its line.
void Process::stop_for_sanitizer(AgentCall& call, const launches::LaunchEvent& launch_event) {
  std::string description = context_.sanitizer->await_fault();
  if (description.empty()) {
    const std::string kernel =
        launch_event.name != 0 ? function_name(inferior_.memory.read_c_string(launch_event.name))
                               : "a kernel";
    description =
        fmt::format("{} failed with CUDA error {}, and compute-sanitizer has not said why", kernel,
                    launch_event.failure);
  }
  expected_[call.request.thread].info =
      StopInfo{.stop = {StopReason::fault, {{inferior_.id, call.request.thread}}, description}};
  stop_at_marker(call);
}

void Process::serve_launch(AgentCall& call) {
  if (context_.sanitizer) {
    return stop_for_sanitizer(call,
                              inferior_.memory.read<launches::LaunchEvent>(call.request.address));
  }
  // A forked child is not traced until something needs it, and a GPU does.
  if (!inferior_.tracer && context_.vendor != Vendor::none) while_halted([] {});
  if (gpu() != nullptr) {
    const std::string kernel = gpu_->launches().take_launch_event(call.request.address);
    if (gpu_->needs_entry_of(kernel)) while_halted([&] { gpu_->expect(kernel); });
  }
  call.answer();
}

}  // namespace sonde
