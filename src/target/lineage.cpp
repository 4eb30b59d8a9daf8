#include "target/lineage.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "target/procfs.h"

namespace sonde {
namespace {

struct RankVariable {
  std::string_view name;
  std::string_view companion;  // must be set too, where the name alone could mean anything
};

// An inner launcher's come first: srun and mpirun start torchrun, and never the reverse.
constexpr std::array rank_variables = {
    RankVariable{"RANK", "WORLD_SIZE"},  RankVariable{"OMPI_COMM_WORLD_RANK"},
    RankVariable{"MV2_COMM_WORLD_RANK"}, RankVariable{"PMI_RANK"},
    RankVariable{"PMIX_RANK"},           RankVariable{"PALS_RANKID"},
    RankVariable{"FLUX_TASK_RANK"},      RankVariable{"SLURM_PROCID", "SLURM_STEP_ID"},
};

}  // namespace

RankMark rank_mark_in(std::string_view environment) {
  const std::vector<std::string_view> entries = split(environment, '\0');
  const auto value_of = [&](std::string_view name) -> std::optional<std::string_view> {
    for (const std::string_view entry : entries) {
      if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
        return entry.substr(name.size() + 1);
    }
    return std::nullopt;
  };
  RankMark mark;
  for (const auto& [name, companion] : rank_variables) {
    const std::int64_t rank = parse_integer(value_of(name).value_or("")).value_or(-1);
    if (rank < 0 || rank > INT_MAX || (!companion.empty() && !value_of(companion))) continue;
    mark.rank = static_cast<int>(rank);
    // A cluster's operator may give RANK to torchrun itself, which adds LOCAL_RANK.
    mark.evidence = fmt::format("{}={} {}", name, rank,
                                name == "RANK" ? value_of("LOCAL_RANK").value_or("") : "");
    break;
  }
  return mark;
}

RankMark rank_mark_of(ProcessId process) {
  return rank_mark_in(procfs::environment(process));
}

std::vector<Descendant> descendants_of(const std::vector<ProcessId>& roots) {
  std::map<ProcessId, std::vector<ProcessId>> children;
  for (const ProcessId id : procfs::every_process()) children[procfs::parent(id)].push_back(id);
  std::set<ProcessId> seen(roots.begin(), roots.end());
  std::vector<Descendant> found;
  const auto add_children_of = [&](ProcessId parent) {
    for (const ProcessId child : children[parent]) {
      if (seen.insert(child).second) found.push_back({child, parent});
    }
  };
  std::ranges::for_each(roots, add_children_of);
  for (std::size_t next = 0; next < found.size();) add_children_of(found[next++].id);
  return found;
}

std::vector<ProcessId> processes_started_with(std::string_view text) {
  std::vector<ProcessId> ids = procfs::every_process();
  std::erase_if(ids, [&](ProcessId id) { return !contains(procfs::environment(id), text); });
  return ids;
}

bool is_all_zombies(ProcessId process) {
  return std::ranges::all_of(procfs::threads(process), [&](ThreadId thread) {
    const auto status = read_file(fmt::format("/proc/{}/task/{}/status", process, thread));
    return !status || contains(*status, "\nState:\tZ");
  });
}

}  // namespace sonde
