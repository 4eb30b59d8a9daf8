// Keeps a warp's lanes together at the shared-memory accesses of unoptimised code, as a GPU does.
//
// A lane is held before each access. Once no lane of its warp can run, the ones that are furthest
// behind in the code are released, so the lanes of a branch catch up before the others go on.
// Released lanes join the back of the block's queue, which keeps the warps level too. A lane is not
// held again for the reads that follow a read, up to the next write in the code.
#include <link.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

#include "engine/block.h"
#include "engine/handover.h"
#include "engine/options.h"
#include "module_abi.h"

__thread sonde_cpu::Lockstep sonde_cpu_lockstep;

namespace sonde_cpu {
namespace {

// context.S has these offsets.
static_assert(offsetof(Lockstep, variables) == 24 && offsetof(Lockstep, dynamic) == 40);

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
  const Lockstep::Range variables = sonde_cpu_lockstep.variables;
  const Lockstep::Range dynamic = sonde_cpu_lockstep.dynamic = {
      reinterpret_cast<std::uint64_t>(sonde_cpu_dynamic_shared), limits::resident_shared_bytes};
  module_abi::LockstepFilter& filter = sonde_cpu_lockstep.filter;
  filter = {variables.start, variables.start + variables.size, 0};
  if (view_.launch.shared_bytes == 0) return;
  filter.low = std::min(filter.low, dynamic.start);
  filter.high = std::max(filter.high, dynamic.start + dynamic.size);
}

[[gnu::always_inline]] inline Switch Block::hold_at_shared_access(const HeldRegisters& registers,
                                                                  const void* vector_registers) {
  const std::uint64_t pc = registers.return_address;
  const int thread = view_.current;
  abi::KernelThread& shown = states_[thread];
  if ((recording_ != nullptr && !passes_to_scheduler(pc, registers.rbp, vector_registers)) ||
      size_ == 1)
    return {&shown.context, &shown.context};
  if (may_use_ring_) {
    if (const std::optional<Switch> next = hold_in_ring(pc, vector_registers)) return *next;
  }
  open_books();
  note_held(thread, pc, registers.rbp);
  shown.state = State::waiting;
  shown.vector_registers = reinterpret_cast<std::uint64_t>(vector_registers);
  sonde_cpu_running = nullptr;
  const Warp& warp = warps_[warp_of(thread)];
  if ((warp.held | warp.waiting) == warp.live || at_sites_ > 0) settle_held(warp_of(thread));
  return next_switch();
}

extern "C" Switch sonde_cpu_hold(const HeldRegisters* registers, const void* vector_registers) {
  return sonde_cpu_running->hold_at_shared_access(*registers, vector_registers);
}

Lanes Block::lanes_at_sites(int warp) const {
  Lanes lanes = 0;
  for_each_lane(at_sites_ > 0 ? warps_[warp].live : 0, [&](int lane) {
    if (state((warp << warp_shift_) + lane) == State::at_site) lanes |= Lanes{1} << lane;
  });
  return lanes;
}

// Of lanes that are held or parked.
Lanes Block::furthest_behind(int warp, Lanes lanes) const {
  const Thread* const threads = &threads_[warp << warp_shift_];
  const std::uint64_t first = threads[std::countr_zero(lanes)].pc;
  bool are_level = true;
  for_each_lane(lanes, [&](int lane) { are_level = are_level && threads[lane].pc == first; });
  if (are_level) return lanes;
  return with_least_path(lanes, [&](int lane, std::vector<const char*>& path) {
    read_path(reinterpret_cast<const void*>(threads[lane].frame),
              stack_of_[(warp << warp_shift_) + lane], path);
    path.push_back(reinterpret_cast<const char*>(threads[lane].pc));
  });
}

// A lane at a breakpoint keeps its place in the order. Lanes that a step has left at a line go on
// first: at the end of a loop, they are behind a lane that has gone round, though later in the
// code.
void Block::settle_held(int warp) {
  const Warp& lanes = warps_[warp];
  if (lanes.held == 0) return;
  Lanes still = lanes.held;
  for_each_lane(lanes_at_sites(warp), [&](int lane) {
    if (!threads_[(warp << warp_shift_) + lane].was_stepped) still |= Lanes{1} << lane;
  });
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

// Lanes that wait beyond the leader's branch stay there.
bool Block::release_held_behind(int leader) {
  const int warp = warp_of(leader);
  const Lanes held = warps_[warp].held;
  const Lanes behind = held != 0 ? furthest_behind(warp, held | lane_bit(leader)) & held : 0;
  if (behind != 0) release_out_of_turn(warp, behind);
  return behind != 0;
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
    if (now == State::ready || now == State::not_started || threads_[first + lane].was_level)
      behind |= Lanes{1} << lane;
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
