#include "frontends/dap/warps.h"

#include <fmt/format.h>

#include <set>

namespace sonde::dap {

std::string name_of(const KernelThread& thread) {
  return fmt::format("{} block {} thread {}", thread.launch.kernel, to_string(thread.block),
                     to_string(thread.thread));
}

std::size_t warp_of(const KernelThread& thread) {
  return number_in_block(thread.thread, thread.launch.block) / thread.launch.warp_size;
}

std::vector<KernelThread> other_stopped_warps(const std::vector<RunningKernel>& kernels,
                                              const KernelThread& focus, std::size_t limit) {
  const Coordinates& size = focus.launch.block;
  std::set<std::pair<Coordinates, std::size_t>> seen = {{focus.block, warp_of(focus)}};
  std::vector<KernelThread> warps;
  for (const RunningKernel& kernel : kernels) {
    if (kernel.launch.id != focus.launch.id) continue;
    for (const KernelThreadRange& range : kernel.threads) {
      if (range.state != "stopped" && range.state != "waiting") continue;
      for (auto number = number_in_block(range.first, size);
           number <= number_in_block(range.last, size); ++number) {
        if (warps.size() == limit) return warps;
        if (seen.emplace(range.block, number / focus.launch.warp_size).second) {
          warps.push_back({focus.launch, range.block, thread_numbered(number, size)});
        }
      }
    }
  }
  return warps;
}

}  // namespace sonde::dap
