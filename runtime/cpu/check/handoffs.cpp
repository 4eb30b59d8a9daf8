#include "check/handoffs.h"

#include <algorithm>
#include <span>

namespace sonde_cpu {
namespace {

// Stands for all flags, in the knowledge of a thread that has seen too many to list.
constexpr std::uint64_t any_flag = 0;
constexpr std::size_t most_flags = 32;
constexpr std::size_t most_unlocks_searched = 64;

}  // namespace

void Knowledge::add(Entry entry) {
  if (!entries_.empty() && entries_[0].flag == any_flag && entries_[0].count >= entry.count) return;
  if (const auto found = std::ranges::find(entries_, entry.flag, &Entry::flag);
      found != entries_.end()) {
    found->count = std::max(found->count, entry.count);
    found->relayed = std::max(found->relayed, entry.relayed);
    return;
  }
  entries_.push_back(entry);
  if (entries_.size() <= most_flags) return;
  const std::uint64_t count = std::ranges::max(entries_, {}, &Entry::count).count;
  entries_ = {{any_flag, count, count}};
}

bool Knowledge::has(std::uint64_t flag) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.flag == flag || entry.flag == any_flag; });
}

void Knowledge::join(const Knowledge& other, bool is_relayed) {
  for (const Entry& entry : other.entries_)
    add({entry.flag, entry.count, is_relayed ? entry.count : entry.relayed});
}

void Handoffs::release(std::uint64_t flag, Serial block, Release release,
                       const Knowledge& knowledge, bool is_first_of_fence) {
  const std::lock_guard lock(mutex_);
  release.number = ++count_;
  flags_[flag].inherited.join(knowledge, release.is_device_wide);
  flags_[flag].last = release.number;
  flags_[flag].releases[block].push_back(release);
  if (is_first_of_fence) flags_[any_flag].releases[block].push_back(release);
}

void Handoffs::acquire(std::uint64_t flag, Knowledge& knowledge) {
  const std::lock_guard lock(mutex_);
  const auto found = flags_.find(flag);
  if (found == flags_.end()) return;
  knowledge.add({flag, found->second.last, 0});
  knowledge.join(found->second.inherited);
}

Handoffs::Order Handoffs::order(const Record& earlier, Serial block, const Knowledge& knowledge) {
  const auto covers = [&](const Release& release) {
    const bool is_same_warp = release.thread >> warp_shift_ == earlier.thread() >> warp_shift_;
    return earlier.time() < release.fence.block_time ||
           (is_same_warp && earlier.time() < release.fence.warp_time) ||
           (release.thread == earlier.thread() && earlier.time() < release.fence.thread_time);
  };
  Order best = Order::none;
  const std::lock_guard lock(mutex_);
  for (const Knowledge::Entry& entry : knowledge.entries()) {
    const auto& all = flags_[entry.flag].releases;
    const auto found = all.find(earlier.serial());
    if (found == all.end()) continue;
    const std::vector<Release>& releases = found->second;
    auto at = std::ranges::upper_bound(releases, entry.count, {}, &Release::number);
    while (at != releases.begin()) {
      if (!covers(*--at)) continue;
      if (at->is_device_wide || earlier.serial() == block || at->number <= entry.relayed)
        return Order::ordered;
      best = Order::too_narrow;
    }
  }
  return best;
}

std::optional<TakenLock> Handoffs::lock_around(const Record& earlier, const TakenLock& now) {
  const std::lock_guard lock(mutex_);
  const auto flag = now.word != 0 ? flags_.find(now.word) : flags_.end();
  if (flag == flags_.end()) return std::nullopt;
  const auto found = flag->second.releases.find(earlier.serial());
  if (found == flag->second.releases.end()) return std::nullopt;
  const std::span all(found->second);
  for (const Release& release : all.last(std::min(all.size(), most_unlocks_searched))) {
    // A word that steps from state to state is no lock: nothing makes it free again.
    if (release.thread == earlier.thread() && release.lock.word == now.word &&
        release.lock.free_value == now.free_value && release.lock.taken <= earlier.time() &&
        earlier.time() < release.fence.thread_time)
      return release.lock;
  }
  return std::nullopt;
}

}  // namespace sonde_cpu
