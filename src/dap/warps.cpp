#include "dap/warps.h"

#include <fmt/format.h>

#include <set>

namespace sonde::dap {
namespace {

std::uint32_t rank_of(const Coordinates& at, const Coordinates& size) {
  return at[0] + size[0] * (at[1] + size[1] * at[2]);
}

Coordinates at_rank(std::uint32_t rank, const Coordinates& size) {
  return {rank % size[0], rank / size[0] % size[1], rank / size[0] / size[1]};
}

}  // namespace

std::string name_of(const KernelThread& thread) {
  return fmt::format("{} block ({}) thread ({})", thread.launch.kernel,
                     fmt::join(thread.block, ","), fmt::join(thread.thread, ","));
}

std::size_t warp_of(const KernelThread& thread) {
  return rank_of(thread.thread, thread.launch.block) / thread.launch.warp_size;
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
      for (auto rank = rank_of(range.first, size); rank <= rank_of(range.last, size); ++rank) {
        if (warps.size() == limit) return warps;
        if (seen.emplace(range.block, rank / focus.launch.warp_size).second) {
          warps.push_back({focus.launch, range.block, at_rank(rank, size)});
        }
      }
    }
  }
  return warps;
}

}  // namespace sonde::dap
