// Where a live process comes from: its launcher's name for it, and its relatives.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace sonde {

// What the environment that a process started with says of its place in a parallel job.
struct RankMark {
  std::optional<int> rank;
  // Every variable that bears on it. A process whose evidence differs from its parent's was
  // started by a launcher; one with the same has only inherited it.
  std::string evidence;
};

// `environment` has a zero byte after each entry.
RankMark rank_mark_in(std::string_view environment);
RankMark rank_mark_of(ProcessId process);

struct Descendant {
  ProcessId id = 0;
  ProcessId parent = 0;
};

// Parents come before their children. The roots themselves are left out.
std::vector<Descendant> descendants_of(const std::vector<ProcessId>& roots);
// The live processes that started with `text` somewhere in their environment.
std::vector<ProcessId> processes_started_with(std::string_view text);
// Whether every thread has ended. Until its tracer has seen that, its parent can't.
bool is_all_zombies(ProcessId process);

}  // namespace sonde
