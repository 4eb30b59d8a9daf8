#include "hangs/family.h"

#include <map>

#include "target/lineage.h"
#include "target/procfs.h"

namespace sonde {

std::vector<ProcessStacks> stacks_of(const std::vector<Dump>& dumps) {
  std::vector<ProcessStacks> all;
  std::vector<RankMark> marks;
  std::map<ProcessId, std::size_t> places;
  for (const Dump& dump : dumps) {
    const RankMark& mark = marks.emplace_back(rank_mark_of(dump.process));
    ProcessInfo process{.id = dump.process,
                        .parent = procfs::parent(dump.process),
                        .command = dump.command,
                        .rank = mark.rank,
                        .is_rank = mark.rank.has_value()};
    // A launcher or a wrapper script has a rank's variables too, and hands the name down.
    if (const auto parent = places.find(process.parent); mark.rank && parent != places.end()) {
      const Dump& above = dumps[parent->second];
      bool& parent_is_rank = all[parent->second].process.is_rank;
      const bool inherited = marks[parent->second].evidence == mark.evidence &&
                             (!above.python.empty() || dump.python.empty() || !parent_is_rank);
      (inherited ? process.is_rank : parent_is_rank) = false;
    }
    places[dump.process] = all.size();
    all.push_back({process});
    for (const DumpedThread& thread : dump.threads) all.back().threads.push_back(thread.frames);
  }
  return all;
}

}  // namespace sonde
