#include "base/rank_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "base/error.h"
#include "base/text.h"

namespace sonde {
namespace {

RankSet joined(std::vector<RankSet::Run> runs) {
  std::ranges::sort(runs, {}, &RankSet::Run::first);
  RankSet set;
  for (const RankSet::Run& run : runs) {
    if (!set.runs.empty() && run.first - 1 <= set.runs.back().last) {
      set.runs.back().last = std::max(set.runs.back().last, run.last);
    } else {
      set.runs.push_back(run);
    }
  }
  return set;
}

}  // namespace

RankSet RankSet::parse(std::string_view text) {
  std::vector<Run> runs;
  for (const std::string_view part : split(text, ',')) {
    const std::size_t dash = part.find('-');
    const auto first = parse_integer(part.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_integer(part.substr(dash + 1));
    if (!first || !last || *last < *first || *last > INT_MAX) {
      throw Error(ErrorCode::usage, fmt::format("'{}' is not a set of ranks", text),
                  "Write numbers and rising ranges with commas between, such as 0-2,5.");
    }
    runs.push_back({static_cast<int>(*first), static_cast<int>(*last)});
  }
  return joined(std::move(runs));
}

RankSet RankSet::of(std::vector<int> ranks) {
  std::vector<Run> runs(ranks.size());
  std::ranges::transform(ranks, runs.begin(), [](int rank) { return Run{rank, rank}; });
  return joined(std::move(runs));
}

bool RankSet::contains(int rank) const {
  const auto run = std::ranges::lower_bound(runs, rank, {}, &Run::last);
  return run != runs.end() && run->first <= rank;
}

std::string RankSet::text() const {
  std::string text;
  for (const auto& [first, last] : runs) {
    if (!text.empty()) text += ',';
    text += first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
  }
  return text;
}

std::string RankSet::name() const {
  const bool is_one = runs.size() == 1 && runs.front().first == runs.front().last;
  return (is_one ? "rank " : "ranks ") + text();
}

}  // namespace sonde
