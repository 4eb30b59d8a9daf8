#include "ptx/threads.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <utility>

#include "engine/block.h"
#include "engine/handover.h"
#include "ptx/types.h"

namespace sonde_cpu::ptx {
namespace {

int running_thread() {
  return sonde_cpu_running != nullptr ? sonde_cpu_running->view().current : 0;
}

}  // namespace

ThreadState& state_of(int thread) {
  thread_local std::uint64_t owner = 0;
  thread_local std::map<int, ThreadState> states;
  if (sonde_cpu_running != nullptr) {
    const std::uint64_t run = sonde_cpu_running->runs();
    if (std::exchange(owner, run) != run) states.clear();
  }
  return states[thread];
}

ThreadState& own_state() {
  return state_of(running_thread());
}

void fail(cudaError_t error, const char* description, Place place) {
  Check check = error == cudaErrorMisalignedAddress ? Check::alignment : Check::mask;
  if (error == cudaErrorIllegalAddress) check = Check::bounds;
  if (sonde_cpu_running != nullptr) sonde_cpu_running->fault({error, description, place, check});
  std::fprintf(stderr, "%s:%ld: %s\n", place.file, place.line, description);
  std::abort();
}

}  // namespace sonde_cpu::ptx

using namespace sonde_cpu;
using namespace sonde_cpu::ptx;

Bits sonde_cpu_ptx_special(Special which) noexcept {
  const Bits lane = Bits{1} << running_thread() % 32;
  const Bits block = blockIdx.x + gridDim.x * (blockIdx.y + Bits{gridDim.y} * blockIdx.z);
  const abi::Launch launch =
      sonde_cpu_running != nullptr ? sonde_cpu_running->view().launch : abi::Launch{};
  switch (which) {
    case s_laneid:
      return running_thread() % 32;
    case s_warpid:
      return running_thread() / 32;
    case s_nwarpid:
      return limits::resident_threads / 32;
    case s_smid:
      return block % limits::multiprocessors();
    case s_nsmid:
      return limits::multiprocessors();
    case s_gridid:
      return launch.id;
    case s_lanemask_eq:
      return lane;
    case s_lanemask_lt:
      return lane - 1;
    case s_lanemask_le:
      return 2 * lane - 1;
    case s_lanemask_gt:
      return low_bits(-2 * lane, 32);
    case s_lanemask_ge:
      return low_bits(-lane, 32);
    case s_dynamic_smem_size:
      return launch.shared_bytes;
    case s_clock_hi:
    case s_globaltimer_hi:
      return sonde_cpu_clock() >> 32;
    default:
      return sonde_cpu_clock();
  }
}

void sonde_cpu_add_copy(const PendingCopy* copy) noexcept {
  // A GPU's copy takes so long to arrive that kernels start one over a tile which other warps are
  // still reading. So those run first.
  if (sonde_cpu_running != nullptr && own_state().copies.empty())
    make(sonde_cpu_running->yield_in_lockstep(nullptr));
  ThreadState& state = own_state();
  state.copies.push_back({*copy, state.open_group});
}

void sonde_cpu_commit_copies() noexcept {
  ++own_state().open_group;
}

const PendingCopy* sonde_cpu_take_copy(int kept) noexcept {
  ThreadState& state = own_state();
  if (state.copies.empty() || state.copies.front().group >= state.open_group - kept) return nullptr;
  state.taken = state.copies.front().data;
  state.copies.pop_front();
  return &state.taken;
}
