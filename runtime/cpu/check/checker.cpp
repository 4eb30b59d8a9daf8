#include "check/checker.h"

#include <algorithm>
#include <bit>

#include "check/modules.h"

namespace sonde_cpu {

Checker::Range Checker::make_range(std::uint64_t start, std::uint64_t size, std::uint64_t margin,
                                   const char* name, bool is_shared) {
  // calloc touches no page of a large block, and most variables belong to other kernels.
  auto* cells =
      is_shared ? static_cast<Cell*>(std::calloc(size / word + 1, sizeof(Cell))) : nullptr;
  return {
      start - margin, start + size + margin, start, size, name, std::unique_ptr<Cell, Free>(cells)};
}

void Checker::start_launch(void* dynamic_shared, std::size_t margin) {
  if (!dynamic_.cells)
    dynamic_ = make_range(reinterpret_cast<std::uint64_t>(dynamic_shared),
                          limits::resident_shared_bytes, margin, "", true);
  dynamic_.size = worker_.launch.shared_bytes;
  warp_shift_ = std::countr_zero(worker_.launch.warp_size);
  suspect_.last_cell = nullptr;
  if (generation_ == modules::generation()) return;

  generation_ = modules::generation();
  last_found_ = &dynamic_;
  ranges_.clear();
  for (const module_abi::Variable* variable : modules::variables()) {
    const auto start = reinterpret_cast<std::uint64_t>(variable->locate.as<char*()>()());
    ranges_.push_back(make_range(start, variable->size, variable->margin,
                                 variable->name.as<const char>(), variable->is_shared != 0));
  }
  // Each file that instantiates a template lists its variables.
  std::ranges::sort(ranges_, {}, &Range::start);
  const auto is_same = [](const Range& a, const Range& b) { return a.start == b.start; };
  ranges_.erase(std::unique(ranges_.begin(), ranges_.end(), is_same), ranges_.end());
}

void Checker::order_lanes(int warp, Lanes lanes, bool is_whole_warp) {
  ++now_;
  if (is_whole_warp) {
    warp_barriers_[warp] = now_;
    return;
  }
  const int width = 1 << warp_shift_;
  const auto is_member = [&](int lane) { return (lanes >> lane & 1) != 0; };
  std::array<std::uint64_t, limits::widest_warp> known{};
  for (int lane = 0; lane < width; ++lane) {
    if (!is_member(lane)) continue;
    std::ranges::transform(known, met_[warp * width + lane], known.begin(),
                           [](auto a, auto b) { return std::max(a, b); });
    known[lane] = now_;
  }
  for (int lane = 0; lane < width; ++lane) {
    if (is_member(lane)) met_[warp * width + lane] = known;
  }
}

}  // namespace sonde_cpu
