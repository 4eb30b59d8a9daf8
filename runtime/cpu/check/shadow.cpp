#include "check/shadow.h"

#include <algorithm>
#include <map>

#include "check/arena.h"
#include "engine/locked.h"

namespace sonde_cpu {
namespace {

constexpr std::size_t most_spans = 1024;

// Its lock guards every Shadow, but for the words' records.
struct OutsideShadows : std::map<std::uint64_t, Shadow> {};

}  // namespace

Shadow* Shadow::at(std::uint64_t address) {
  if (arena::Region* region = arena::region_at(address)) return &region->shadow;
  const Locked<OutsideShadows> shadows;
  const auto after = shadows->upper_bound(address);
  if (after == shadows->begin()) return nullptr;
  Shadow& before = std::prev(after)->second;
  return before.extent_.holds(address) ? &before : nullptr;
}

Shadow& Shadow::of_outside_memory(Extent extent) {
  Shadow* shadow = nullptr;
  {
    const Locked<OutsideShadows> shadows;
    shadow = &(*shadows)[extent.start];
    if (shadow->extent_.end >= extent.end) return *shadow;
  }
  shadow->reset(extent);
  return *shadow;
}

void Shadow::reset(Extent extent) {
  const Locked<OutsideShadows> lock;
  extent_ = extent;
  last_work_ = last_kernel_ = 0;
  spans_ = {};
  histories_.clear();
}

void Shadow::note(const order::Work& work) {
  has_several_streams_ = !is_idle() && has_work_outside(work.stream);
  stream_ = work.stream;
  last_work_ = std::max(last_work_, work.first);
}

const Histories* Shadow::histories_for(const order::Work& kernel, std::uint64_t threads) {
  const Locked<OutsideShadows> lock;
  last_kernel_ = std::max(last_kernel_, kernel.first);
  note(kernel);
  if (!histories_.reserve(extent_.start, extent_.end - extent_.start)) return nullptr;
  histories_.expect_threads(threads);
  return &histories_;
}

std::optional<Hazard> Shadow::hazard_in_spans(Extent access, bool writes, const order::Work* now,
                                              Extent* clear) const {
  std::vector<Span> spans;
  {
    const Locked<OutsideShadows> lock;
    std::ranges::copy_if(spans_, std::back_inserter(spans), [&](const Span& span) {
      return (writes || span.wrote) && (now == nullptr || span.serial >= now->horizon);
    });
  }
  for (const Span& span : spans) {
    const bool meets = span.extent.meets(access);
    if (!meets && clear == nullptr) continue;
    order::WorkPtr work = order::overlapping(span.serial, now);
    if (!work) continue;
    if (meets) return Hazard{work, span.wrote, std::max(access.start, span.extent.start)};
    if (span.extent.end <= access.start) {
      clear->start = std::max(clear->start, span.extent.end);
    } else {
      clear->end = std::min(clear->end, span.extent.start);
    }
  }
  return std::nullopt;
}

std::optional<Hazard> Shadow::hazard_in_words(Extent access, bool writes,
                                              const order::Work* now) const {
  const Serial horizon = now != nullptr ? now->horizon : order::host_horizon.load();
  if (last_kernel_ < horizon || histories_.is_empty()) return std::nullopt;
  Serial known_earlier = 0;
  const std::uint64_t end = std::min(access.end, extent_.end);
  for (std::uint64_t at = std::max(access.start, extent_.start); at < end; at = next_word(at)) {
    const History history = histories_.at(at);
    for (Record* first : {history.writes(), history.reads()}) {
      if (first == history.reads() && !writes) break;
      for (const Record* record : {first, history.second(first)}) {
        if (record != first && !first->has(Record::has_second)) break;
        if (record->serial() < horizon || record->serial() == known_earlier ||
            (record->bytes() & bytes_of_word(at, end)) == 0)
          continue;
        if (order::WorkPtr work = order::overlapping(record->serial(), now))
          return Hazard{work, first == history.writes(), at, record->site()};
        known_earlier = record->serial();
      }
    }
  }
  return std::nullopt;
}

void Shadow::add_span(Extent extent, bool writes, const order::Work& work) {
  const Locked<OutsideShadows> lock;
  note(work);
  std::erase_if(spans_, [&](const Span& old) {
    const bool is_covered = old.stream == work.stream && (writes || !old.wrote) &&
                            extent.start <= old.extent.start && old.extent.end <= extent.end;
    return is_covered || old.serial < order::host_horizon;
  });
  if (spans_.size() >= most_spans) spans_.erase(spans_.begin());
  spans_.push_back({extent, work.first, work.stream, writes});
}

}  // namespace sonde_cpu
