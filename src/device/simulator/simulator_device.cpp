#include "device/simulator/simulator_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <tuple>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

namespace simulated = sonde_cpu::simulator_abi;

Coordinates coordinates_of(const simulated::Dim3& index) {
  return {index[0], index[1], index[2]};
}

bool has_stack(const simulated::Thread& thread) {
  return thread.state == simulated::State::running || thread.state == simulated::State::waiting;
}

const char* state_name(simulated::State state) {
  constexpr std::array names = {"not started", "stopped", "waiting", "finished"};
  return names.at(static_cast<std::size_t>(state) % names.size());
}

}  // namespace

SimulatorDevice::Snapshot SimulatorDevice::read() {
  const CpuRuntime* runtime = inferior_.cpu_runtime();
  const auto start =
      runtime != nullptr ? runtime->runtime()->exported(simulated::symbol) : std::nullopt;
  const auto launch = start ? inferior_.memory.try_read<simulated::Launch>(*start) : std::nullopt;
  if (!start || !launch || launch->id == 0) return {};
  Snapshot snapshot = {
      .launch = {.id = launch->id,
                 .kernel = {launch->kernel.begin(), std::ranges::find(launch->kernel, '\0')},
                 .device = std::string(name()),
                 .grid = coordinates_of(launch->grid),
                 .block = coordinates_of(launch->block)},
      .launcher = static_cast<ThreadId>(launch->launcher)};
  if (launch->thread_count == 0) return snapshot;
  const auto threads = inferior_.memory.read<simulated::Simulation>(*start).threads;
  snapshot.threads.assign(
      threads.begin(),
      threads.begin() + std::min<std::size_t>(launch->thread_count, threads.size()));
  return snapshot;
}

std::vector<Launch> SimulatorDevice::launches() {
  const Launch latest = read().launch;
  return latest.id != 0 ? std::vector{latest} : std::vector<Launch>{};
}

// A host thread that only runs a kernel thread ends at the kernel: what started it is left out.
std::vector<Frame> SimulatorDevice::own_frames(ThreadId host, ThreadId launcher) {
  std::vector<Frame> frames = inferior_.stack({inferior_.id, host}).plain_frames();
  const auto outermost = std::ranges::find_if(
      frames.rbegin(), frames.rend(),
      [](const Frame& frame) { return contains(frame.file, "/sonde_kernels/simulators.py"); });
  if (host != launcher && outermost != frames.rend()) frames.erase(outermost.base(), frames.end());
  return frames;
}

std::vector<Frame> SimulatorDevice::stack(const ThreadRef& thread) {
  const ThreadId launcher = read().launcher;
  std::vector<Frame> frames = own_frames(thread.thread, launcher);
  if (thread.thread == launcher) return frames;
  // Above the simulator's frames, the launcher waits in `threading` or runs another program.
  std::vector<Frame> callers = own_frames(launcher, launcher);
  const auto outermost = std::ranges::find_if(
      callers.rbegin(), callers.rend(),
      [](const Frame& frame) { return contains(frame.file, "/site-packages/sonde_kernels/"); });
  for (auto frame = outermost; frame != callers.rend(); ++frame) {
    if (!frame->hidden()) frame->glue = "the CPU device";
  }
  std::ranges::move(callers, std::back_inserter(frames));
  return frames;
}

std::optional<FrameRef> SimulatorDevice::on_host(const FrameRef& frame) {
  const ThreadId launcher = read().launcher;
  const std::size_t own = own_frames(frame.thread.thread, launcher).size();
  if (frame.index < own) return FrameRef{{inferior_.id, frame.thread.thread}, frame.index};
  return FrameRef{{inferior_.id, launcher}, frame.index - own};
}

std::vector<RunningKernel> SimulatorDevice::kernels() {
  const Snapshot snapshot = read();
  if (snapshot.threads.empty()) return {};
  std::vector<KernelThreadRange> ranges;
  for (const simulated::Thread& each : snapshot.threads) {
    const Coordinates thread = coordinates_of(each.thread);
    KernelThreadRange range{coordinates_of(each.block), thread, thread, 1, state_name(each.state)};
    if (has_stack(each)) {
      const Stack& stack = inferior_.stack({inferior_.id, static_cast<ThreadId>(each.host)});
      const Frame& frame = stack.frames[stack.first_shown()].shown;
      std::tie(range.file, range.line) = std::tie(frame.file, frame.line);
    }
    const auto key = [](const KernelThreadRange& one) {
      return std::tie(one.block, one.state, one.line, one.file);
    };
    if (ranges.empty() || key(ranges.back()) != key(range)) {
      ranges.push_back(range);
    } else {
      ranges.back().last = thread;
      ++ranges.back().count;
    }
  }
  return {{snapshot.launch, ranges}};
}

// The running thread is asked to run one that has not started, as far as its own line.
ThreadRef SimulatorDevice::focus(const ThreadRef& from, Coordinates block, Coordinates thread) {
  const KernelThread wanted{from.kernel.value().launch, block, thread};
  check_within_launch(wanted);
  const auto host_of_wanted = [&]() -> ThreadId {
    for (const simulated::Thread& each : read().threads) {
      if (has_stack(each) && coordinates_of(each.block) == block &&
          coordinates_of(each.thread) == thread)
        return static_cast<ThreadId>(each.host);
    }
    return 0;
  };
  std::optional<std::string> why;
  const Snapshot before = read();
  const auto running =
      std::ranges::find(before.threads, simulated::State::running, &simulated::Thread::state);
  if (host_of_wanted() == 0 && running != before.threads.end()) {
    why = queries_.ask({{inferior_.id, static_cast<ThreadId>(running->host)}},
                       agent::Job::Kind::evaluate,
                       fmt::format("__import__('sonde_kernels').simulators.gather({}, {})",
                                   to_string(block), to_string(thread)));
  }
  if (const ThreadId host = host_of_wanted()) return {inferior_.id, host, wanted};
  throw Error(
      ErrorCode::wrong_state,
      fmt::format("block {} thread {} {}", to_string(block), to_string(thread),
                  why == "True" ? "has finished" : "is not live, and can't be run from here"),
      "`kernels` lists the live threads; a breakpoint's condition can pick out any thread.");
}

void SimulatorDevice::annotate(Stop& stop) {
  ThreadRef& stopped = stop.frame.thread;
  if (stopped.kernel) return;
  const Snapshot snapshot = read();
  for (const simulated::Thread& each : snapshot.threads) {
    if (has_stack(each) && static_cast<ThreadId>(each.host) == stopped.thread)
      stopped.kernel = {snapshot.launch, coordinates_of(each.block), coordinates_of(each.thread)};
  }
}

StepParts SimulatorDevice::split_step(const StepRequest& request) {
  StepRequest step = request;
  step.frame = on_host(request.frame).value();
  return {step, std::nullopt};
}

}  // namespace sonde
