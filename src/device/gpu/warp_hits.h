#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "breakpoints/breakpoint_policy.h"
#include "device/gpu/gpu_breakpoints.h"
#include "device/gpu/gpu_device.h"

namespace sonde {

// The warps that have reached the user's breakpoints. cuda-gdb halts once for all that arrive
// together, and lets them all go at the next resume. So each is logged here at once, and the stops
// are shown one after another while the GPU stays halted.
class WarpHits {
 public:
  struct Hit {
    KernelThread thread;
    std::vector<BreakpointId> breakpoints;
  };
  struct Parts {
    GpuDevice& device;
    const GpuBreakpoints& breakpoints;
    BreakpointTable& table;
    BreakpointPolicy& policy;
    Notifier& notifier;
  };

  explicit WarpHits(const Parts& parts) : parts_(parts) {}

  // The warps of a halt at a breakpoint, with the one that gdb has named first.
  void add(const std::vector<ActiveWarp>& warps);
  // The next warp that stops, if it is still at its breakpoint.
  std::optional<Hit> take();
  // The same for that thread's warp alone. The thread is preferred to the other lanes.
  std::optional<Hit> take_for(const KernelThread& thread);
  // For one thread at a stop that has no site, such as a kernel's entry.
  bool stops(BreakpointId id, const KernelThread& thread);

  // From now on, a warp that is at a breakpoint has come to it anew.
  void note_resume() { seen_.clear(); }
  void note_step(const KernelThread& thread) { seen_.erase(key_of(thread)); }

 private:
  using Key = std::tuple<std::uint64_t, Coordinates, std::size_t>;
  struct Waiting {
    ActiveWarp warp;
    std::vector<BreakpointId> breakpoints;
    bool is_tested = false;  // gdb has found the condition true in each of these lanes
  };

  static Key key_of(const KernelThread& thread);
  BreakpointHit hit_of(const KernelThread& thread, bool is_tested);
  std::optional<Hit> judge(const Waiting& waiting, const std::optional<KernelThread>& preferred);
  [[nodiscard]] bool needs_evaluation(const Waiting& waiting) const;
  void limit_evaluations();

  Parts parts_;
  std::deque<Waiting> waiting_;
  std::optional<Hit> failed_;
  std::map<Key, Address> seen_;
  std::set<std::pair<BreakpointId, std::uint64_t>> caught_;  // with the launch
};

}  // namespace sonde
