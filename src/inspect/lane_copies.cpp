#include "inspect/lane_copies.h"

#include <algorithm>

namespace sonde {
namespace {

using State = CpuRuntime::KernelThreadState;

bool is_live(const State& thread) {
  return thread.parked || thread.state == CpuRuntime::ThreadState::running;
}

std::vector<MachineFrame> frames_of(Inferior& inferior, const State& thread) {
  return unwind(inferior.memory, inferior.modules(),
                thread.parked ? *thread.parked : inferior.registers(thread.host).general);
}

}  // namespace

std::vector<Address> lane_copies(Inferior& inferior, Address local) {
  if (inferior.cpu_runtime() == nullptr) return {};
  std::vector<State> threads = inferior.cpu_runtime()->resident_threads();
  std::erase_if(threads, [](const State& thread) { return !is_live(thread); });
  // A stack pointer above the variable gives a distance that has wrapped round.
  const auto owner = std::ranges::min_element(threads, {}, [&](const State& thread) {
    return local - (thread.parked ? *thread.parked : inferior.registers(thread.host).general).sp();
  });
  if (owner == threads.end()) return {};
  const std::vector<MachineFrame> own = frames_of(inferior, *owner);
  const auto home =
      std::ranges::find_if(own, [&](const MachineFrame& frame) { return frame.cfa > local; });
  if (home == own.end() || local < home->registers.sp()) return {};

  const Launch& launch = owner->thread.launch;
  const auto warp_of = [&](const State& thread) {
    return number_in_block(thread.thread.thread, launch.block) / launch.warp_size;
  };
  std::vector<Address> copies;
  for (const State& lane : threads) {
    if (lane.host != owner->host || warp_of(lane) != warp_of(*owner)) continue;
    const std::vector<MachineFrame> frames = frames_of(inferior, lane);
    const auto same = std::ranges::find(frames, symbol_of(*home), symbol_of);
    if (same != frames.end()) copies.push_back(same->cfa - (home->cfa - local));
  }
  return copies;
}

}  // namespace sonde
