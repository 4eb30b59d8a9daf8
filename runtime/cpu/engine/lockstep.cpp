// Keeps a warp's lanes together at the shared-memory accesses of unoptimised code, as a GPU does.
//
// A lane is held before each access. Once no lane of its warp can run, the ones that are furthest
// behind in the code are released, so the lanes of a branch catch up before the others go on.
// Released lanes join the back of the block's queue, which keeps the warps level too. A lane is not
// held again for the reads that follow a read, up to the next write in the code.
#include <link.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "engine/block.h"
#include "engine/options.h"
#include "module_abi.h"

__thread sonde_cpu::Lockstep sonde_cpu_lockstep;

namespace sonde_cpu {
namespace {

// After this many yields, the lanes that run are taken to be waiting for one that is held.
constexpr int most_spins = 4 * limits::widest_warp;

// This host thread's copy of one module's thread-local data, which holds its __shared__ variables.
Lockstep::Range thread_local_data_around(const void* address) {
  Lockstep::Range range = {reinterpret_cast<std::uint64_t>(address), 0};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* data) {
        auto& found = *static_cast<Lockstep::Range*>(data);
        const auto start = reinterpret_cast<std::uint64_t>(module->dlpi_tls_data);
        for (const ElfW(Phdr) & segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type != PT_TLS || found.start - start >= segment.p_memsz) continue;
          found = {start, segment.p_memsz};
          return 1;
        }
        return 0;
      },
      &range);
  return range;
}

}  // namespace

// A seed asks for orders that a GPU is unlikely to give.
void Block::watch_shared_memory(const void* module_anchor) {
  if (options().seed != 0 || !grid_->kernel().is_checkable) return;
  if (std::exchange(module_anchor_, module_anchor) != module_anchor)
    sonde_cpu_lockstep.variables = thread_local_data_around(module_anchor);
  sonde_cpu_lockstep.dynamic = {reinterpret_cast<std::uint64_t>(sonde_cpu_dynamic_shared),
                                limits::resident_shared_bytes};
}

void Block::hold_at_shared_access(const Registers& registers, const void* vector_registers) {
  if (size_ == 1) return;
  leave_back_to_back();
  const int thread = view_.current;
  threads_[thread].wait = Wait::access;
  threads_[thread].registers = &registers;
  threads_[thread].was_held = true;
  states_[thread].state = State::waiting;
  states_[thread].vector_registers = reinterpret_cast<std::uint64_t>(vector_registers);
  sonde_cpu_running = nullptr;
  warps_[warp_of(thread)].held |= lane_bit(thread);
  settle_held(warp_of(thread));
  hand_over();
  threads_[thread].was_held = false;
  const std::uint32_t group = module_abi::group_of_access(registers.return_address);
  if (group != module_abi::write_group) sonde_cpu_lockstep.free_group = group;
}

Lanes Block::lanes_at_sites(int warp) const {
  Lanes lanes = 0;
  for_each_lane(at_sites_ > 0 ? warps_[warp].live : 0, [&](int lane) {
    if (state((warp << warp_shift_) + lane) == State::at_site) lanes |= Lanes{1} << lane;
  });
  return lanes;
}

// Of lanes that are held or at sites.
Lanes Block::furthest_behind(int warp, Lanes lanes) const {
  const Thread* const threads = &threads_[warp << warp_shift_];
  const std::uint64_t first = threads[std::countr_zero(lanes)].registers->return_address;
  bool are_level = true;
  for_each_lane(lanes, [&](int lane) {
    are_level = are_level && threads[lane].registers->return_address == first;
  });
  if (are_level) return lanes;
  return with_least_path(lanes, [&](int lane, std::vector<const char*>& path) {
    const Registers& registers = *threads[lane].registers;
    read_path(reinterpret_cast<const void*>(registers.rbp), threads[lane].stack, path);
    path.push_back(reinterpret_cast<const char*>(registers.return_address));
  });
}

// A lane at a breakpoint keeps its place in the order, so a breakpoint changes no result.
void Block::settle_held(int warp) {
  const Warp& lanes = warps_[warp];
  if (lanes.held == 0) return;
  const Lanes still = lanes.held | lanes_at_sites(warp);
  if ((still | lanes.waiting) == lanes.live)
    release_held(warp, furthest_behind(warp, still) & lanes.held);
}

void Block::release_held(int warp, Lanes lanes) {
  warps_[warp].held &= ~lanes;
  if (warps_[warp].held == 0) warps_[warp].spins = 0;
  for_each_lane(lanes, [&](int lane) { make_ready((warp << warp_shift_) + lane); });
}

// For the debugger, which keeps the warp's other lanes where they are.
bool Block::release_first_held(int warp) {
  if (warps_[warp].held == 0) return false;
  release_out_of_turn(warp, furthest_behind(warp, warps_[warp].held));
  return true;
}

void Block::count_spin(int warp) {
  if (warps_[warp].held != 0 && ++warps_[warp].spins > most_spins)
    release_held(warp, warps_[warp].held);
}

// A step of a held thread moves no other warp, and no lane whose breakpoint is yet to be shown.
void Block::catch_up_with_held(int warp) {
  const int first = warp << warp_shift_;
  Lanes behind = 0;
  Lanes still = warps_[warp].held;
  for_each_lane(warps_[warp].live, [&](int lane) {
    const State now = state(first + lane);
    if (now == State::ready || now == State::not_started) behind |= Lanes{1} << lane;
    if (now == State::at_site && threads_[first + lane].reported) still |= Lanes{1} << lane;
  });
  if (behind == 0) behind = furthest_behind(warp, still);
  if ((behind & warps_[warp].held) != 0)
    return release_out_of_turn(warp, behind & warps_[warp].held);
  for_each_lane(behind, [&](int lane) {
    if (signal_.number == 0 && !grid_->has_failed()) resume_out_of_turn(first + lane);
  });
}

}  // namespace sonde_cpu
