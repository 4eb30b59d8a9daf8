#include "device/cpu/cpu_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "target/arch/arch.h"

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

}  // namespace

std::vector<RunningKernel> running_kernels(Inferior& inferior) {
  std::vector<RunningKernel> kernels;
  if (inferior.cpu_runtime() == nullptr) return kernels;
  for (const CpuRuntime::KernelThreadState& place : inferior.cpu_runtime()->resident_threads()) {
    const KernelThread& thread = place.thread;
    if (kernels.empty() || kernels.back().launch.id != thread.launch.id)
      kernels.push_back({thread.launch});
    KernelThreadRange range{thread.block, thread.thread, thread.thread, 1, name_of(place.state)};
    if (is_live(place)) {
      const Stack& stack = inferior.stack({inferior.id, place.host, thread});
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

void make_way_for(Inferior& inferior, const KernelThread& wanted, ThreadId host) {
  const std::optional<KernelThread> running = inferior.cpu_runtime()->running_on(host);
  if (!running || running == wanted) return;
  // One that is in the runtime or in libc may hold a lock. It yields by itself before long.
  const MachineFrame innermost = inferior.machine_frames(host, 1).front();
  if (!innermost.module || !UserCode::glue_of(*innermost.module).empty()) return;
  const Address slot = arch::push_return_address(inferior.memory, innermost.registers);
  inferior.tracer->jump(host, inferior.cpu_runtime()->yield_entry(), slot, -1);
}

ThreadRef focus_kernel_thread(Inferior& inferior, Excursions& excursions, const ThreadRef& from,
                              Coordinates block, Coordinates thread) {
  const ThreadRef origin = inferior.with_kernel(from);
  CpuRuntime* device = inferior.cpu_runtime();
  if (!origin.kernel || device == nullptr) {
    throw Error(ErrorCode::wrong_state, "the program is not stopped in a kernel",
                "Break in one, or use `catch launch`.");
  }
  const KernelThread wanted{origin.kernel->launch, block, thread};
  check_within_launch(wanted);
  std::optional<CpuRuntime::KernelThreadState> place = device->locate(wanted);
  const bool may_start = !place || place->state == State::not_started;
  const auto pad = may_start && inferior.crashes.empty() && inferior.agent
                       ? current_pad(inferior, origin)
                       : std::nullopt;
  if (pad && device->arm(*pad->first, pad->second)) {
    for (const CpuRuntime::KernelThreadState& each : device->resident_threads()) {
      if (each.state == State::running) make_way_for(inferior, wanted, each.host);
    }
    device->gather(wanted);
    excursions.run_to_marker();
    device->disarm(pad->second);
    place = device->locate(wanted);
  }
  if (is_live(place)) return {inferior.id, place->host, wanted};
  const bool finished = pad || !may_start;
  throw Error(
      ErrorCode::wrong_state,
      fmt::format("block {} thread {} {}", to_string(block), to_string(thread),
                  finished ? "has finished" : "has not started, and can't be from here"),
      "`kernels` lists the live threads; a breakpoint's condition can pick out any thread.");
}

}  // namespace sonde
