#include "control/reverse/traveller.h"

#include <algorithm>

#include "base/error.h"
#include "inferior/line_pads.h"
#include "target/arch/arch.h"

namespace sonde {
namespace {

using sonde_cpu::abi::RecordingState;

[[noreturn]] void refuse_to_go_back(const std::string& cause, const std::string& remedy = {}) {
  throw Error(ErrorCode::unsupported, "can't go back: " + cause, remedy);
}

void check_is_within_cap(const CpuRecording& recording) {
  if (recording.has_way_back()) return;
  refuse_to_go_back(
      "this block has written more than the history keeps, or has called the CUDA runtime.",
      "--history MIB raises the cap.");
}

void check_last_launch(ProgramImage& image, const StopInfo& stop, const ThreadRef& thread) {
  Inferior& inferior = image.inferior;
  CpuRecording* recording = inferior.cpu_recording();
  const std::vector<Launch> launches = image.devices.of({}).launches();
  if (recording == nullptr || launches.empty() ||
      recording->state().state != RecordingState::ended ||
      recording->state().launch.id != launches.back().id ||
      static_cast<ThreadId>(recording->state().launch.launcher) != thread.thread) {
    refuse_to_go_back("this is host code, and only kernels on the CPU device run backwards.");
  }
  // A paused thread may hold any lock.
  if (stop.stop.frame.thread.thread != thread.thread || stop.is_fatal() ||
      stop.stop.reason == StopReason::pause || stop.stop.reason == StopReason::hang) {
    refuse_to_go_back("the last launch can be entered only from a breakpoint or a step.");
  }
  const CpuRecording::State state = recording->state();
  if (recording->has_way_back()) {
    image.watchpoints.set_enabled(false);
    image.runner.run_code(thread.thread, state.rehearse_entry, state.rehearse_trap,
                          inferior.spare_stack(thread.thread));
    image.watchpoints.set_enabled(true);
  }
  if (!recording->has_way_back() || recording->state().is_repeatable == 0) {
    refuse_to_go_back("the last launch can't be replayed, since its memory has changed or gone.",
                      "Break in the kernel, or on the line just after its launch.");
  }
}

}  // namespace

bool Traveller::is_in_past(ProgramImage& image) {
  const CpuRecording* recording = image.inferior.cpu_recording();
  if (recording == nullptr || !recording->is_open()) return false;
  const CpuRecording::State state = recording->state();
  return state.now_is_valid != 0 && state.has_arrived != 0 && state.now < state.end;
}

void Traveller::check_way_back(ProgramImage& image, const StopInfo& stop, const ThreadRef& thread) {
  Inferior& inferior = image.inferior;
  if (!image.devices.of(thread).runs_on_host())
    refuse_to_go_back("this kernel is on a GPU.", "Run it with --device cpu.");
  if (!inferior.backend->can_resume() || !inferior.agent)
    refuse_to_go_back("Sonde has no control of this program.");
  const std::optional<KernelThread> kernel = inferior.with_kernel(thread).kernel;
  if (!kernel) return check_last_launch(image, stop, thread);
  const CpuRecording* recording = inferior.cpu_recording();
  if (recording == nullptr || !recording->is_open() ||
      recording->state().launch.id != kernel->launch.id) {
    refuse_to_go_back("this launch was not recorded.",
                      "Build its kernel with -g -G, start it under Sonde without --history 0, and "
                      "let no other thread launch at the same time.");
  }
  check_is_within_cap(*recording);
}

Traveller::Traveller(ProgramImage& image)
    : image_(image),
      runtime_(*image.inferior.cpu_runtime()),
      recording_(*runtime_.recording()),
      state_(recording_.state()) {
  Inferior& inferior = image.inferior;
  image.watchpoints.set_enabled(false);
  inferior.backend->release_values();
  if (state_.state == RecordingState::ended) {
    const auto host = static_cast<ThreadId>(state_.launch.launcher);
    Registers registers = inferior.registers(host).general;
    registers.set(arch::sp_register, registers.sp() - arch::red_zone);
    inferior.backend->jump(host, state_.reenter_entry,
                           arch::push_return_address(inferior.memory, registers), -1);
    move({});
  } else {
    leave_launch();
  }
  origin_ = state_.now;
}

Traveller::~Traveller() {
  try {
    image_.watchpoints.set_enabled(true);
  } catch (const Error&) {
    // The program or its tracer has gone, which the move that failed has reported.
  }
}

// A thread that is in the runtime or in libc may hold a lock, so it goes on to its next line.
void Traveller::leave_launch() {
  Inferior& inferior = image_.inferior;
  std::vector<Address> pads;
  for (const CpuRuntime::KernelThreadState& each : runtime_.resident_threads()) {
    if (each.state != CpuRuntime::ThreadState::running || state_.now_is_valid != 0 ||
        inferior.crashes.contains(each.host) || park_running_thread(inferior, each.host))
      continue;
    const Stack& stack = inferior.stack({inferior.id, each.host, each.thread});
    const MachineFrame& frame = stack.machine[stack.frames[stack.first_of_users()].machine];
    DebugInfo* info = frame.module ? frame.module->debug_info() : nullptr;
    if (info == nullptr) continue;
    const Address here = frame.module->in_file(frame.registers.code_address());
    for (const Address pad : frame.module->loaded(info->statements_around(here))) {
      if (runtime_.arm(*frame.module, pad)) pads.push_back(pad);
    }
  }
  move({});
  for (const Address pad : pads) runtime_.disarm(pad);
}

void Traveller::move(const sonde_cpu::abi::TravelRequest& request) {
  Inferior& inferior = image_.inferior;
  recording_.set_request(request);
  runtime_.order_travel();
  inferior.crashes.clear();
  inferior.forget_stop();
  const auto is_answer = [&](const agent::Request& each) {
    if (each.event != agent::Event::device) return false;
    const CpuRuntime::EventKind kind = runtime_.read_event(each.address).kind;
    return kind == CpuRuntime::EventKind::found || kind == CpuRuntime::EventKind::arrived;
  };
  const auto launcher = static_cast<ThreadId>(state_.launch.launcher);
  image_.runner.run_until(is_answer,
                          state_.uses_helpers == 0 ? std::optional(launcher) : std::nullopt);
  state_ = recording_.state();
}

std::vector<sonde_cpu::abi::Finding> Traveller::search(
    const sonde_cpu::abi::TravelRequest& request) {
  move(request);
  return state_.has_diverged != 0 ? std::vector<sonde_cpu::abi::Finding>() : recording_.findings();
}

void Traveller::arrive(Position position) {
  if (state_.now_is_valid == 0 || state_.has_arrived == 0 || state_.now != position)
    move({.errand = sonde_cpu::abi::Errand::arrive, .position = position});
}

sonde_cpu::abi::ThreadIndex Traveller::index_of(const KernelThread& thread) {
  return {static_cast<std::uint32_t>(number_in_block(thread.block, thread.launch.grid)),
          static_cast<std::uint32_t>(number_in_block(thread.thread, thread.launch.block))};
}

ThreadRef Traveller::thread_at(sonde_cpu::abi::ThreadIndex index) const {
  const auto is_live = [](const CpuRuntime::KernelThreadState& each) {
    return each.state != CpuRuntime::ThreadState::not_started &&
           each.state != CpuRuntime::ThreadState::finished;
  };
  std::optional<CpuRuntime::KernelThreadState> place =
      runtime_.locate(runtime_.thread_in(state_.launch, index));
  if (!place || !is_live(*place)) {
    const std::vector<CpuRuntime::KernelThreadState> all = runtime_.resident_threads();
    const auto other = std::ranges::find_if(all, is_live);
    if (other == all.end())
      return {image_.inferior.id, static_cast<ThreadId>(state_.launch.launcher)};
    place = *other;
  }
  return {image_.inferior.id, place->host, place->thread};
}

}  // namespace sonde
