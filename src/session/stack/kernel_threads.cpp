#include "session/stack/kernel_threads.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/error.h"

namespace sonde {
namespace {

using State = CpuDevice::ThreadState;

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

bool is_live(const std::optional<CpuDevice::Whereabouts>& place) {
  return place && place->state != State::not_started && place->state != State::finished;
}

// The pad of the statement that the thread's innermost frame of the user's is in.
std::optional<std::pair<ModulePtr, Address>> current_pad(Debuggee& debuggee,
                                                         const ThreadRef& thread) {
  const Stack& stack = debuggee.stack(thread);
  const MachineFrame& frame = stack.machine[stack.frames[stack.first_shown()].machine];
  DebugInfo* info = frame.module ? frame.module->debug_info() : nullptr;
  if (info == nullptr) return std::nullopt;
  const Address address = frame.registers.code_address();
  // At a stop, the pc is just past a pad.
  const Address stopped_at = frame.registers.pc() - CpuDevice::kernel_exit(0);
  if (debuggee.device()->is_pad(stopped_at)) return std::pair(frame.module, stopped_at);
  const std::vector<Address> statements =
      frame.module->loaded(info->statements_around(frame.module->in_file(address)));
  const auto after = std::ranges::upper_bound(statements, address);
  if (after == statements.begin()) return std::nullopt;
  return std::pair(frame.module, *(after - 1));
}

}  // namespace

std::vector<RunningKernel> running_kernels(Debuggee& debuggee) {
  std::vector<RunningKernel> kernels;
  if (debuggee.device() == nullptr) return kernels;
  for (const CpuDevice::Whereabouts& place : debuggee.device()->resident_threads()) {
    const KernelThread& thread = place.thread;
    if (kernels.empty() || kernels.back().launch.id != thread.launch.id)
      kernels.push_back({thread.launch});
    KernelThreadRange range{thread.block, thread.thread, thread.thread, 1, name_of(place.state)};
    if (is_live(place)) {
      const Stack& stack = debuggee.stack({debuggee.id, place.host, thread});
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

void make_way_for(Debuggee& debuggee, const KernelThread& wanted, ThreadId host) {
  const std::optional<KernelThread> running = debuggee.device()->running_on(host);
  if (!running || running == wanted) return;
  // One that is in the runtime or in libc may hold a lock. It yields by itself before long.
  const MachineFrame innermost = debuggee.machine_frames(host, 1).front();
  if (!innermost.module || !UserCode::glue_of(*innermost.module).empty()) return;
  const Address slot = innermost.registers.sp() - 8;
  debuggee.memory.write(slot, innermost.registers.pc());
  debuggee.tracer->jump(host, debuggee.device()->yield_entry(), slot, -1);
}

ThreadRef focus_kernel_thread(Debuggee& debuggee, Excursions& excursions, const ThreadRef& from,
                              Coordinates block, Coordinates thread) {
  const ThreadRef origin = debuggee.with_kernel(from);
  CpuDevice* device = debuggee.device();
  if (!origin.kernel || device == nullptr) {
    throw Error(ErrorCode::wrong_state, "the program is not stopped in a kernel",
                "Break in one, or use `catch launch`.");
  }
  const KernelThread wanted{origin.kernel->launch, block, thread};
  check_within_launch(wanted);
  std::optional<CpuDevice::Whereabouts> place = device->locate(wanted);
  const bool may_start = !place || place->state == State::not_started;
  const auto pad = may_start && debuggee.crashes.empty() && debuggee.agent
                       ? current_pad(debuggee, origin)
                       : std::nullopt;
  if (pad && device->arm(*pad->first, pad->second)) {
    for (const CpuDevice::Whereabouts& each : device->resident_threads()) {
      if (each.state == State::running) make_way_for(debuggee, wanted, each.host);
    }
    device->gather(wanted);
    excursions.run_to_marker();
    device->disarm(pad->second);
    place = device->locate(wanted);
  }
  if (is_live(place)) return {debuggee.id, place->host, wanted};
  const bool finished = pad || !may_start;
  throw Error(
      ErrorCode::wrong_state,
      fmt::format("block {} thread {} {}", to_string(block), to_string(thread),
                  finished ? "has finished" : "has not started, and can't be from here"),
      "`kernels` lists the live threads; a breakpoint's condition can pick out any thread.");
}

}  // namespace sonde
