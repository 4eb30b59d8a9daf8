#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// Ranks of a parallel job, kept as runs, so that a job of any size is a short text.
struct RankSet {
  struct Run {
    int first = 0;
    int last = 0;

    bool operator==(const Run&) const = default;
  };
  std::vector<Run> runs;  // ascending, with gaps between them

  // "0-2,5". Throws ErrorCode::usage.
  static RankSet parse(std::string_view text);
  static RankSet of(std::vector<int> ranks);

  [[nodiscard]] bool empty() const { return runs.empty(); }
  [[nodiscard]] bool contains(int rank) const;
  // "0-2,5"
  [[nodiscard]] std::string text() const;
  // "ranks 0-2,5" or "rank 3"
  [[nodiscard]] std::string name() const;

  bool operator==(const RankSet&) const = default;
};

}  // namespace sonde
