// Reports barriers and warp masks that can't be met, or that not every thread comes to.
#include <cstring>
#include <string>
#include <utility>

#include "engine/block.h"
#include "engine/text.h"

namespace sonde_cpu {
namespace {

bool is_same(Place a, Place b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

}  // namespace

// Two that wait at different barriers, or -1.
std::pair<int, int> Block::threads_at_different_barriers(bool within_warp) const {
  int first = -1;
  for (int thread = 0; thread < size_; ++thread) {
    if (state(thread) != State::waiting) continue;
    if (first < 0 || (within_warp && warp_of(first) != warp_of(thread))) first = thread;
    if (!is_same(threads_[first].place, threads_[thread].place)) return {first, thread};
  }
  return {-1, -1};
}

// The language leaves both of these undefined, but hardware lets them pass.
void Block::warn_of_barrier(bool is_split) {
  const auto [first, second] = is_split ? threads_at_different_barriers(false) : std::pair(-1, -1);
  if (first >= 0) {
    warn({Check::barrier,
          format("whole warps at different barriers: %s, but %s", describe_wait(first).c_str(),
                 describe_wait(second).c_str()),
          threads_[first].place, threads_[second].place},
         first);
  }
  int waiter = -1;
  int absent = -1;
  for (int thread = size_ - 1; thread >= 0 && grid_->kernel().is_checkable; --thread) {
    if (state(thread) == State::waiting) waiter = thread;
    if (state(thread) == State::finished && !checker_->is_excused(thread)) absent = thread;
  }
  if (absent < 0) return;
  warn({Check::barrier,
        format("a skipped barrier: %s, but thread %s skipped it and ran to the kernel's end",
               describe_wait(waiter).c_str(), describe(threads_[absent].index).c_str()),
        threads_[waiter].place},
       waiter);
}

std::string Block::describe_wait(int thread) const {
  const Thread& waiter = threads_[thread];
  std::string what = "at the block's barrier";
  if (waiter.wait == Wait::range)
    what = format("at the barrier of a group of %d", waiter.range_count);
  if (waiter.wait == Wait::named) what = "at a numbered barrier";
  if (waiter.wait == Wait::grid) what = "at the grid's barrier";
  if (waiter.wait == Wait::warp) what = format("for the lanes of mask %#llx", waiter.request.mask);
  return format("thread %s waits %s at %s", describe(waiter.index).c_str(), what.c_str(),
                describe(waiter.place).c_str());
}

void Block::report_stuck() {
  // A warp's mask is the likelier mistake, so it is shown before a barrier.
  int shown = -1;
  for (int thread = 0; thread < size_; ++thread) {
    if (state(thread) != State::waiting) continue;
    if (shown < 0 || (threads_[thread].wait == Wait::warp && threads_[shown].wait != Wait::warp))
      shown = thread;
  }
  const Thread& waiter = threads_[shown];
  const bool is_mask = waiter.wait == Wait::warp;
  std::string reason = waiter.wait == Wait::named ? "too few warps come to it"
                                                  : "another block has finished without it";
  for (int thread = 0; thread < size_; ++thread) {
    const Thread& other = threads_[thread];
    if (state(thread) != State::waiting) continue;
    if (is_mask &&
        (warp_of(thread) != warp_of(shown) || (waiter.request.mask & lane_bit(thread)) == 0))
      continue;
    if (other.wait == waiter.wait && is_same(other.place, waiter.place) &&
        (!is_mask || other.request.mask == waiter.request.mask))
      continue;
    reason = describe_wait(thread);
    break;
  }
  report({cudaErrorLaunchFailure,
          format("%s that can't be met: %s, but %s", is_mask ? "a warp mask" : "a barrier",
                 describe_wait(shown).c_str(), reason.c_str()),
          waiter.place, is_mask ? Check::mask : Check::barrier},
         shown);
}

}  // namespace sonde_cpu
